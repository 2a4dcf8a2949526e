//! The least of the most frequent elements along the last dimension. No NaN equals another.

mod device;
mod host;

use super::Primitive;
use crate::device::Device;
use crate::error::Result;
use crate::view::View;

pub struct Mode<'a>(pub &'a View);

impl<'a> Primitive<'a> for Mode<'a> {
    /// The values, in a type that holds them, and the last position of each.
    type Output = [View; 2];

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.0].into_iter()
    }

    fn on_host(self) -> Result<[View; 2]> {
        host::run(self.0)
    }

    fn on_device(self, device: &Device) -> Result<[View; 2]> {
        device::run(self.0, device)
    }
}
