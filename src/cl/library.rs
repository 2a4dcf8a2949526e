//! Finds the OpenCL library at run time.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use libloading::Library;

const OVERRIDE: &str = "CLTORCH_OPENCL_LIBRARY";
/// The only way to tell the `cl3` crate which library to use.
const CL3_VARIABLE: &str = "OPENCL_DYLIB_PATH";
/// PoCL otherwise compiles each kernel twice: once for the binary that we cache, and once more for
/// the work-group size, which gains nothing with one work-item to a group.
const POCL_SPECIALIZATION: &str = "POCL_WORK_GROUP_SPECIALIZATION";
const PROBE_SYMBOL: &[u8] = b"clGetPlatformIDs\0";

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
    // SAFETY: loading runs the library's initialisers, which is the purpose. The symbol is only
    // looked up.
    let library = unsafe {
        let library = Library::new(path).map_err(|error| explain(&error))?;
        library.get::<*const ()>(PROBE_SYMBOL).map_err(|_| "not an OpenCL library".to_owned())?;
        library
    };
    // Drivers keep threads, so the library must never be unloaded.
    std::mem::forget(library);

    let previous = env::var_os(CL3_VARIABLE);
    // SAFETY: this runs once a process, under the lock in `load`, before any driver thread exists.
    unsafe {
        if env::var_os(POCL_SPECIALIZATION).is_none() {
            env::set_var(POCL_SPECIALIZATION, "0");
        }
        env::set_var(CL3_VARIABLE, path);
        // The first call makes `cl3` read the variable. Its result is asked for again later.
        let _ = opencl3::platform::get_platforms();
        match previous {
            Some(value) => env::set_var(CL3_VARIABLE, value),
            None => env::remove_var(CL3_VARIABLE),
        }
    }
    Ok(())
}

fn search() -> Result<String, String> {
    if let Some(path) = env::var_os(OVERRIDE).filter(|path| !path.is_empty()) {
        let name = path.display().to_string();
        return match open(&path) {
            Ok(()) => Ok(name),
            Err(why) => Err(format!("{OVERRIDE} names '{name}' ({why}). Correct or unset it")),
        };
    }
    let mut tried = String::new();
    for path in candidates() {
        match open(&path) {
            Ok(()) => return Ok(path.display().to_string()),
            Err(why) if why.starts_with(&*path.to_string_lossy()) => tried += &format!("\n  {why}"),
            Err(why) => tried += &format!("\n  {}: {why}", path.display()),
        }
    }
    Err(format!(
        "no OpenCL library was found. Install your GPU's driver, or PoCL to run on the CPU \
         (Debian and Ubuntu: apt install pocl-opencl-icd), or set {OVERRIDE}. Tried:{tried}"
    ))
}

/// Loads the library on the first call. Returns its name, or the cause and the cure.
pub fn load() -> &'static Result<String, String> {
    static OUTCOME: OnceLock<Result<String, String>> = OnceLock::new();
    OUTCOME.get_or_init(search)
}
