//! Histograms on the host.

use parking_lot::Mutex;

use super::{Histogram, expect_finite};
use crate::dtype::with_float;
use crate::error::{Result, ensure};
use crate::expr::reductions;
use crate::host::{BLOCK, Cursor, blocks, pool, vector};
use crate::ops::Primitive;
use crate::ops::reduce::Total;
use crate::simd::{Real, vectorised};

pub fn run(histogram @ &Histogram { x, limits, .. }: &Histogram) -> Result<()> {
    let extreme = |reduction| Total::of(reduction, x).run();
    let [low, high] = match limits {
        Some(limits) => limits,
        None => [extreme(&reductions::MIN)?, extreme(&reductions::MAX)?],
    };
    expect_finite([low, high], x.dtype())?;
    let margin = f64::from(low == high);
    with_float!(x.dtype().lane(), T => count::<T>(histogram, [low - margin, high + margin]))
}

fn count<T: Real>(&Histogram { counts, x, .. }: &Histogram, limits: [f64; 2]) -> Result<()> {
    let (bins, len, [low, high]) = (counts.sizes()[1], x.sizes()[1], limits.map(T::from_f64));
    ensure!(bins < 1 << 30, "{bins} bins are too many");
    counts.fill(0.0)?;
    let counts = Mutex::new(counts);
    // Each task has bins of its own, which must repay their sum.
    let work = if counts.lock().count() < x.count() / 16 { 10 * x.count() } else { 0 };
    pool::try_ranges(x.count(), work, |mut range| {
        let (mut source, mut block) = (Cursor::at(x.host(), range.start), [T::ZERO; BLOCK]);
        let mut places = [0; BLOCK];
        let mut tallies = vector(0i64, 1 + bins)?;
        while !range.is_empty() {
            let row = range.start / len;
            let end = range.end.min((row + 1) * len);
            for len in blocks(end - range.start, BLOCK) {
                source.read(&mut block[..len]);
                vectorised!(place(&mut places, &block[..len], [low, high], bins));
                places[..len].iter().for_each(|&place| tallies[place as usize] += 1);
            }
            for (cell, tally) in
                counts.lock().elements::<i64>()[row * bins..].iter().zip(&mut tallies[..bins])
            {
                cell.set(cell.get() + std::mem::take(tally));
            }
            range.start = end;
        }
        Ok(())
    })
}

/// The bin of each value, or `bins` if it is outside the limits. Each step is rounded to the values'
/// type, so that one near an edge falls on the side that Torch7 puts it.
#[inline(always)]
fn place<T: Real>(places: &mut [i32], values: &[T], [low, high]: [T; 2], bins: usize) {
    let (span, scale, bins) = (high - low, T::from_f64(bins as f64), bins as i32);
    for (place, &value) in places.iter_mut().zip(values) {
        let fraction = if span > T::ZERO { (value - low) / span } else { T::from_f64(0.5) };
        let is_inside = (low <= value) & (value <= high);
        let position = if is_inside & (fraction <= T::ONE) { fraction * scale } else { T::ZERO };
        // SAFETY: the position lies from 0 to `scale`, which is at most 2^30.
        let bin: i32 = unsafe { position.to_f64().to_int_unchecked() };
        *place = if is_inside { bin.min(bins - 1) } else { bins };
    }
}
