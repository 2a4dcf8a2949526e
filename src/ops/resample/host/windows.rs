//! Makes a row of results some lanes at a time, each from its own column of taps.

use std::hint::select_unpredictable as select;

use smallvec::SmallVec;

use super::{TASK, lowest};
use crate::host::lines::{foresee, lanes};
use crate::host::{Disjoint, for_chunks};
use crate::ops::resample::{Resampling, Taps};
use crate::simd::pick::{OVERRUN, Shuffle};
use crate::simd::{self, Level, Real};

/// One tap of `N` neighbouring results.
#[derive(Clone, Copy)]
struct Tap<T, const N: usize> {
    /// Zero for a result that lacks this tap.
    weights: [T; N],
    places: [u32; N],
    shuffle: Shuffle,
}

/// The taps of `N` neighbouring results in the last dimension.
struct Column<T, const N: usize> {
    taps: Vec<Tap<T, N>>,
    /// Whether each has a shuffle.
    is_near: bool,
}

impl<T: Real, const N: usize> Column<T, N> {
    fn new(table: &Taps, result: usize) -> Self {
        let (mut taps, mut is_near) = (Vec::new(), true);
        for start in (0..table.depth).map(|tap| tap * table.pitch + result) {
            let places = &table.places[start..][..N];
            if places.iter().any(|&place| place >= 0) {
                let shuffle = Shuffle::new::<T>(simd::level(), places);
                is_near &= shuffle.is_some();
                taps.push(Tap {
                    weights: lanes(|i| T::from_f64(table.weights[start + i])),
                    places: lanes(|i| places[i].max(0) as u32),
                    shuffle: shuffle.unwrap_or_default(),
                });
            }
        }
        Self { taps, is_near }
    }
}

/// For each result along an outer dimension, how far into a plane its taps lie, and their weights.
fn offsets<T: Real>(table: &Taps, results: usize, stride: usize) -> Vec<SmallVec<[(usize, T); 4]>> {
    let tap = |(place, weight)| (place * stride, T::from_f64(weight));
    (0..results).map(|result| table.of(result).map(tap).collect()).collect()
}

/// Lanes that pass a row's end are written too, since the next row replaces them.
#[inline(always)]
fn put<T: Copy, const N: usize>(out: &mut [T], values: [T; N]) {
    foresee(out.as_ptr(), 0);
    match out.first_chunk_mut() {
        Some(whole) => *whole = values,
        None => out.copy_from_slice(&values[..out.len()]),
    }
}

/// The `offsets` of one row of results in the two outer dimensions.
type Lines<'a, T> = [&'a [(usize, T)]; 2];

/// `pick` gives the values at a tap of the line that starts so far into the plane.
#[inline(always)]
fn blend<T: Real, const N: usize>(
    taps: &[Tap<T, N>],
    [slices, lines]: Lines<T>,
    pick: impl Fn(&Tap<T, N>, usize) -> [T; N],
) -> [T; N] {
    let mut results = [T::ZERO; N];
    for &(slice, slice_weight) in slices {
        for &(line, line_weight) in lines {
            let mut sums = [T::ZERO; N];
            for tap @ Tap { weights, .. } in taps {
                let values = pick(tap, slice + line);
                let terms: [T; N] = lanes(|i| select(weights[i] > T::ZERO, values[i], T::ZERO));
                sums = lanes(|i| sums[i] + terms[i] * weights[i]);
            }
            results = lanes(|i| results[i] + sums[i] * (slice_weight * line_weight));
        }
    }
    results
}

#[inline(always)]
fn largest<T: Real, const N: usize>(
    taps: &[Tap<T, N>],
    [slices, lines]: Lines<T>,
    pick: impl Fn(&Tap<T, N>, usize) -> [T; N],
) -> ([T; N], [i64; N]) {
    let (mut peaks, mut indices) = ([lowest::<T>(); N], [0u32; N]);
    for &(slice, _) in slices {
        for &(line, _) in lines {
            for tap @ Tap { weights, places, .. } in taps {
                let (values, first) = (pick(tap, slice + line), (slice + line + 1) as u32);
                let values: [T; N] =
                    lanes(|i| select(weights[i] > T::ZERO, values[i], -T::INFINITY));
                indices = lanes(|i| select(values[i] > peaks[i], first + places[i], indices[i]));
                peaks = lanes(|i| select(values[i] > peaks[i], values[i], peaks[i]));
            }
        }
    }
    (peaks, lanes(|i| indices[i].into()))
}

