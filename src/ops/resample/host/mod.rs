//! Resampling on the host.

mod whole;
mod windows;

use std::hint::select_unpredictable as select;

use smallvec::SmallVec;

use super::{Mode, Resampling};
use crate::dtype::with_float;
use crate::error::Result;
use crate::host::lines::LANES;
use crate::host::{Disjoint, for_chunks};
use crate::simd::Real;
use crate::view::View;
use windows::gather;

/// Elements that repay a task.
const TASK: usize = 1 << 12;

fn lowest<T: Real>() -> T {
    T::from_f64(if size_of::<T>() == 4 { f32::MIN.into() } else { f64::MIN })
}

/// Where fractional pooling starts its windows along one dimension, with Torch7's rounding.
fn starts<T: Real>(op: &Resampling, dim: usize, sample: T) -> SmallVec<[usize; 64]> {
    let [results, places] = op.sizes.map(|plane| plane[dim]);
    let (pace, last) = (T::from_f64(op.pace(dim)), places - op.windows[dim].size);
    let place = |step: usize| ((T::from_f64(step as f64) + sample) * pace).to_f64() as usize;
    let early = (0..results - 1).map(|step| place(step).saturating_sub(place(0)).min(last));
    early.chain([last]).collect()
}

fn shifted<T: Real>(
    op: &Resampling,
    samples: &[T],
    (out, indices, source): (&mut [T], Disjoint<i64>, &[T]),
) {
    let ([results, places], [_, height, width]) = (op.plane_sizes(), op.sizes[1]);
    let ([deep, high, wide], dims) =
        (op.windows.map(|window| window.size), samples.len() * results / out.len());
    let line = |i: usize| (i / high * height + i % high) * width;
    let window: Vec<usize> = (0..deep * high * wide).map(|i| line(i / wide) + i % wide).collect();
    for_chunks(out, results, 10 * out.len() * window.len(), |plane, out| {
        let (samples, source) =
            (&samples[plane * dims..][..dims], &source[plane * places..][..places]);
        let sample = |dim: usize| samples.get(2 - dim).copied().unwrap_or_default();
        let [z, y, x] = [0, 1, 2].map(|dim| starts(op, dim, sample(dim)));
        // SAFETY: these are the cells of this task's plane.
        let indices = unsafe { indices.part(plane * results..(plane + 1) * results) };
        let lines = z.iter().flat_map(|z| y.iter().map(move |y| (z * height + y) * width));
        for ((out, indices), line) in
            out.chunks_mut(x.len()).zip(indices.chunks_mut(x.len())).zip(lines)
        {
            for ((out, index), x) in out.iter_mut().zip(indices).zip(&x) {
                (*out, *index) = window.iter().fold((lowest(), 0), |(peak, index), tap| {
                    let place = line + x + tap;
                    let is_better = source[place] > peak;
                    let index = select(is_better, place as i64 + 1, index);
                    (if is_better { source[place] } else { peak }, index)
                });
            }
        }
    });
}

/// Adds each gradient to the place that its index names.
fn route<T: Real>(op: &Resampling, out: &mut [T], indices: &[i64], gradients: &[T]) {
    let [places, results] = op.plane_sizes();
    for_chunks(out, places, out.len() + 5 * gradients.len(), |plane, out| {
        out.fill(T::ZERO);
        let cells = plane * results..(plane + 1) * results;
        for (&index, &gradient) in indices[cells.clone()].iter().zip(&gradients[cells]) {
            if let Some(sum) = out.get_mut((index as usize).wrapping_sub(1)) {
                *sum += gradient;
            }
        }
    });
}

fn run_as<T: Real>(op: &Resampling, out: &View, mode: Mode) -> Result<()> {
    // SAFETY: the results and the indices are apart from each other, and from what is read.
    let (out, source, indices, samples) = unsafe {
        let (out, source) = (out.host().values_mut::<T>(), op.source.host().values::<T>());
        match mode {
            Mode::Blend => (out, source, None, None),
            Mode::Largest(indices) => {
                let samples = op.samples.as_ref().map(|samples| samples.host().values::<T>());
                (out, source, Some(Disjoint::new(indices.host().values_mut::<i64>())), samples)
            }
            Mode::Route(indices) => {
                route(op, out, indices.host().values(), source);
                return Ok(());
            }
        }
    };
    let is_reduced = op.plane_sizes()[0] == 1;
    match (samples, op.global_weight()?, indices) {
        (Some(samples), _, Some(indices)) => shifted(op, samples, (out, indices, source)),
        (_, Some(_), Some(indices)) if is_reduced => whole::largest(out, indices, source),
        (_, Some(weight), None) if is_reduced => whole::sum(out, source, weight),
        (_, Some(weight), None) => whole::spread(out, source, weight),
        (.., indices) if op.sizes[0][2] <= 2 => {
            gather::<T, 1>(op, &op.taps()?, (out, indices, source))
        }
        (.., indices) => gather::<T, LANES>(op, &op.taps()?, (out, indices, source)),
    }
    Ok(())
}

pub fn run(op: &Resampling, out: &View, mode: Mode) -> Result<()> {
    with_float!(out.dtype(), T => run_as::<T>(op, out, mode))
}
