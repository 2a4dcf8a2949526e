//! Histograms, and drawing categories by weight.

use super::{Resolve, Tensor, View};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::host::{self, Generator, Host};

/// Draws `count` categories for each row of weights.
pub fn multinomial(
    result: &Tensor,
    weights: &View,
    count: usize,
    replace: bool,
    generator: &mut Generator,
) -> Result<()> {
    ensure!(
        matches!(weights.rank(), 1 | 2),
        "expected a vector or matrix of weights, got {}",
        weights.layout.shape()
    );
    let (last, mut samples) = (weights.rank() - 1, Vec::new());
    let categories = weights.sizes()[last];
    ensure!(count > 0, "the number of samples must be positive");
    ensure!(
        replace || count <= categories,
        "cannot draw {count} of {categories} categories without replacement"
    );
    for row in host::read_all::<f64>(Host.array(weights)?)?.chunks_mut(categories) {
        ensure!(
            row.iter().all(|weight| weight.is_finite() && *weight >= 0.0),
            "the weights must be finite and not negative"
        );
        for _ in 0..count {
            let total: f64 = row.iter().sum();
            ensure!(total > 0.0, "too few categories have a positive weight");
            let (target, mut reached) = (generator.unit() * total, 0.0);
            let category = row.iter().position(|&weight| {
                reached += weight;
                weight > 0.0 && reached >= target
            });
            let category = category.expect("the running sum reaches the total");
            samples.push((category + 1) as f64);
            if !replace {
                row[category] = 0.0;
            }
        }
    }
    result.assign(
        &View::of_numbers(DType::Long, samples.into_iter())?
            .reshaped(&weights.layout.sizes_with(last, count))?,
    )
}