/// Writes the results of one column, and their indices if those are wanted, from `cell` on.
#[inline(always)]
fn deliver<T: Real, const N: usize>(
    (out, indices, cell): (&mut [T], &mut Option<&mut [i64]>, usize),
    (taps, lines): (&[Tap<T, N>], Lines<T>),
    pick: impl Fn(&Tap<T, N>, usize) -> [T; N],
) {
    let Some(indices) = indices else { return put(&mut out[cell..], blend(taps, lines, pick)) };
    let (peaks, found) = largest(taps, lines, pick);
    put(&mut out[cell..], peaks);
    put(&mut indices[cell..], found);
}

/// `plane` runs on to the source's end, and its lines have `width` places.
#[inline(always)]
fn make_row<T: Real, const N: usize>(
    level: Level,
    (out, indices, first): (&mut [T], &mut Option<&mut [i64]>, usize),
    columns: &[Column<T, N>],
    (plane, lines, width): (&[T], Lines<T>, usize),
) {
    // Taps ascend.
    let last: usize = lines.iter().map(|taps| taps.last().map_or(0, |tap| tap.0)).sum();
    let (room, start) = (plane[last + width..].len(), plane.as_ptr());
    for (i, Column { taps, is_near }) in columns.iter().enumerate() {
        let (to, from) = ((&mut *out, &mut *indices, first + i * N), (&taps[..], lines));
        if N > 1 && *is_near && room >= OVERRUN {
            foresee(start, last + taps.first().map_or(0, |tap| tap.places[0]) as usize);
            // SAFETY: there is room after the last line, and the level is the shuffle's.
            deliver(
                to,
                from,
                #[inline(always)]
                |tap, line| unsafe { tap.shuffle.pick(level, start.add(line)) },
            );
        } else {
            // SAFETY: the last line is whole, and a table's places lie inside a line.
            let get = |line: usize, place: u32| unsafe { *start.add(line + place as usize) };
            deliver(
                to,
                from,
                #[inline(always)]
                |tap, line| lanes(|i| get(line, tap.places[i])),
            );
        }
    }
}

pub fn gather<T: Real, const N: usize>(
    op: &Resampling,
    [z, y, x]: &[Taps; 3],
    (out, indices, source): (&mut [T], Option<Disjoint<i64>>, &[T]),
) {
    let [[depth, height, width], [source_depth, source_height, source_width]] = op.sizes;
    let source_slice = source_height * source_width;
    let (slices, lines) = (offsets(z, depth, source_slice), offsets(y, height, source_width));
    let columns: Vec<Column<T, N>> = (0..width).step_by(N).map(|i| Column::new(x, i)).collect();

    let (rows, work) = (TASK.div_ceil(width), out.len() * (2 + z.depth * y.depth * x.depth));
    for_chunks(out, rows * width, work, |task, out| {
        let first = task * rows;
        let cells = first * width..first * width + out.len();
        // SAFETY: these are the cells of this task's results.
        let mut indices = indices.as_ref().map(|all| unsafe { all.part(cells) });
        let mut at = [first / (depth * height), first / height % depth, first % height];
        simd::dispatch(
            #[inline(always)]
            |level| {
                for row in 0..out.len() / width {
                    let plane = &source[at[0] * source_depth * source_slice..];
                    let lines = [&slices[at[1]][..], &lines[at[2]][..]];
                    let to = (&mut *out, &mut indices, row * width);
                    make_row(level, to, &columns, (plane, lines, source_width));
                    at = match at {
                        [plane, z, y] if y + 1 < height => [plane, z, y + 1],
                        [plane, z, _] if z + 1 < depth => [plane, z + 1, 0],
                        [plane, ..] => [plane + 1, 0, 0],
                    };
                }
            },
        )
    });
}
