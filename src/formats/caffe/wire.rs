//! Protocol Buffers' wire format, read from a file in place. The crates for it decode from memory,
//! which would hold a model twice.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use crate::error::{Error, Result, bail, ensure};

/// What a field holds, as far as that shows without a schema.
pub enum Payload {
    Varint(u64),
    /// Where its bytes are in the file: those of a string, a message, or one or more numbers.
    Bytes(Range<u64>),
}

pub struct Reader {
    file: BufReader<File>,
    position: u64,
    len: u64,
}

fn failed(error: io::Error) -> Error {
    Error::Invalid(error.to_string())
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let status = path.metadata().map_err(failed)?;
        ensure!(status.is_file(), "it is not a regular file");
        let file = BufReader::new(File::open(path).map_err(failed)?);
        Ok(Self { file, position: 0, len: status.len() })
    }

    pub fn whole(&self) -> Range<u64> {
        0..self.len
    }

    /// Fills `bytes` from the start of `span`, and moves that start past them.
    pub fn take(&mut self, span: &mut Range<u64>, bytes: &mut [u8]) -> Result<()> {
        let taken = self.split_off(span, bytes.len() as u64)?;
        self.file.seek_relative(taken.start as i64 - self.position as i64).map_err(failed)?;
        self.position = taken.end;
        self.file.read_exact(bytes).map_err(failed)
    }

    fn split_off(&self, span: &mut Range<u64>, len: u64) -> Result<Range<u64>> {
        let (start, left) = (span.start, span.end - span.start);
        let cause = if span.end == self.len { "cut short or not a caffemodel" } else { "damaged" };
        ensure!(len <= left, "{cause}: byte {start} starts {len} bytes, and {left} are left");
        span.start += len;
        Ok(start..span.start)
    }

    pub fn varint(&mut self, span: &mut Range<u64>) -> Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let mut byte = [0];
            self.take(span, &mut byte)?;
            value |= u64::from(byte[0] & 0x7f) << shift;
            if byte[0] < 0x80 {
                return Ok(value);
            }
        }
        bail!("damaged or not a caffemodel: the number before byte {} has no end", span.start)
    }

    /// The number and payload of the first field of a message, which then starts after it.
    pub fn field(&mut self, message: &mut Range<u64>) -> Result<(u64, Payload)> {
        let start = message.start;
        let key = self.varint(message)?;
        let len = match (key >> 3, key & 7) {
            (number @ 1.., 0) => return Ok((number, Payload::Varint(self.varint(message)?))),
            (1.., 1) => 8,
            (1.., 2) => self.varint(message)?,
            (1.., 5) => 4,
            _ => bail!("damaged or not a caffemodel: no field starts at byte {start}"),
        };
        Ok((key >> 3, Payload::Bytes(self.split_off(message, len)?)))
    }
}
