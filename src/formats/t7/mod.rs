//! The bytes of Torch7's files: streams, the two encodings of numbers, and the records that values
//! are stored as. The Lua side walks the values, since classes bring their own methods.

pub mod bytecode;
mod codec;
mod disk;
pub mod record;
mod text;

use std::io;

pub use codec::Codec;
pub use disk::{Disk, flush_all};

/// Where a file's bytes are. Reading and writing share one position.
pub trait Stream {
    /// The next bytes, of which there are none only at the end.
    fn peek(&mut self) -> io::Result<&[u8]>;

    /// Passes bytes that `peek` has shown.
    fn consume(&mut self, count: usize);

    /// How many bytes are left. A stream may stop counting at `wanted`.
    fn available(&mut self, wanted: u64) -> io::Result<u64>;

    /// Fills `target` unless the stream ends first, and returns the count.
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize>;

    fn write(&mut self, bytes: &[u8]) -> io::Result<()>;

    fn position(&self) -> u64;

    /// Goes to the end if there is no position.
    fn seek(&mut self, position: Option<u64>) -> io::Result<()>;

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
