//! Softmax on the host. As in Torch7, sums are made in double precision.

use super::Softmax;
use crate::dtype::with_float;
use crate::host::lines::{LANES, Lanes, Line, each_part, lanes, padded};
use crate::host::{Disjoint, for_chunks, pool};
use crate::simd::math::{exp, ln};
use crate::simd::{Real, vectorised};

/// Elements that repay a task.
const TASK: usize = 1 << 12;
/// Rows up to this length are quicker side by side, one in each lane.
const SHORT: usize = 32;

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
        let x = part.fetch(x, lowest);
        peaks = lanes(|i| larger(peaks[i], x[i]));
    });
    let peaks = line.join(peaks, larger);
    each_part!(line, part => {
        part.prepare(out);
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
        let (g, y) = (part.fetch(g, zeros), if logarithm { [T::ONE; LANES] } else { part.load(y, zeros) });
        add(&mut sums, lanes(|i| g[i] * y[i]));
    });
    let totals = total::<T>(line, sums);
    each_part!(line, part => {
        let (g, y) = (part.load(g, zeros), part.fetch(y, zeros));
        let slopes = match logarithm {
            true => lanes(#[inline(always)] |i| g[i] - exp(y[i]) * totals[i]),
            false => lanes(|i| y[i] * (g[i] - totals[i])),
        };
        // SAFETY: the caller's promise.
        unsafe { part.store(out, slopes) };
    });
}

/// Runs the `lines` of a result. `output` is given for the gradient.
///
/// # Safety
/// No other task may use their cells of `out`.
#[inline(never)]
unsafe fn run_lines<T: Real>(
    lines: &mut dyn Iterator<Item = Line>,
    (out, x, output): (&Disjoint<T>, &[T], Option<&[T]>),
    logarithm: bool,
) {
    vectorised!(for line in lines {
        // SAFETY: the caller's promise.
        unsafe {
            match output {
                None => forward(line, out, x, logarithm),
                Some(output) => backward(line, out, [x, output], logarithm),
            }
        }
    })
}

/// Transposes `LANES` short rows at a time.
fn run_short<T: Real>(
    (out, x, output): (&mut [T], &[T], Option<&[T]>),
    length: usize,
    logarithm: bool,
) {
    let [mut results, mut first, mut second] = [[[T::ZERO; LANES]; SHORT]; 3];
    let line = Line { start: 0, runs: length, len: LANES, pitch: LANES, across: true };
    for (block, out) in out.chunks_mut(LANES * length).enumerate() {
        for (room, all) in [(&mut first, Some(x)), (&mut second, output)] {
            let rows = all.map_or(&[][..], |all| &all[block * LANES * length..][..out.len()]);
            for (lane, row) in (0..LANES).zip(rows.chunks(length)) {
                room.iter_mut().zip(row).for_each(|(lanes, &value)| lanes[lane] = value);
            }
        }
        let room = &Disjoint::new(results.as_flattened_mut());
        let operands = (room, first.as_flattened(), output.and(Some(second.as_flattened())));
        // SAFETY: the room is this task's own.
        unsafe { run_lines(&mut [line].into_iter(), operands, logarithm) };
        for (lane, row) in (0..LANES).zip(out.chunks_mut(length)) {
            row.iter_mut().zip(&results).for_each(|(value, lanes)| *value = lanes[lane]);
        }
    }
}

fn run_as<T: Real>(op @ &Softmax { logarithm, .. }: &Softmax) {
    let [outer, length, inner] = op.sizes();
    // SAFETY: the result is apart from the operands.
    let (out, x, output) = unsafe {
        let output = op.output.map(|output| output.host().values::<T>());
        (op.out.host().values_mut::<T>(), op.x.host().values::<T>(), output)
    };
    if inner == 1 && length <= SHORT && outer >= LANES / 2 {
        let chunk = (TASK / length).next_multiple_of(LANES) * length;
        return for_chunks(out, chunk, 16 * x.len(), |task, out| {
            let output = output.map(|all| &all[task * chunk..]);
            run_short((out, &x[task * chunk..], output), length, logarithm);
        });
    }
    let (out, strips) = (Disjoint::new(out), inner.div_ceil(LANES));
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
        let mut own = (task * together..lines.min((task + 1) * together)).map(line);
        // SAFETY: each line is in one task, and lines share no cells.
        unsafe { run_lines(&mut own, (&out, x, output), logarithm) }
    });
}

pub fn run(op: &Softmax) {
    with_float!(op.out.dtype(), T => run_as::<T>(op));
}
