//! What drivers need from the process's environment. PoCL offers no device when it cannot write its
//! cache, and aborts the process when it cannot find a linker.

use std::env;
use std::ffi::OsString;

/// PoCL otherwise compiles each kernel twice: once for the binary that we cache, and once more for
/// the work-group size, which gains nothing with one work-item to a group.
const POCL_SPECIALIZATION: &str = "POCL_WORK_GROUP_SPECIALIZATION";

/// PoCL starts a thread for each of the machine's cores, even where `mpirun`, `taskset` or a
/// container allows the process fewer. The second name replaces the first in later versions.
#[cfg(unix)]
const POCL_THREADS: [&str; 2] = ["POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"];

/// The variables to set before a driver loads. A user's own choice is never replaced.
pub fn repairs() -> Vec<(&'static str, OsString)> {
    let mut repairs = Vec::new();
    if env::var_os(POCL_SPECIALIZATION).is_none() {
        repairs.push((POCL_SPECIALIZATION, "0".into()));
    }
    #[cfg(unix)]
    {
        if POCL_THREADS.iter().all(|name| env::var_os(name).is_none()) {
            let cores = unix::restricted_cores();
            repairs.extend(cores.map(|cores| (POCL_THREADS[0], cores.to_string().into())));
        }
        repairs.extend(unix::path_with_linker().map(|path| ("PATH", path)));
        repairs.extend(unix::spare_cache().map(|folder| (unix::POCL_CACHE, folder.into())));
    }
    repairs
}

#[cfg(unix)]
pub use unix::set;

/// Sets or removes a variable.
#[cfg(not(unix))]
pub fn set(name: &str, value: Option<OsString>) {
    // SAFETY: Windows guards its environment with a lock.
    unsafe { value.map_or_else(|| env::remove_var(name), |value| env::set_var(name, value)) }
}

#[cfg(unix)]
mod unix {
    use std::env;
    use std::ffi::{CStr, CString, OsString, c_char};
    use std::fs::DirBuilder;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    use std::path::{Path, PathBuf};
    use std::ptr;
    use std::sync::atomic::{AtomicPtr, Ordering};

    pub const POCL_CACHE: &str = "POCL_CACHE_DIR";
    const SYSTEM_PROGRAMS: &str = "/usr/bin";

    /// C's list of variables.
    fn environ() -> &'static AtomicPtr<*mut c_char> {
        #[cfg(not(target_os = "macos"))]
        unsafe extern "C" {
            static mut environ: *mut *mut c_char;
        }
        #[cfg(not(target_os = "macos"))]
        let address = &raw mut environ;
        #[cfg(target_os = "macos")]
        // SAFETY: this only returns an address.
        let address = unsafe { libc::_NSGetEnviron() };
        // SAFETY: the variable is an aligned pointer that lives as long as the process.
        unsafe { AtomicPtr::from_ptr(address) }
    }

    /// Sets or removes a variable while other threads may be reading theirs. `setenv` frees the
    /// list under them. This swaps in a new list, and frees nothing.
    pub fn set(name: &str, value: Option<OsString>) {
        let prefix = format!("{name}=");
        let (old, mut entries) = (environ().load(Ordering::Acquire), Vec::new());
        // SAFETY: the list is null, or holds C strings up to a null pointer.
        unsafe {
            let all = (0..).map_while(|i| (!old.is_null()).then(|| *old.add(i)));
            for entry in all.take_while(|entry| !entry.is_null()) {
                if !CStr::from_ptr(entry).to_bytes().starts_with(prefix.as_bytes()) {
                    entries.push(entry);
                }
            }
        }
        let entry = |value: OsString| CString::new([prefix.as_bytes(), value.as_bytes()].concat());
        entries.extend(value.and_then(|value| entry(value).ok()).map(CString::into_raw));
        entries.push(ptr::null_mut());
        environ().store(entries.leak().as_mut_ptr(), Ordering::Release);
    }

    /// The cores that this process may use, if the machine has more.
    pub fn restricted_cores() -> Option<usize> {
        let allowed = std::thread::available_parallelism().ok()?.get();
        // SAFETY: `sysconf` only reads a number.
        let online = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) };
        (allowed < usize::try_from(online).ok()?).then_some(allowed)
    }

    /// The `PATH` with the system's programs at its end, if only they hold a linker.
    pub fn path_with_linker() -> Option<OsString> {
        let path = env::var_os("PATH").filter(|path| !path.is_empty());
        let folders: Vec<PathBuf> = path.iter().flat_map(env::split_paths).collect();
        let has_linker = |folder: &Path| folder.join("ld").is_file();
        if folders.iter().any(|folder| has_linker(folder)) || !has_linker(SYSTEM_PROGRAMS.as_ref())
        {
            return None;
        }
        env::join_paths(folders.into_iter().chain([SYSTEM_PROGRAMS.into()])).ok()
    }

    /// Whether `folder` could be created and written to. This creates nothing.
    fn is_writable(folder: &Path) -> bool {
        let Some(existing) = folder.ancestors().find(|path| path.exists()) else { return false };
        let name = CString::new(existing.as_os_str().as_bytes()).unwrap_or_default();
        // SAFETY: the name ends in a zero byte, and outlives the call.
        existing.is_dir() && unsafe { libc::access(name.as_ptr(), libc::W_OK | libc::X_OK) } == 0
    }

    /// A temporary folder of this user's, if PoCL's usual one cannot be written.
    pub fn spare_cache() -> Option<PathBuf> {
        let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let usual = set("XDG_CACHE_HOME").or_else(|| Some(set("HOME")?.join(".cache")));
        if set(POCL_CACHE).is_some() || usual.is_some_and(|path| is_writable(&path.join("pocl"))) {
            return None;
        }
        // SAFETY: `geteuid` takes nothing, and cannot fail.
        let user = unsafe { libc::geteuid() };
        let folder = env::temp_dir().join(format!("cltorch-pocl-{user}"));
        let _ = DirBuilder::new().mode(0o700).create(&folder);
        // The driver runs what it finds there, so nobody else may have made it or write to it.
        let found = folder.symlink_metadata().ok()?;
        (found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0).then_some(folder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_changes_while_another_thread_reads() {
        const NAME: &str = "CLTORCH_TEST_VARIABLE";
        let path = env::var_os("PATH");
        std::thread::scope(|scope| {
            scope.spawn(|| (0..2000).for_each(|_| assert_eq!(env::var_os("PATH"), path)));
            for round in 0..200 {
                set(NAME, Some(round.to_string().into()));
                assert_eq!(env::var(NAME), Ok(round.to_string()));
            }
        });
        set(NAME, None);
        assert_eq!(env::var_os(NAME), None);
    }
}
