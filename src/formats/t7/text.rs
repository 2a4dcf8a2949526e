//! Numbers as the text that C's `printf` writes and `scanf` reads.

use std::io::{self, Write};

use super::Stream;
use crate::dtype::DType;
use crate::dtype::{Element, with_element};

const LONGEST_NUMBER: usize = 512;

/// The element whose bytes these are.
pub fn number(dtype: DType, cell: &[u8]) -> f64 {
    with_element!(dtype, T => Element::to_f64(T::from_ne_bytes(cell.try_into().expect("one element"))))
}

pub fn set_number(dtype: DType, cell: &mut [u8], value: f64) {
    with_element!(dtype, T => cell.copy_from_slice(&<T as Element>::from_f64(value).to_ne_bytes()));
}

/// The part of a number that is being read.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Blank,
    Sign,
    Mantissa,
    Exponent,
    Digits,
    Word,
}

impl Part {
    /// None where the number ends.
    fn after(self, byte: u8, integer: bool) -> Option<Self> {
        let letter = b"infaty".contains(&byte.to_ascii_lowercase()); // of inf, infinity and nan
        Some(match (self, byte) {
            (Self::Blank, b' ' | b'\t'..=b'\r') => Self::Blank,
            (Self::Blank, b'+' | b'-' | b'0'..=b'9') if integer => Self::Digits,
            (Self::Blank, _) if integer => return None,
            (Self::Blank, b'+' | b'-') => Self::Sign,
            (Self::Blank | Self::Sign | Self::Mantissa, b'.' | b'0'..=b'9') => Self::Mantissa,
            (Self::Blank | Self::Sign | Self::Word, _) if letter => Self::Word,
            (Self::Mantissa, b'e' | b'E') => Self::Exponent,
            (Self::Exponent, b'+' | b'-') | (Self::Exponent | Self::Digits, b'0'..=b'9') => {
                Self::Digits
            }
            _ => return None,
        })
    }
}

fn read_token(stream: &mut dyn Stream, integer: bool, token: &mut String) -> io::Result<()> {
    let mut part = Part::Blank;
    loop {
        let (bytes, mut used) = (stream.peek()?, 0);
        while let Some(next) = bytes.get(used).and_then(|&byte| part.after(byte, integer)) {
            token.extend((next != Part::Blank).then_some(char::from(bytes[used])));
            (part, used) = (next, used + 1);
            if token.len() == LONGEST_NUMBER {
                token.clear();
                return Ok(());
            }
        }
        let ended = bytes.is_empty() || used < bytes.len();
        stream.consume(used);
        if ended {
            return Ok(());
        }
    }
}

/// Integers wrap, as in C.
fn parse(dtype: DType, token: &str, cell: &mut [u8]) -> Option<()> {
    if !dtype.is_integer() {
        return token.parse().ok().map(|value| set_number(dtype, cell, value));
    }
    let value: i64 = token.parse().or_else(|_| token.parse().map(|huge: f64| huge as i64)).ok()?;
    cell.copy_from_slice(&value.to_le_bytes()[..cell.len()]);
    if cfg!(target_endian = "big") {
        cell.reverse();
    }
    Some(())
}

/// Fills elements until the text is no number, and returns their count.
pub fn read(stream: &mut dyn Stream, dtype: DType, elements: &mut [u8]) -> io::Result<usize> {
    let (mut token, mut count) = (String::new(), 0);
    for cell in elements.chunks_exact_mut(dtype.bytes()) {
        token.clear();
        read_token(stream, dtype.is_integer(), &mut token)?;
        let Some(()) = parse(dtype, &token, cell) else { break };
        count += 1;
    }
    Ok(count)
}

/// `%.9g` and its like.
fn write_general(out: &mut Vec<u8>, value: f64, digits: usize) -> io::Result<()> {
    fn trimmed(text: &str) -> &str {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
    }
    let scientific = format!("{value:.*e}", digits - 1);
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return write!(out, "{}", scientific.to_lowercase());
    };
    match exponent.parse::<i32>().map_err(io::Error::other)? {
        exponent if (-4..digits as i32).contains(&exponent) => {
            let decimals = (digits as i32 - 1 - exponent) as usize;
            write!(out, "{}", trimmed(&format!("{value:.decimals$}")))
        }
        exponent => write!(out, "{}e{exponent:+03}", trimmed(mantissa)),
    }
}

/// Appends one element, with enough digits to read it back exactly.
pub fn write(out: &mut Vec<u8>, dtype: DType, cell: &[u8]) -> io::Result<()> {
    match dtype {
        DType::Long => write!(out, "{}", i64::from_ne_bytes(cell.try_into().expect("one element"))),
        DType::Double => write_general(out, number(dtype, cell), 17),
        DType::Float | DType::Half => write_general(out, number(dtype, cell), 9),
        _ => write!(out, "{}", number(dtype, cell) as i64),
    }
}
