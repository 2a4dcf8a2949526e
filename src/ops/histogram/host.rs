//! Histograms on the host.

use parking_lot::Mutex;

use super::{Histogram, expect_finite};
use crate::dtype::with_float;
use crate::error::Result;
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

/// Each step is rounded to the type of `x`, so that an element near an edge falls on the side that
/// Torch7 puts it.
fn count<T: Real>(&Histogram { counts, x, .. }: &Histogram, limits: [f64; 2]) -> Result<()> {
    let (bins, len, [low, high]) = (counts.sizes()[1], x.sizes()[1], limits.map(T::from_f64));
    let (span, scale) = (high - low, T::from_f64(bins as f64));
    counts.fill(0.0)?;
    let counts = Mutex::new(counts);
    // Each task has bins of its own, which must repay their sum.
    let work = if counts.lock().count() < x.count() / 16 { 10 * x.count() } else { 0 };
    pool::try_ranges(x.count(), work, |mut range| {
        let (mut source, mut block) = (Cursor::at(x.host(), range.start), [T::ZERO; BLOCK]);
        // The first is for elements outside the limits.
        let mut tallies = vector(0i64, 1 + bins)?;
        while !range.is_empty() {
            let row = range.start / len;
            let end = range.end.min((row + 1) * len);
            for len in blocks(end - range.start, BLOCK) {
                source.read(&mut block[..len]);
                vectorised!(for value in &mut block[..len] {
                    let fraction =
                        if span > T::ZERO { (*value - low) / span } else { T::from_f64(0.5) };
                    *value =
                        if (low <= *value) & (*value <= high) { fraction * scale } else { -T::ONE };
                });
                for place in &block[..len] {
                    tallies[(place.cast::<i64>().wrapping_add(1) as usize).min(bins)] += 1;
                }
            }
            for (cell, tally) in
                counts.lock().elements::<i64>()[row * bins..].iter().zip(&mut tallies[1..])
            {
                cell.set(cell.get() + std::mem::take(tally));
            }
            range.start = end;
        }
        Ok(())
    })
}
