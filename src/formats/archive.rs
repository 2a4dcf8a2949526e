//! Zip archives, which hold the arrays of a `.npz` file.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::rc::Rc;

use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::LONGEST_STRING;
use crate::error::{Error, Result, ensure};

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("damaged zip archive: {error}"))
}

fn unwritable(error: impl std::fmt::Display) -> Error {
    Error::Invalid(error.to_string())
}

pub struct Reader(ZipArchive<BufReader<File>>);

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(damaged)?;
        ZipArchive::new(BufReader::new(file)).map(Self).map_err(damaged)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The name and the bytes of a member.
    pub fn member(&mut self, index: usize) -> Result<(Vec<u8>, Vec<u8>)> {
        let member = self.0.by_index(index).map_err(damaged)?;
        let (name, size, mut bytes) = (member.name_raw().to_vec(), member.size(), Vec::new());
        ensure!(size < LONGEST_STRING, "'{}' is larger than 2 GB", name.escape_ascii());
        // The checksum is compared by the read that finds the end.
        member.take(size + 1).read_to_end(&mut bytes).map_err(damaged)?;
        Ok((name, bytes))
    }
}

#[derive(Clone, Default)]
struct Pending(Rc<RefCell<Vec<u8>>>);

impl Write for Pending {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Each step gives the archive's next bytes, for the caller to store.
pub struct Writer {
    zip: Option<ZipWriter<StreamWriter<Pending>>>,
    pending: Pending,
}

impl Writer {
    pub fn new() -> Self {
        let pending = Pending::default();
        Self { zip: Some(ZipWriter::new_stream(pending.clone())), pending }
    }

    /// Adds to the last member, or to a new one if there is a name.
    pub fn write(&mut self, bytes: &[u8], name: Option<&str>) -> Result<Vec<u8>> {
        let zip = self.zip.as_mut().ok_or_else(|| unwritable("the archive is finished"))?;
        if let Some(name) = name {
            let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
            zip.start_file(name, stored.large_file(true)).map_err(unwritable)?;
        }
        zip.write_all(bytes).map_err(unwritable)?;
        Ok(self.pending.0.take())
    }

    pub fn finish(&mut self) -> Result<Vec<u8>> {
        self.zip.take().map(ZipWriter::finish).transpose().map_err(unwritable)?;
        Ok(self.pending.0.take())
    }
}
