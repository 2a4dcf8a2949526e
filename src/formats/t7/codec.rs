//! Typed reads and writes on a stream, in either encoding, and what happens when they fail.
//! Elements are passed as their bytes in memory.

use std::io;

use super::{Stream, text};
use crate::dtype::DType;
use crate::error::{Error, Result, bail, ensure};
use crate::host;

/// Elements that are converted at a time.
const BATCH: usize = 4096;

#[derive(Default)]
pub struct Flags {
    pub binary: bool,
    /// Whether ASCII numbers are separated.
    pub spaced: bool,
    /// Whether binary numbers are in the other byte order.
    pub swapped: bool,
    /// Whether binary longs have 4 bytes.
    pub narrow: bool,
    /// Whether a failure only sets `failed`.
    pub quiet: bool,
    /// Set while an object is read or written, when no failure is quiet.
    pub strict: bool,
    pub failed: bool,
    /// Whether the last failure came from the stream: it ended, or took no more bytes.
    pub exhausted: bool,
}

impl Flags {
    pub fn named(&mut self, name: &[u8]) -> Option<&mut bool> {
        Some(match name {
            b"binary" => &mut self.binary,
            b"spaced" => &mut self.spaced,
            b"swapped" => &mut self.swapped,
            b"narrow" => &mut self.narrow,
            b"quiet" => &mut self.quiet,
            b"strict" => &mut self.strict,
            b"failed" => &mut self.failed,
            b"exhausted" => &mut self.exhausted,
            _ => return None,
        })
    }
}

/// The evidence for the width of longs, which a file does not state.
#[derive(Default)]
pub struct Longs {
    /// Whether the width has mattered.
    pub met: bool,
    /// Of those that were read one at a time.
    pub count: usize,
    pub last: Option<f64>,
}

pub struct Codec {
    pub stream: Box<dyn Stream>,
    pub flags: Flags,
    pub longs: Longs,
}

fn swap(elements: &mut [u8], size: usize) {
    elements.chunks_exact_mut(size).for_each(<[u8]>::reverse);
}

/// The longs in the first half of `elements` have 4 bytes, and are spread over all of it.
fn widen(elements: &mut [u8]) {
    for i in (0..elements.len() / 8).rev() {
        let long = i64::from(i32::from_ne_bytes(elements.as_chunks().0[i]));
        elements.as_chunks_mut().0[i] = long.to_ne_bytes();
    }
}

fn narrowed(longs: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(longs.len() / 2);
    for long in longs.as_chunks().0.iter().copied().map(i64::from_ne_bytes) {
        let Ok(int) = i32::try_from(long) else { bail!("the long {long} does not fit in 4 bytes") };
        bytes.extend(int.to_ne_bytes());
    }
    Ok(bytes)
}

