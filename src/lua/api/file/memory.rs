//! Storages as bytes, and a stream over a CharStorage that Lua may share.

use std::io::{self, Read};
use std::ptr;

use crate::dtype::DType;
use crate::error::{Result, bail};
use crate::formats::t7::Stream;
use crate::tensor::Storage;
use crate::view::{Data, Place};

/// The elements of a host storage. They are valid until it is resized or dropped.
pub fn bytes_of(storage: &Storage) -> Result<(DType, *mut [u8])> {
    let view = storage.whole();
    let Data::Host(memory) = &view.data else { bail!("the storage is not on the host") };
    let (start, dtype) = (memory.address(view.layout.offset()), memory.dtype());
    Ok((dtype, ptr::slice_from_raw_parts_mut(start, view.count() * dtype.bytes())))
}

/// Maps the pages of memory that is about to be filled in one call, instead of a fault for each.
/// Huge pages would be faster still, but a virtual machine can take seconds to find them.
pub fn prepare_to_fill(bytes: *mut [u8]) {
    // A multiple of every page size.
    const UNIT: usize = 1 << 20;
    let skipped = bytes.addr().next_multiple_of(UNIT) - bytes.addr();
    let len = bytes.len().saturating_sub(skipped) / UNIT * UNIT;
    if len > 0 {
        // SAFETY: the range lies inside the bytes, and the advice changes none of them.
        #[cfg(target_os = "linux")]
        unsafe {
            for advice in [libc::MADV_NOHUGEPAGE, libc::MADV_POPULATE_WRITE] {
                libc::madvise(bytes.cast::<u8>().add(skipped).cast(), len, advice);
            }
        }
    }
}

pub fn new_storage(dtype: DType, len: usize) -> Result<Storage> {
    Storage::new(&Place::Host(dtype), len)
}

pub struct Memory {
    storage: Storage,
    /// The bytes of the storage that are the file's. A NUL follows those that are written.
    len: usize,
    position: usize,
}

impl Memory {
    /// The storage must be a host CharStorage of ours.
    pub fn over(storage: Storage, len: usize) -> Self {
        Self { storage, len, position: 0 }
    }

    /// Looks the storage up each time, since a script may have resized it.
    fn bytes(&mut self) -> io::Result<&mut [u8]> {
        let (_, bytes) = bytes_of(&self.storage).map_err(io::Error::other)?;
        self.len = self.len.min(bytes.len());
        self.position = self.position.min(self.len);
        // SAFETY: no Lua runs while the result lives, and `Open::overlaps` keeps the elements that
        // are being read or written apart from it.
        Ok(unsafe { &mut *bytes })
    }
}

impl Stream for Memory {
    fn peek(&mut self) -> io::Result<&[u8]> {
        let (position, len) = (self.position, self.len);
        let bytes = self.bytes()?;
        Ok(bytes.get(position..len.min(bytes.len())).unwrap_or_default())
    }

    fn consume(&mut self, count: usize) {
        self.position += count;
    }

    fn available(&mut self, _: u64) -> io::Result<u64> {
        Ok(self.peek()?.len() as u64)
    }

    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        self.peek()?.read(target).inspect(|&count| self.consume(count))
    }

    fn write(&mut self, source: &[u8]) -> io::Result<()> {
        let capacity = self.bytes()?.len();
        let (start, end) = (self.position, self.position + source.len());
        let grows = end > self.len;
        if grows && end >= capacity {
            self.storage.resize((end + 256).max(2 * capacity)).map_err(io::Error::other)?;
        }
        let bytes = self.bytes()?;
        bytes[start..end].copy_from_slice(source);
        if grows {
            bytes[end] = 0;
            self.len = end;
        }
        self.position = end;
        Ok(())
    }

    fn position(&self) -> u64 {
        self.position as u64
    }

    fn seek(&mut self, position: Option<u64>) -> io::Result<()> {
        self.bytes()?;
        match position.unwrap_or(self.len as u64) {
            position if position <= self.len as u64 => self.position = position as usize,
            _ => return Err(io::ErrorKind::InvalidInput.into()),
        }
        Ok(())
    }
}
