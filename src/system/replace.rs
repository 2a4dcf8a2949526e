//! Replaces a file so that it is either whole and new, or untouched: the new contents go to a draft
//! beside it, which then takes its name.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};

const MOST_LINKS: usize = 40;

/// Such a name stands for an open descriptor, whatever file is behind it.
fn is_descriptor(path: &Path) -> bool {
    let in_fd = path.parent().is_some_and(|folder| folder.ends_with("fd"));
    let standard = ["/dev/stdin", "/dev/stdout", "/dev/stderr"].map(Path::new).contains(&path);
    standard || in_fd && (path.starts_with("/dev") || path.starts_with("/proc"))
}

/// Follows links one by one, as the last may point to a file that does not exist yet.
fn follow_links(mut path: PathBuf) -> io::Result<PathBuf> {
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(target) if !is_descriptor(&path) => path.set_file_name(target),
            _ => return Ok(path),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// Lets the draft take the memory that caches the file, instead of as much again.
fn release_cache(_file: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(_file, 0, None, rustix::fs::Advice::DontNeed);
}

/// Creates an empty draft, and returns its path and that of the file which it is to replace. A
/// device, a FIFO or a descriptor has no contents to protect, and gets none.
pub fn begin(path: &Path) -> io::Result<Option<[PathBuf; 2]>> {
    let target = follow_links(path::absolute(path)?)?;
    let previous = fs::metadata(&target).ok();
    if is_descriptor(&target) || previous.as_ref().is_some_and(|status| !status.is_file()) {
        return Ok(None);
    }
    if previous.is_some() {
        // Renaming would get round a file's own protection.
        release_cache(&OpenOptions::new().write(true).open(&target)?);
    }

    let name = target.file_name().unwrap_or_default().to_string_lossy();
    let prefix = format!(".{name:.50}.");
    let mut builder = tempfile::Builder::new();
    builder.prefix(&prefix).suffix(".tmp");
    // A draft stays private until it gets the permissions of the file that it replaces.
    #[cfg(unix)]
    if previous.is_none() {
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let (_, draft) = builder.tempfile_in(target.parent().unwrap_or(&target))?.keep()?;
    Ok(Some([draft, target]))
}

/// Best effort: some file systems have no owners or permissions.
fn copy_access(file: &File, status: &Metadata) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let group = Some(status.gid());
        let _ = fchown(file, Some(status.uid()), group).or_else(|_| fchown(file, None, group));
    }
    let _ = file.set_permissions(status.permissions());
}

/// Without this, a power cut soon after the rename could lose both versions.
fn synchronise(file: &File) -> io::Result<()> {
    file.sync_data().or_else(|error| match error.kind() {
        ErrorKind::InvalidInput | ErrorKind::Unsupported => Ok(()),
        _ => Err(error),
    })
}

pub fn commit(draft: &Path, target: &Path) -> io::Result<()> {
    if let Ok(previous) = fs::metadata(target) {
        let file = OpenOptions::new().write(true).open(draft)?;
        copy_access(&file, &previous);
        if previous.len() > 0 {
            synchronise(&file)?;
        }
    }
    fs::rename(draft, target)
}
