//! Finds the OpenCL library at run time.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use libloading::Library;

use super::environment;

const OVERRIDE: &str = "CLTORCH_OPENCL_LIBRARY";
/// The only way to tell the `cl3` crate which library to use.
const CL3_VARIABLE: &str = "OPENCL_DYLIB_PATH";
const PROBE_SYMBOL: &[u8] = b"clGetPlatformIDs\0";

/// What to install when there is no library, or no device behind it.
pub const CURE: &str = if cfg!(windows) {
    "Install your GPU's driver, or Intel's CPU Runtime for OpenCL"
} else if cfg!(target_os = "macos") {
    "Install PoCL to run on the CPU (brew install pocl)"
} else {
    "Install your GPU's OpenCL driver, or PoCL to run on the CPU \
     (Debian and Ubuntu: apt install pocl-opencl-icd)"
};

/// The first is what `cl3` loads unless it is told otherwise.
const NAMES: &[&str] = if cfg!(windows) {
    &["OpenCL.dll"]
} else if cfg!(target_os = "macos") {
    &["/System/Library/Frameworks/OpenCL.framework/OpenCL", "libOpenCL.1.dylib", "libOpenCL.dylib"]
} else {
    &["libOpenCL.so.1", "libOpenCL.so"]
};

const FOLDERS: &[&str] = &[
    "/usr/local/cuda/lib64",
    "/opt/rocm/lib",
    "/opt/rocm/opencl/lib",
    "/opt/homebrew/opt/opencl-icd-loader/lib",
    "/usr/local/opt/opencl-icd-loader/lib",
    "/home/linuxbrew/.linuxbrew/lib",
];

/// The library that already gives the process OpenCL, as under a simulator or a tracer.
#[cfg(unix)]
fn already_loaded() -> Option<OsString> {
    use std::ffi::{CStr, OsStr, c_void};
    use std::os::unix::ffi::OsStrExt;

    let process = libloading::os::unix::Library::this();
    // SAFETY: the symbol is used as an address only. `dladdr` fills `info` when it succeeds, with
    // a name that lives as long as the library.
    unsafe {
        let address = *process.get::<*const c_void>(PROBE_SYMBOL).ok()?;
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null())
            .then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).to_owned())
    }
}

#[cfg(not(unix))]
fn already_loaded() -> Option<OsString> {
    None
}

fn candidates() -> Vec<OsString> {
    let conda = env::var_os("CONDA_PREFIX").map(|prefix| PathBuf::from(prefix).join("lib"));
    let folders = FOLDERS.iter().map(PathBuf::from).chain(conda).filter(|_| cfg!(unix));
    let relative = || NAMES.iter().filter(|name| !name.starts_with('/'));
    let in_folders =
        folders.flat_map(|folder| relative().map(move |name| folder.join(name).into()));
    already_loaded().into_iter().chain(NAMES.iter().map(OsString::from)).chain(in_folders).collect()
}

fn explain(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}

fn open(path: &OsString) -> Result<(), String> {
    // `cl3` would quietly load another library instead.
    if path.to_str().is_none_or(|path| path.contains(';')) {
        return Err("the path must be UTF-8, without ';'".into());
    }
    // SAFETY: loading runs the library's initialisers, which is the purpose. The symbol is only
    // looked up.
    let library = unsafe {
        let library = Library::new(path).map_err(|error| explain(&error))?;
        library.get::<*const ()>(PROBE_SYMBOL).map_err(|_| "not an OpenCL library".to_owned())?;
        library
    };
    // Drivers keep threads, so the library must never be unloaded.
    std::mem::forget(library);

    environment::repairs()
        .into_iter()
        .for_each(|(name, value)| environment::set(name, Some(value)));
    let previous = env::var_os(CL3_VARIABLE);
    if previous.is_some() || path != NAMES[0] {
        environment::set(CL3_VARIABLE, Some(path.clone()));
        // This reads the variable, and starts no driver.
        let _ = cl3::load_library();
        environment::set(CL3_VARIABLE, previous);
    }
    Ok(())
}

/// Loads the library; call it once. Returns its name, or the cause and the cure. `rejected` gets
/// each place that was tried in vain, with the reason.
pub fn load(rejected: &mut Vec<String>) -> Result<String, String> {
    if let Some(path) = env::var_os(OVERRIDE).filter(|path| !path.is_empty()) {
        let name = path.display().to_string();
        return match open(&path) {
            Ok(()) => Ok(name),
            Err(why) => Err(format!("{OVERRIDE} names '{name}' ({why}). Correct or unset it")),
        };
    }
    for path in candidates() {
        let name = path.display().to_string();
        match open(&path) {
            Ok(()) => return Ok(name),
            Err(why) if why.starts_with(&name) => rejected.push(why),
            Err(why) => rejected.push(format!("{name}: {why}")),
        }
    }
    let tried = rejected.join("\n  ");
    Err(format!("no OpenCL library was found. {CURE}, or set {OVERRIDE}. Tried:\n  {tried}"))
}
