//! Sorting, selection and running totals on the host, along the last dimension.

use std::ops::Range;

use super::cursor::{BLOCK, blocks};
use super::{Array, Cursor, Element, Lane, vector, with_lane};
use crate::error::Result;
use crate::expr::Combine;

/// An element's key, and its position, which breaks ties.
type Entry = (u64, usize);

/// Orders as the numbers do. Both zeros have one key, and so have all NaNs, above infinity.
fn key<T: Element>(value: T) -> u64 {
    const SIGN: u64 = 1 << 63;
    if T::DTYPE.is_integer() {
        return value.cast::<i64>() as u64 ^ SIGN;
    }
    let (value, size) = (value.to_f64(), value.to_f64().abs().to_bits());
    match value {
        _ if value.is_nan() => u64::MAX,
        ..0.0 => SIGN - size,
        _ => SIGN + size,
    }
}

fn line_length(array: Array) -> usize {
    array.layout.sizes()[array.layout.rank() - 1]
}

/// Writes the values and positions of the entries of each line that `pick` arranges and names.
fn pick_from_lines(
    [values, positions]: [Array; 2],
    x: Array,
    descending: bool,
    pick: impl Fn(&mut [Entry]) -> Range<usize>,
) -> Result<()> {
    let (length, kept) = (line_length(x), line_length(values));
    let flip = if descending { u64::MAX } else { 0 };
    let [mut values, mut positions, mut source] = [values, positions, x].map(Cursor::new);
    let (mut entries, mut places) = (vector((0, 0), length)?, vector(0i64, kept)?);
    with_lane!(x.buffer.dtype(), T => {
        let (mut line, mut picked) = (vector(T::default(), length)?, vector(T::default(), kept)?);
        for _ in 0..x.layout.count() / length {
            source.read(&mut line);
            for (i, (entry, &value)) in entries.iter_mut().zip(&line).enumerate() {
                *entry = (key(value) ^ flip, i);
            }
            let range = pick(&mut entries);
            for (i, &(_, position)) in entries[range].iter().enumerate() {
                (picked[i], places[i]) = (line[position], position as i64);
            }
            values.write(&mut picked);
            positions.write(&mut places);
        }
    });
    Ok(())
}

/// The elements that a stable sort puts at `ranks`, and their positions, counted from 0.
pub fn ranked(results: [Array; 2], x: Array, ranks: Range<usize>, descending: bool) -> Result<()> {
    let packed = |&(key, position): &Entry| u128::from(key) << 64 | position as u128;
    pick_from_lines(results, x, descending, |entries| {
        if ranks.end < entries.len() {
            entries.select_nth_unstable_by_key(ranks.end, packed);
        }
        if ranks.start > 0 {
            entries[..ranks.end].select_nth_unstable_by_key(ranks.start, packed);
        }
        entries[ranks.clone()].sort_unstable_by_key(packed);
        ranks.clone()
    })
}

/// The least of the most frequent elements, and its last position. No NaN equals another.
pub fn mode(results: [Array; 2], x: Array) -> Result<()> {
    let nan = (!x.buffer.dtype().is_integer()).then_some(u64::MAX);
    pick_from_lines(results, x, false, |entries| {
        entries.sort_unstable();
        let (mut end, mut longest, mut best) = (0, 0, 0);
        for run in entries.chunk_by(|a, b| a.0 == b.0 && Some(a.0) != nan) {
            end += run.len();
            if run.len() > longest {
                (longest, best) = (run.len(), end);
            }
        }
        best - 1..best
    })
}

fn scan_as<T: Lane>(combine: Combine, out: Array, x: Array) {
    let (mut source, mut target) = (Cursor::new(x), Cursor::new(out));
    let (length, mut block) = (line_length(x), [T::default(); BLOCK]);
    let (mut total, mut left) = (T::default(), 0);
    for len in blocks(x.layout.count(), BLOCK) {
        source.read(&mut block[..len]);
        for value in &mut block[..len] {
            if left == 0 {
                (total, left) = (T::from_f64(combine.identity()), length);
            }
            total = if combine == Combine::Sum { total.plus(*value) } else { total.times(*value) };
            (*value, left) = (total, left - 1);
        }
        target.write(&mut block[..len]);
    }
}

/// Accumulates in 64 bits, as Torch7 does.
pub fn scan(combine: Combine, out: Array, x: Array) {
    match x.buffer.dtype().is_integer() {
        true => scan_as::<i64>(combine, out, x),
        false => scan_as::<f64>(combine, out, x),
    }
}
