//! An open file, as Lua holds it.

use std::io;
use std::sync::Once;

use super::memory::{Memory, bytes_of, new_storage, prepare_to_fill};
use crate::dtype::DType;
use crate::error::{Error, Result, bail};
use crate::formats::t7::{self, Codec, Disk, Stream};
use crate::host::exit;
use crate::system;
use crate::tensor::Storage;

pub struct Open {
    /// None once closed.
    codec: Option<Codec>,
    /// Of a file in memory.
    storage: Option<Storage>,
    pub is_pipe: bool,
    unbuffered: bool,
}

/// Writing to a pipe that nobody reads must be an error, not the end of the process.
fn surviving_broken_pipe<T>(needed: bool, body: impl FnOnce() -> T) -> T {
    #[cfg(unix)]
    if needed {
        // SAFETY: the signal gets back the handler that it had.
        unsafe {
            let previous = libc::signal(libc::SIGPIPE, libc::SIG_IGN);
            let result = body();
            libc::signal(libc::SIGPIPE, previous);
            return result;
        }
    }
    let _ = needed;
    body()
}

fn failure(error: io::Error) -> Error {
    Error::Invalid(system::reason(&error))
}

impl Open {
    fn over(stream: impl Stream + 'static, storage: Option<Storage>, is_pipe: bool) -> Self {
        Self { codec: Some(Codec::new(Box::new(stream))), storage, is_pipe, unbuffered: false }
    }

    pub fn disk(disk: Disk) -> Self {
        extern "C" fn flush_all() {
            t7::flush_all();
        }
        static AT_EXIT: Once = Once::new();
        AT_EXIT.call_once(|| exit::at_exit(flush_all));
        let is_pipe = !disk.is_seekable();
        Self::over(disk, None, is_pipe)
    }

    /// Over the first `len` bytes of a CharStorage of ours.
    pub fn sharing(storage: Storage, len: usize) -> Self {
        Self::over(Memory::over(storage.clone(), len), Some(storage), false)
    }

    /// In memory, and at the start of a copy of `bytes`.
    pub fn holding(bytes: &[u8]) -> Result<Self> {
        let storage = new_storage(DType::Char, bytes.len() + 1)?;
        let mut memory = Memory::over(storage.clone(), 0);
        memory.write(bytes).and_then(|()| memory.seek(Some(0))).map_err(failure)?;
        Ok(Self::over(memory, Some(storage), false))
    }

    fn codec(&mut self) -> Result<&mut Codec> {
        self.codec.as_mut().ok_or_else(|| Error::Invalid("attempt to use a closed file".into()))
    }

    pub fn flag(&mut self, name: &[u8]) -> Result<&mut bool> {
        self.codec()?.flags.named(name).ok_or_else(|| Error::Invalid("unknown flag".into()))
    }

    pub fn set_flag(&mut self, name: &[u8], value: bool) -> Result<()> {
        self.flag(name).map(|flag| *flag = value)
    }

    /// Flushes now, and after every call.
    pub fn unbuffer(&mut self) -> Result<()> {
        self.unbuffered = true;
        self.with_codec(Codec::flush)
    }

    pub fn with_codec<T>(&mut self, body: impl FnOnce(&mut Codec) -> Result<T>) -> Result<T> {
        let (is_pipe, unbuffered, codec) = (self.is_pipe, self.unbuffered, self.codec()?);
        surviving_broken_pipe(is_pipe, || {
            let result = body(codec)?;
            if unbuffered { codec.flush().map(|()| result) } else { Ok(result) }
        })
    }

    /// Whether the bytes lie in this file's own storage.
    fn overlaps(&self, bytes: *mut [u8]) -> bool {
        let own = self.storage.as_ref().and_then(|storage| bytes_of(storage).ok());
        own.is_some_and(|(_, own)| {
            own.addr() < bytes.addr() + bytes.len() && bytes.addr() < own.addr() + own.len()
        })
    }

    /// Reads into a host storage, and returns the count. To get fewer than `wanted` is a failure.
    pub fn read(&mut self, storage: &Storage, wanted: usize) -> Result<usize> {
        let (dtype, bytes) = bytes_of(storage)?;
        if self.overlaps(bytes) {
            bail!("a file cannot be read into its own storage");
        }
        prepare_to_fill(bytes);
        // SAFETY: reading runs no Lua, and the bytes are not the stream's.
        self.with_codec(|codec| codec.read_some(dtype, unsafe { &mut *bytes }, wanted))
    }

    /// Writes a host storage, and returns the count.
    pub fn write(&mut self, storage: &Storage) -> Result<usize> {
        // Holds the elements, since a stream in memory may run finalizers as it grows.
        let _alive = storage.whole();
        let (dtype, bytes) = bytes_of(storage)?;
        // SAFETY: the bytes are alive, and are copied first if they are the stream's.
        let copy = self.overlaps(bytes).then(|| unsafe { (*bytes).to_vec() });
        // SAFETY: as above.
        let elements = copy.as_deref().unwrap_or_else(|| unsafe { &*bytes });
        self.with_codec(|codec| codec.write(dtype, elements))
    }

    /// The storage of a file in memory, cut to the contents and perhaps a final NUL.
    pub fn storage(&mut self, with_nul: bool) -> Result<Storage> {
        let len = self.with_codec(|codec| {
            Ok(codec.stream.available(u64::MAX).map_err(failure)? + codec.stream.position())
        })? as usize;
        let Some(storage) = self.storage.clone() else { bail!("the file is not in memory") };
        storage.resize(len + usize::from(with_nul))?;
        if with_nul {
            // SAFETY: the storage has just been given this element.
            unsafe { (*bytes_of(&storage)?.1)[len] = 0 };
        }
        Ok(storage)
    }

    pub fn close(&mut self) -> Result<()> {
        let (codec, _) = (self.codec.take(), self.storage.take());
        surviving_broken_pipe(self.is_pipe, || codec.map_or(Ok(()), |mut codec| codec.flush()))
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        // There is nobody to report to.
        let _ = self.close();
    }
}
