//! File status, folders, and open files that have no name.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
#[cfg(unix)]
use std::os::fd::{AsFd, OwnedFd as Owned};
#[cfg(windows)]
use std::os::windows::io::OwnedHandle as Owned;
use std::path::Path;

/// What the path leads to: "folder", "file", or "other" for a device, a FIFO or a socket.
pub fn kind(path: &Path) -> io::Result<&'static str> {
    Ok(match fs::metadata(path)? {
        status if status.is_dir() => "folder",
        status if status.is_file() => "file",
        _ => "other",
    })
}

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|status| {
        #[cfg(unix)]
        return status.is_file() && std::os::unix::fs::MetadataExt::mode(&status) & 0o111 != 0;
        #[cfg(not(unix))]
        return status.is_file();
    })
}

/// The names in a folder, without `.` and `..`.
pub fn list(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

/// Removes a file, or a folder with all in it. Links are removed, never followed.
pub fn remove_all(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path)?.is_dir() {
        true => fs::remove_dir_all(path),
        false => fs::remove_file(path),
    }
}

pub fn of_pipe(end: impl Into<Owned>) -> File {
    end.into().into()
}

/// The process's own output, if the path names it. To open it anew would truncate the file that it
/// is redirected to.
#[cfg(unix)]
pub fn standard_output(path: &Path) -> Option<io::Result<File>> {
    let copy = match path.to_str()? {
        "/dev/stdout" => io::stdout().as_fd().try_clone_to_owned(),
        "/dev/stderr" => io::stderr().as_fd().try_clone_to_owned(),
        _ => return None,
    };
    Some(copy.map(File::from))
}

#[cfg(not(unix))]
pub fn standard_output(_: &Path) -> Option<io::Result<File>> {
    None
}
