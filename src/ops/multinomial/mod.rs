//! Drawing categories by weight. The host follows Torch7's stream draw by draw. A device makes its
//! own noise, keyed from that stream.

mod device;
mod host;

use super::Primitive;
use crate::device::Device;
use crate::error::{Result, ensure};
use crate::host::Generator;
use crate::view::View;

/// What a kernel reports.
pub(super) const BAD_WEIGHTS: &str = "was given weights that are negative, not finite, or all zero";

/// Returns their sum.
pub(super) fn expect_weights(weights: &[f64]) -> Result<f64> {
    let total: f64 = weights.iter().sum();
    ensure!(
        total.is_finite() && weights.iter().all(|&weight| weight >= 0.0),
        "the weights must be finite and not negative"
    );
    ensure!(total > 0.0, "the weights must not all be zero");
    Ok(total)
}

/// Draws `count` categories for each row of the matrix `weights`.
pub struct Multinomial<'a> {
    pub weights: &'a View,
    pub count: usize,
    pub replace: bool,
    pub generator: &'a mut Generator,
}

impl<'a> Primitive<'a> for Multinomial<'a> {
    /// A row of positions for each row of weights.
    type Output = View;

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.weights].into_iter()
    }

    fn check(&self) -> Result<()> {
        let (count, categories) = (self.count, self.weights.sizes()[1]);
        self.weights.expect_floats()?;
        ensure!(count > 0, "the number of samples must be positive");
        ensure!(
            self.replace || count <= categories,
            "cannot draw {count} of {categories} categories without replacement"
        );
        Ok(())
    }

    fn on_host(self) -> Result<View> {
        host::run(self)
    }

    fn on_device(self, device: &Device) -> Result<View> {
        device::run(self, device)
    }
}
