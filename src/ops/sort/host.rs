//! Sorting and selection on the host.

use std::ops::Range;

use super::{Ranked, room};
use crate::dtype::{Element, with_lane};
use crate::error::Result;
use crate::host::{Cursor, vector};
use crate::view::View;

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

/// The values and positions of the `count` entries of each line that `pick` arranges and names.
pub fn pick_from_lines(
    x: &View,
    count: usize,
    descending: bool,
    pick: impl Fn(&mut [Entry]) -> Range<usize>,
) -> Result<[View; 2]> {
    let (length, results) = (x.sizes()[x.rank() - 1], room(x, count)?);
    let flip = if descending { u64::MAX } else { 0 };
    let [mut values, mut positions, mut source] =
        [&results[0], &results[1], x].map(|view| Cursor::new(view.host()));
    let (mut entries, mut places) = (vector((0, 0), length)?, vector(0i64, count)?);
    with_lane!(x.dtype(), T => {
        let (mut line, mut picked) = (vector(T::default(), length)?, vector(T::default(), count)?);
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
    Ok(results)
}

pub fn run(Ranked { x, ranks, descending }: Ranked) -> Result<[View; 2]> {
    let packed = |&(key, position): &Entry| u128::from(key) << 64 | position as u128;
    pick_from_lines(x, ranks.len(), descending, |entries| {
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
