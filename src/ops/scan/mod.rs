//! Running sums and products along one dimension.

pub(super) mod device;
mod host;

use super::Primitive;
use crate::device::Device;
use crate::error::Result;
use crate::expr::Combine;
use crate::view::View;

pub struct Scan<'a> {
    /// A sum or a product.
    pub combine: Combine,
    pub out: &'a View,
    pub x: &'a View,
    pub dim: usize,
}

impl<'a> Primitive<'a> for Scan<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.out, self.x].into_iter()
    }

    fn on_host(self) -> Result<()> {
        self.out.write_apart(&[self.x], |out| host::run(&Scan { out, ..self }))
    }

    fn on_device(self, device: &Device) -> Result<()> {
        let x = &self.x.packed()?;
        self.out.write_packed(&[x], |out| device::run(&Scan { out, x, ..self }, device, false))
    }
}
