//! The open files of the process, by number, so that a Lua object can take one to another thread.
//! Handles on one path share their file, and so see what each other writes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, UNIX_EPOCH};

use parking_lot::Mutex;

use super::{File, Mode, Stamp};
use crate::error::{Error, Result, ensure};

struct Table {
    last: usize,
    handles: BTreeMap<usize, Arc<File>>,
    paths: BTreeMap<PathBuf, Weak<File>>,
}

static TABLE: Mutex<Table> =
    Mutex::new(Table { last: 0, handles: BTreeMap::new(), paths: BTreeMap::new() });

/// The one name of a file, which may not exist yet.
fn canonical(path: &Path) -> PathBuf {
    let in_folder = || Some(fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?));
    fs::canonicalize(path).ok().or_else(in_folder).unwrap_or_else(|| path.into())
}

/// Whether it is still the file at its path, which another program may have changed or removed.
fn is_fresh(file: &File) -> bool {
    let stamp = Stamp::of(&file.path);
    if file.inner.is_writable() { stamp.is_some() } else { stamp == file.stamp }
}

pub fn open(path: &Path, mode: Mode) -> Result<usize> {
    let path = canonical(path);
    // Opening a FIFO would wait for a writer.
    ensure!(path.is_file() || !path.exists(), "it is not a regular file");
    let mut table = TABLE.lock();
    let shared = table.paths.get(&path).and_then(Weak::upgrade).filter(|file| is_fresh(file));
    let file = match shared {
        Some(file) => {
            let fits = mode == Mode::Read || mode == Mode::Update && file.inner.is_writable();
            ensure!(fits, "it is open already; close it first");
            file
        }
        None => Arc::new(File::open(path.clone(), mode)?),
    };
    // Counting on from the clock keeps a number that an earlier process saved from meaning a file.
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as usize;
    let handle = now.max(table.last + 1);
    table.last = handle;
    table.paths.insert(path, Arc::downgrade(&file));
    table.handles.insert(handle, file);
    Ok(handle)
}

pub fn get(handle: usize) -> Result<Arc<File>> {
    let file = TABLE.lock().handles.get(&handle).cloned();
    file.ok_or_else(|| Error::Invalid("the file is closed".into()))
}

pub fn close(handle: usize) -> Result<()> {
    let mut table = TABLE.lock();
    let Some(file) = table.handles.remove(&handle).and_then(Arc::into_inner) else {
        return Ok(());
    };
    if table.paths.get(&file.path).is_some_and(|entry| entry.strong_count() == 0) {
        table.paths.remove(&file.path);
    }
    file.close()
}

/// Completes the files that a script has left open, at the end of the process.
pub fn close_all() {
    let Some(mut table) = TABLE.try_lock_for(Duration::from_secs(1)) else { return };
    for file in std::mem::take(&mut table.handles).into_values().filter_map(Arc::into_inner) {
        let path = file.path.clone();
        if !file.owner.is_current() {
            // It is for the parent of this fork to complete.
            std::mem::forget(file);
        } else if let Err(error) = file.close() {
            eprintln!("hdf5: cannot complete {}: {error}", path.display());
        }
    }
}
