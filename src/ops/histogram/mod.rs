//! Counts each row of a matrix into equal bins.

mod device;
mod host;

use super::Primitive;
use crate::device::Device;
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::view::View;

pub struct Histogram<'a> {
    /// Contiguous positions, with a row for each row of `x`.
    pub counts: &'a View,
    pub x: &'a View,
    /// None stands for the least and the greatest element.
    pub limits: Option<[f64; 2]>,
}

fn expect_finite([low, high]: [f64; 2], dtype: DType) -> Result<()> {
    let is_infinite = |value: f64| dtype.lane().rounded::<f64>(value).is_infinite();
    ensure!(
        ![low, high, high - low].into_iter().any(is_infinite),
        "the range from {low:e} to {high:e} is too wide for bins"
    );
    Ok(())
}

impl<'a> Primitive<'a> for Histogram<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.x, self.counts].into_iter()
    }

    fn check(&self) -> Result<()> {
        let Some(limits) = self.limits else { return Ok(()) };
        ensure!(!limits.iter().any(|limit| limit.is_nan()), "the limits must be numbers, not NaN");
        expect_finite(limits, self.x.dtype())
    }

    fn on_host(self) -> Result<()> {
        host::run(&self)
    }

    fn on_device(self, device: &Device) -> Result<()> {
        device::run(&self, device)
    }
}
