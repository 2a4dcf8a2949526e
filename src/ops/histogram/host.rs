//! Histograms on the host.

use super::{Histogram, expect_finite};
use crate::dtype::{Element, with_lane};
use crate::error::Result;
use crate::expr::reductions;
use crate::host::{BLOCK, Cursor, blocks, vector};
use crate::ops::Primitive;
use crate::ops::reduce::Total;

/// Each step is rounded to the type of `x`, so that an element near an edge falls on the side that
/// Torch7 puts it.
pub fn run(&Histogram { counts, x, limits }: &Histogram) -> Result<()> {
    let extreme = |reduction| Total::of(reduction, x).run();
    let [low, high] = match limits {
        Some(limits) => limits,
        None => [extreme(&reductions::MIN)?, extreme(&reductions::MAX)?],
    };
    expect_finite([low, high], x.dtype())?;
    let (mut target, mut source) = (Cursor::new(counts.host()), Cursor::new(x.host()));
    let (bins, mut block) = (counts.layout.sizes()[1], [0.0; BLOCK]);
    let mut tallies = vector(0i64, bins)?;
    with_lane!(x.dtype(), T => {
        let round = |value: f64| T::from_f64(value).to_f64();
        let margin = f64::from(low == high);
        let (low, high) = (round(low - margin), round(high + margin));
        let (span, scale) = (round(high - low), round(bins as f64));
        for _ in 0..x.layout.sizes()[0] {
            tallies.fill(0);
            for len in blocks(x.layout.sizes()[1], BLOCK) {
                source.read(&mut block[..len]);
                for &value in block[..len].iter().filter(|value| (low..=high).contains(value)) {
                    let fraction = if span > 0.0 { round(round(value - low) / span) } else { 0.5 };
                    tallies[(round(fraction * scale) as usize).min(bins - 1)] += 1;
                }
            }
            target.write(&mut tallies);
        }
    });
    Ok(())
}
