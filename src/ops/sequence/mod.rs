//! Fills a view with `start`, `start + step`, and so on.

mod device;

use super::Primitive;
use crate::device::Device;
use crate::error::Result;
use crate::host;
use crate::view::View;

pub struct Sequence<'a> {
    pub out: &'a View,
    pub start: f64,
    pub step: f64,
}

impl<'a> Primitive<'a> for Sequence<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.out].into_iter()
    }

    fn on_host(self) -> Result<()> {
        let mut steps = -1.0;
        host::fill_with(self.out.host(), || {
            steps += 1.0;
            self.start + steps * self.step
        });
        Ok(())
    }

    fn on_device(self, device: &Device) -> Result<()> {
        device::run(&self, device)
    }
}
