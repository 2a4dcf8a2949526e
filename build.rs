//! Builds the C entry point and sets the link flags of a Lua module. Probes nothing.

fn main() {
    println!("cargo:rerun-if-changed=src/lua/entry.c");
    cc::Build::new()
        .file("src/lua/entry.c")
        .flag_if_supported("-funwind-tables")
        .compile("cltorch_entry");

    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        // Lua's symbols come from the host process.
        Ok("macos") => {
            println!("cargo:rustc-cdylib-link-arg=-undefined");
            println!("cargo:rustc-cdylib-link-arg=dynamic_lookup");
        }
        Ok("windows") => {}
        // Driver threads and exit handlers outlive `lua_close`, so the code must stay mapped.
        _ => println!("cargo:rustc-cdylib-link-arg=-Wl,-z,nodelete"),
    }
}
