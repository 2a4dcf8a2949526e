//! Sorting and selection on the host.

use std::ops::Range;

use super::{Ranked, room};
use crate::dtype::{DType, Element, with_lane};
use crate::error::Result;
use crate::host::{Cursor, pool, vector};
use crate::simd::WIDTH;
use crate::view::View;

/// An element's key, above its position, which breaks ties.
pub trait Entry: Copy + Default + Ord {
    /// Keeps as many of the key's upper bits as make half an entry.
    fn new(key: u64, position: usize) -> Self;
    fn position(self) -> usize;
}

impl Entry for u64 {
    fn new(key: u64, position: usize) -> Self {
        key >> 32 << 32 | position as u64
    }

    fn position(self) -> usize {
        self as u32 as usize
    }
}

impl Entry for u128 {
    fn new(key: u64, position: usize) -> Self {
        u128::from(key) << 64 | position as u128
    }

    fn position(self) -> usize {
        self as usize
    }
}

/// Orders as the numbers do. Both zeros have one key, and so have all NaNs, above infinity.
#[inline(always)]
pub fn key<T: Element>(value: T) -> u64 {
    const SIGN: u64 = 1 << 63;
    let size = match T::DTYPE {
        DType::Long => return value.cast::<i64>() as u64 ^ SIGN,
        DType::Float => u64::from(value.cast::<f32>().abs().to_bits()) << 32,
        _ => value.to_f64().abs().to_bits(),
    };
    let key = SIGN.wrapping_add(if value < T::default() { size.wrapping_neg() } else { size });
    if value.is_nan() { u64::MAX } else { key }
}

/// The values and positions of the `count` entries of each line that `pick` lists and names. Its list
/// starts empty, with room for the whole line.
pub fn pick_from_lines<T: Element, K: Entry>(
    x: &View,
    count: usize,
    pick: impl Fn(&[T], &mut Vec<K>) -> Range<usize> + Sync,
) -> Result<[View; 2]> {
    let (length, results) = (x.sizes()[x.rank() - 1], room(x, count)?);
    let lines = x.count() / length;
    pool::try_ranges(lines, lines * (8 * length + 100 * count), |lines| {
        let mut source = Cursor::at(x.host(), lines.start * length);
        let [mut values, mut positions] =
            results.each_ref().map(|view| Cursor::at(view.host(), lines.start * count));
        let (mut entries, mut places) = (vector(K::default(), length)?, vector(0i64, count)?);
        let (mut line, mut picked) = (vector(T::default(), length)?, vector(T::default(), count)?);
        for _ in lines {
            source.read(&mut line);
            entries.clear();
            let range = pick(&line, &mut entries);
            for (i, entry) in entries[range].iter().enumerate() {
                (picked[i], places[i]) = (line[entry.position()], entry.position() as i64);
            }
            values.write(&mut picked);
            positions.write(&mut places);
        }
        Ok(())
    })?;
    Ok(results)
}

/// Lists some entries among which are the first `count` in order. Once it has that many, most chunks
/// hold nothing better, and are passed over.
fn shortlist<T: Element, K: Entry>(
    line: &[T],
    count: usize,
    descending: bool,
    entries: &mut Vec<K>,
) {
    let flip = if descending { u64::MAX } else { 0 };
    let entry = |(i, &value): (usize, &T)| K::new(key(value) ^ flip, i);
    if count > line.len() / 8 {
        return entries.extend((0..).zip(line).map(entry));
    }
    let mut bar = None;
    for (start, chunk) in (0..).step_by(WIDTH).zip(line.chunks(WIDTH)) {
        let own = (start..).zip(chunk).map(entry);
        if let Some((last, worst)) = bar {
            let loses = |&value: &T| if descending { value <= worst } else { value >= worst };
            if !chunk.iter().fold(true, |all, value| all & loses(value)) {
                entries.extend(own.filter(|&entry| entry < last));
            }
        } else {
            entries.extend(own);
        }
        if entries.len() >= 2 * count {
            let last = *entries.select_nth_unstable(count - 1).1;
            entries.truncate(count);
            bar = Some((last, line[last.position()]));
        }
    }
}

fn run_as<T: Element, K: Entry>(Ranked { x, ranks, descending }: Ranked) -> Result<[View; 2]> {
    pick_from_lines::<T, K>(x, ranks.len(), |line, entries| {
        shortlist(line, ranks.end, descending, entries);
        if ranks.end < entries.len() {
            entries.select_nth_unstable(ranks.end);
        }
        if ranks.start > 0 {
            entries[..ranks.end].select_nth_unstable(ranks.start);
        }
        entries[ranks.clone()].sort_unstable();
        ranks.clone()
    })
}

pub fn run(ranked: Ranked) -> Result<[View; 2]> {
    match ranked.x.dtype() {
        DType::Float if u32::try_from(ranked.x.count()).is_ok() => run_as::<f32, u64>(ranked),
        dtype => with_lane!(dtype, T => run_as::<T, u128>(ranked)),
    }
}
