//! Softmax on the host. As in Torch7, sums are made in double precision.

use super::Softmax;
use crate::dtype::with_float;
use crate::host::lines::{LANES, Lanes, Line, each_part, lanes, padded};
use crate::host::{Disjoint, pool};
use crate::simd::math::{exp, ln};
use crate::simd::{Real, vectorised};

/// Elements that repay a task.
const TASK: usize = 1 << 12;

#[inline(always)]
fn add<T: Real>(sums: &mut Lanes<f64>, terms: Lanes<T>) {
    *sums = lanes(|i| sums[i] + terms[i].to_f64());
}

#[inline(always)]
fn total<T: Real>(line: Line, sums: Lanes<f64>) -> Lanes<T> {
    let sums = line.join(sums, |a, b| a + b);
    lanes(|i| T::from_f64(sums[i]))
}

/// # Safety
/// No other task may use the line's cells of `out`.
#[inline(always)]
unsafe fn forward<T: Real>(line: Line, out: &Disjoint<T>, x: &[T], logarithm: bool) {
    let (lowest, larger) = ([-T::INFINITY; LANES], |a: T, b: T| if b > a { b } else { a });
    let (mut peaks, mut sums) = (lowest, [0.0; LANES]);
    each_part!(line, part => {
        let x = part.load(x, lowest);
        peaks = lanes(|i| larger(peaks[i], x[i]));
    });
    let peaks = line.join(peaks, larger);
    each_part!(line, part => {
        let x = part.load(x, peaks);
        let powers = part.only(lanes(#[inline(always)] |i| exp(x[i] - peaks[i])));
        add(&mut sums, powers);
        if !logarithm {
            // SAFETY: the caller's promise.
            unsafe { part.store(out, powers) };
        }
    });
    let totals = total::<T>(line, sums);
    if logarithm {
        let logs: Lanes<T> = lanes(
            #[inline(always)]
            |i| ln(totals[i]),
        );
        each_part!(line, part => {
            let x = part.load(x, peaks);
            // SAFETY: the caller's promise.
            unsafe { part.store(out, lanes(|i| x[i] - peaks[i] - logs[i])) };
        });
    } else {
        each_part!(line, part => {
            // SAFETY: the caller's promise.
            let powers = unsafe { part.of(out) };
            let powers = powers.first_chunk().copied().unwrap_or_else(|| padded(powers));
            // SAFETY: as above.
            unsafe { part.store(out, lanes(|i| powers[i] / totals[i])) };
        });
    }
}

/// # Safety
/// As for `forward`.
#[inline(always)]
unsafe fn backward<T: Real>(line: Line, out: &Disjoint<T>, [g, y]: [&[T]; 2], logarithm: bool) {
    let (zeros, mut sums) = ([T::ZERO; LANES], [0.0; LANES]);
    each_part!(line, part => {
        let (g, y) = (part.load(g, zeros), if logarithm { [T::ONE; LANES] } else { part.load(y, zeros) });
        add(&mut sums, lanes(|i| g[i] * y[i]));
    });
    let totals = total::<T>(line, sums);
    each_part!(line, part => {
        let (g, y) = (part.load(g, zeros), part.load(y, zeros));
        let slopes = match logarithm {
            true => lanes(#[inline(always)] |i| g[i] - exp(y[i]) * totals[i]),
            false => lanes(|i| y[i] * (g[i] - totals[i])),
        };
        // SAFETY: the caller's promise.
        unsafe { part.store(out, slopes) };
    });
}

fn run_as<T: Real>(op @ &Softmax { logarithm, .. }: &Softmax) {
    let [outer, length, inner] = op.sizes();
    // SAFETY: the result is apart from the operands.
    let (out, x, output) = unsafe {
        let output = op.output.map(|output| output.host().values::<T>());
        (Disjoint::new(op.out.host().values_mut()), op.x.host().values::<T>(), output)
    };
    let strips = inner.div_ceil(LANES);
    let line = |number: usize| {
        if inner == 1 {
            return Line { start: number * length, runs: 1, len: length, pitch: 0, across: false };
        }
        let column = number % strips * LANES;
        let (start, len) = (number / strips * length * inner + column, LANES.min(inner - column));
        Line { start, runs: length, len, pitch: inner, across: true }
    };
    let (lines, together) = (outer * strips, TASK.div_ceil(length * inner.min(LANES)));
    pool::run(lines.div_ceil(together), 8 * x.len(), |task| {
        vectorised!(for number in task * together..lines.min((task + 1) * together) {
            // SAFETY: each line is in one task, and lines share no cells.
            unsafe {
                match output {
                    None => forward(line(number), &out, x, logarithm),
                    Some(output) => backward(line(number), &out, [x, output], logarithm),
                }
            }
        })
    });
}

pub fn run(op: &Softmax) {
    with_float!(op.out.dtype(), T => run_as::<T>(op));
}
