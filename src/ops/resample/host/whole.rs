//! Global pooling, where the lanes lie along a plane, since it has only one result.

use std::hint::select_unpredictable as select;

use super::{TASK, lowest};
use crate::host::lines::{LANES, Lanes, Line, each_part, lanes};
use crate::host::{Disjoint, for_chunks};
use crate::simd::{Real, vectorised};

fn plane(number: usize, len: usize) -> Line {
    Line { start: number * len, runs: 1, len, pitch: 0, across: false }
}

pub fn sum<T: Real>(out: &mut [T], source: &[T], weight: f64) {
    let len = source.len() / out.len();
    let planes = TASK.div_ceil(len);
    for_chunks(out, planes, 2 * source.len(), |task, out| {
        vectorised!(for (i, out) in out.iter_mut().enumerate() {
            let (line, mut sums) = (plane(task * planes + i, len), [0.0; LANES]);
            each_part!(line, part => {
                let terms = part.fetch(source, [T::ZERO; LANES]);
                sums = lanes(|i| sums[i] + terms[i].to_f64());
            });
            *out = T::from_f64(line.join(sums, |a, b| a + b)[0] * weight);
        })
    });
}

/// The gradient of `sum`.
pub fn spread<T: Real>(out: &mut [T], source: &[T], weight: f64) {
    let (len, work, weight) = (out.len() / source.len(), out.len(), T::from_f64(weight));
    let planes = TASK.div_ceil(len);
    for_chunks(out, planes * len, work, |task, out| {
        let pairs = out.chunks_mut(len).zip(&source[task * planes..]);
        vectorised!(for (plane, &value) in pairs {
            plane.fill(value * weight);
        })
    });
}

pub fn largest<T: Real>(out: &mut [T], indices: Disjoint<i64>, source: &[T]) {
    let len = source.len() / out.len();
    let planes = TASK.div_ceil(len);
    for_chunks(out, planes, 3 * source.len(), |task, out| {
        // SAFETY: these are the cells of this task's planes.
        let indices = unsafe { indices.part(task * planes..task * planes + out.len()) };
        vectorised!(for (i, (out, index)) in out.iter_mut().zip(indices).enumerate() {
            let (line, none) = (plane(task * planes + i, len), [lowest::<T>(); LANES]);
            let (mut peaks, mut found, mut next) = (none, [0; LANES], 1u32);
            each_part!(line, part => {
                let values = part.fetch(source, none);
                found = lanes(|i| select(values[i] > peaks[i], next + i as u32, found[i]));
                peaks = lanes(|i| select(values[i] > peaks[i], values[i], peaks[i]));
                next = next.wrapping_add(LANES as u32);
            });
            let peak = line.join(peaks, |a, b| select(b > a, b, a));
            let found: Lanes<u32> = lanes(|i| select(peaks[i] == peak[i], found[i], u32::MAX));
            let first = line.join(found, u32::min)[0] as usize;
            *out = if first == 0 { none[0] } else { source[line.start + first - 1] };
            *index = first as i64;
        })
    });
}
