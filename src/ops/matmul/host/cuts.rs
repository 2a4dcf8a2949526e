//! Ways to cut a count into ranges.

use std::ops::Range;

/// Cuts `0..len` into ranges of `size`, and a shorter one.
#[inline]
pub fn ranges(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let starts = std::iter::successors(Some(0), move |start| Some(start + size));
    starts.take_while(move |&start| start < len).map(move |start| start..len.min(start + size))
}

/// A multiple of `unit` that cuts `len` into as few ranges as `most` does, of nearly one size.
#[inline]
pub fn even_size(len: usize, most: usize, unit: usize) -> usize {
    if len <= most { len } else { len.div_ceil(len.div_ceil(most.max(1))) }.next_multiple_of(unit)
}

/// The `number`th of `count` nearly equal ranges of `0..len`, which start at multiples of `unit`.
pub fn share(len: usize, unit: usize, number: usize, count: usize) -> Range<usize> {
    let bound = |number: usize| (len.div_ceil(unit) * number / count * unit).min(len);
    bound(number)..bound(number + 1)
}