impl Codec {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, flags: Flags { spaced: true, ..Flags::default() }, longs: Longs::default() }
    }

    /// An error, unless the file is quiet.
    pub fn fail(&mut self, message: String, exhausted: bool) -> Result<()> {
        (self.flags.failed, self.flags.exhausted) = (true, exhausted);
        if self.flags.quiet && !self.flags.strict { Ok(()) } else { Err(Error::Invalid(message)) }
    }

    /// None after a quiet failure.
    fn attempt<T>(&mut self, what: &str, outcome: io::Result<T>) -> Result<Option<T>> {
        outcome.map(Some).or_else(|error| {
            let message = format!("{what} error: {}", crate::system::reason(&error));
            self.fail(message, what == "write").map(|()| None)
        })
    }

    fn fail_read(&mut self, got: usize, wanted: usize) -> Result<()> {
        let ended = self.stream.peek().is_ok_and(<[u8]>::is_empty);
        let cause = if ended { "unexpected end of file" } else { "not a number" };
        self.fail(format!("read error: read {got} blocks instead of {wanted} ({cause})"), ended)
    }

    /// The bytes of a stored element, unless it is text. Single bytes never are.
    fn stored_size(&mut self, dtype: DType) -> Option<usize> {
        if !self.flags.binary {
            return (dtype.bytes() == 1).then_some(1);
        }
        self.longs.met |= dtype == DType::Long;
        Some(if dtype == DType::Long && self.flags.narrow { 4 } else { dtype.bytes() })
    }

    /// The least bytes that `count` elements take, and the bytes that are left for them.
    fn measure(&mut self, dtype: DType, count: u64) -> Result<(u128, u128)> {
        let needed = match self.stored_size(dtype) {
            Some(size) => size as u128 * u128::from(count),
            None => (2 * u128::from(count)).saturating_sub(1),
        };
        let left = self.stream.available(needed.try_into().unwrap_or(u64::MAX));
        Ok((needed, self.attempt("read", left)?.unwrap_or(0).into()))
    }

    /// Fails unless the rest of the file can hold `count` elements. Call it before allocating.
    pub fn expect(&mut self, dtype: DType, count: f64, what: &str) -> Result<usize> {
        ensure!(count >= 0.0, "{what} has the negative length {count}");
        let (needed, left) = self.measure(dtype, count as u64)?;
        if left < needed {
            (self.flags.failed, self.flags.exhausted) = (true, true);
            bail!(
                "unexpected end of file: {what} of length {count} needs {needed} bytes, and {left} are left"
            );
        }
        Ok(count as usize)
    }

    /// `count`, or fewer if the rest of the file cannot hold as many elements.
    pub fn at_most(&mut self, dtype: DType, count: usize) -> Result<usize> {
        let (needed, left) = self.measure(dtype, count as u64)?;
        let size = self.stored_size(dtype).unwrap_or(2);
        Ok(if left < needed { (left as usize).div_ceil(size) } else { count })
    }

    fn decode(&mut self, dtype: DType, elements: &mut [u8]) -> io::Result<usize> {
        let Some(size) = self.stored_size(dtype) else {
            return text::read(&mut *self.stream, dtype, elements);
        };
        let stored = elements.len() / dtype.bytes() * size;
        let got = self.stream.read(&mut elements[..stored])? / size;
        if self.flags.swapped {
            swap(&mut elements[..got * size], size);
        }
        if size != dtype.bytes() {
            widen(&mut elements[..got * dtype.bytes()]);
        }
        Ok(got)
    }

    /// Skips the line end that follows each group of ASCII elements. Returns false if an object
    /// stops short of it, perhaps inside a number.
    fn end_line(&mut self) -> io::Result<bool> {
        if self.flags.binary || !self.flags.spaced {
            return Ok(true);
        }
        let next = self.stream.peek()?.first().copied();
        self.stream.consume(usize::from(next == Some(b'\n')));
        Ok(next.is_some() || !self.flags.strict)
    }

    /// Reads into `elements`, and returns the count. To get fewer than `wanted` is a failure.
    pub fn read_some(&mut self, dtype: DType, elements: &mut [u8], wanted: usize) -> Result<usize> {
        if wanted == 0 {
            return Ok(0);
        }
        let outcome = self
            .decode(dtype, elements)
            .and_then(|got| Ok(if self.end_line()? { got } else { got.min(wanted - 1) }));
        let Some(got) = self.attempt("read", outcome)? else { return Ok(0) };
        if got < wanted {
            self.fail_read(got, wanted)?;
        }
        Ok(got)
    }

    pub fn read(&mut self, dtype: DType, elements: &mut [u8]) -> Result<usize> {
        self.read_some(dtype, elements, elements.len() / dtype.bytes())
    }

    /// Zero after a quiet failure.
    pub fn read_number(&mut self, dtype: DType) -> Result<f64> {
        let cell = &mut [0; 8][..dtype.bytes()];
        let value = if self.read(dtype, cell)? == 1 { text::number(dtype, cell) } else { 0.0 };
        if dtype == DType::Long {
            (self.longs.count, self.longs.last) = (self.longs.count + 1, Some(value));
        }
        Ok(value)
    }

    /// Reads a string that follows its length.
    pub fn read_string(&mut self, what: &str) -> Result<Vec<u8>> {
        let length = self.read_number(DType::Int)?;
        let mut bytes = host::vector(0, self.expect(DType::Char, length, what)?)?;
        self.read(DType::Char, &mut bytes)?;
        Ok(bytes)
    }

    /// Reads the next line without its end, or else all that is left.
    pub fn read_text(&mut self, one_line: bool) -> Result<Vec<u8>> {
        let (stream, mut text) = (&mut self.stream, Vec::new());
        let mut collect = || loop {
            let bytes = stream.peek()?;
            let end = one_line.then(|| bytes.iter().position(|&byte| byte == b'\n')).flatten();
            let used = end.map_or(bytes.len(), |end| end + 1);
            text.try_reserve(used)?;
            text.extend(&bytes[..end.unwrap_or(used)]);
            stream.consume(used);
            if end.is_some() || used == 0 {
                return Ok(end.is_some());
            }
        };
        let outcome = collect();
        if self.attempt("read", outcome)? == Some(false) && text.is_empty() {
            self.fail_read(0, 1)?;
        }
        Ok(text)
    }

    /// Writes bytes as they are. Returns false after a quiet failure.
    pub fn write_text(&mut self, bytes: &[u8]) -> Result<bool> {
        let outcome = self.stream.write(bytes);
        Ok(self.attempt("write", outcome)?.is_some())
    }

    /// The stored form of elements. `first` says that no others come before them.
    fn encode(&mut self, dtype: DType, elements: &[u8], first: bool) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(size) = self.stored_size(dtype) {
            bytes = if size == dtype.bytes() { elements.into() } else { narrowed(elements)? };
            if self.flags.swapped {
                swap(&mut bytes, size);
            }
            return Ok(bytes);
        }
        for (i, cell) in elements.chunks_exact(dtype.bytes()).enumerate() {
            bytes.extend((self.flags.spaced && !(first && i == 0)).then_some(b' '));
            text::write(&mut bytes, dtype, cell).expect("writing to memory");
        }
        Ok(bytes)
    }

    /// Returns the count, which is zero after a quiet failure.
    pub fn write(&mut self, dtype: DType, elements: &[u8]) -> Result<usize> {
        let mut done = !elements.is_empty();
        if self.stored_size(dtype) == Some(dtype.bytes()) && !self.flags.swapped {
            done = done && self.write_text(elements)?;
        } else {
            for (i, batch) in elements.chunks(BATCH * dtype.bytes()).enumerate() {
                let bytes = self.encode(dtype, batch, i == 0)?;
                done = done && self.write_text(&bytes)?;
            }
        }
        if !self.flags.binary && self.flags.spaced {
            done = done && self.write_text(b"\n")?;
        }
        Ok(if done { elements.len() / dtype.bytes() } else { 0 })
    }

    pub fn write_number(&mut self, dtype: DType, value: f64) -> Result<usize> {
        let cell = &mut [0; 8][..dtype.bytes()];
        text::set_number(dtype, cell, value);
        self.write(dtype, cell)
    }

    /// Writes a string after its length.
    pub fn write_string(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_number(DType::Int, bytes.len() as f64)?;
        self.write(DType::Char, bytes).map(drop)
    }

    pub fn flush(&mut self) -> Result<()> {
        let outcome = self.stream.flush();
        self.attempt("write", outcome).map(drop)
    }
}
