//! Compiled programs on disk. There are no locks: a file appears by rename, and a damaged one is
//! ignored. Any failure here only costs a compile.

use std::hash::{DefaultHasher, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;
use std::{env, fs, io};

const MAX_BYTES: u64 = 256 << 20;
const EXTENSION: &str = "clbin";
const WRITES_BETWEEN_TRIMS: usize = 64;

fn digest(bytes: &[u8]) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish().to_le_bytes()
}

/// A file holds its whole key, the binary's digest, and the binary.
pub struct Cache {
    folder: Option<PathBuf>,
    writes: AtomicUsize,
}

impl Cache {
    pub fn open() -> Self {
        let chosen = env::var_os("CLTORCH_CACHE_DIR").filter(|folder| !folder.is_empty());
        let folder = chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("cltorch")));
        Self { folder, writes: AtomicUsize::new(0) }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The number of entries and their bytes; or why nothing can be stored.
    pub fn examine(&self) -> io::Result<(usize, u64)> {
        let folder = self.folder().ok_or_else(|| io::Error::other("there is no home folder"))?;
        fs::create_dir_all(folder)?;
        tempfile::tempfile_in(folder)?;
        let entries = entries(folder)?;
        Ok((entries.len(), entries.iter().map(|(_, bytes, _)| bytes).sum()))
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        let name = format!("{:016x}.{EXTENSION}", u64::from_le_bytes(digest(key.as_bytes())));
        Some(self.folder.as_ref()?.join(name))
    }

    pub fn load(&self, key: &str) -> Option<Vec<u8>> {
        let bytes = fs::read(self.path(key)?).ok()?;
        let (expected, binary) = bytes.strip_prefix(key.as_bytes())?.split_first_chunk()?;
        (digest(binary) == *expected).then(|| binary.to_vec())
    }

    /// `binary` is not called when there is nowhere to write, since drivers work to produce it.
    pub fn store(&self, key: &str, binary: impl FnOnce() -> Option<Vec<u8>>) {
        let attempt = || -> Option<()> {
            let folder = self.folder.as_ref()?;
            fs::create_dir_all(folder).ok()?;
            // The suffix lets `trim` remove what a killed process left behind.
            let suffix = format!(".{EXTENSION}");
            let mut file = tempfile::Builder::new().suffix(&suffix).tempfile_in(folder).ok()?;
            let binary = binary()?;
            file.write_all(&[key.as_bytes(), &digest(&binary), &binary].concat()).ok()?;
            file.persist(self.path(key)?).ok()?;
            let earlier = self.writes.fetch_add(1, Ordering::Relaxed);
            earlier.is_multiple_of(WRITES_BETWEEN_TRIMS).then(|| trim(folder, MAX_BYTES).ok())?
        };
        attempt();
    }
}

/// The time, size and path of each entry, oldest first.
fn entries(folder: &Path) -> io::Result<Vec<(SystemTime, u64, PathBuf)>> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let path = entry.ok()?.path();
        let metadata =
            path.metadata().ok().filter(|_| path.extension() == Some(EXTENSION.as_ref()))?;
        Some((metadata.modified().ok()?, metadata.len(), path))
    };
    let mut entries: Vec<_> = fs::read_dir(folder)?.filter_map(describe).collect();
    entries.sort();
    Ok(entries)
}

/// Removes the oldest entries that exceed `limit` bytes.
fn trim(folder: &Path, limit: u64) -> io::Result<()> {
    let mut total = 0;
    for (_, bytes, path) in entries(folder)?.iter().rev() {
        total += bytes;
        if total > limit {
            // Another process may have removed it already.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache_in(folder: &tempfile::TempDir) -> Cache {
        Cache { folder: Some(folder.path().into()), writes: AtomicUsize::new(0) }
    }

    #[test]
    fn damaged_entries_are_ignored() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache_in(&folder);
        cache.store("key", || Some(vec![1, 2, 3]));
        assert_eq!((cache.load("key"), cache.load("other")), (Some(vec![1, 2, 3]), None));

        let path = cache.path("key").unwrap();
        let whole = fs::read(&path).unwrap();
        for len in 0..whole.len() {
            fs::write(&path, &whole[..len]).unwrap();
            assert_eq!(cache.load("key"), None);
        }
    }

    #[test]
    fn trimming_keeps_the_limit_and_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache_in(&folder);
        fs::write(folder.path().join("notes.txt"), [0; 999]).unwrap();
        (0..5).for_each(|i| cache.store(&i.to_string(), || Some(vec![0; 91])));
        trim(folder.path(), 250).unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
        assert!(folder.path().join("notes.txt").exists());
    }
}
