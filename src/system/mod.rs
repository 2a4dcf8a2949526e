//! The operating system: files and folders, replacing a file safely, and the terminal.

pub mod editor;
pub mod files;
pub mod replace;

use std::ffi::OsString;
use std::io;
use std::process::Command;

/// The cause in the C library's words, without Rust's additions.
pub fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error ").next().unwrap_or(&text).into()
}

/// A Lua string as a name. Unix takes any bytes.
pub fn os_string(bytes: Vec<u8>) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes);
    #[cfg(not(unix))]
    return String::from_utf8_lossy(&bytes).into_owned().into();
}

/// Runs the line as C's `system` would.
pub fn shell(line: OsString) -> Command {
    let mut command = Command::new(if cfg!(windows) { "cmd" } else { "/bin/sh" });
    #[cfg(windows)]
    std::os::windows::process::CommandExt::raw_arg(command.arg("/c"), line);
    #[cfg(not(windows))]
    command.arg("-c").arg(line);
    command
}
