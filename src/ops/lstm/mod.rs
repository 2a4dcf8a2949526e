//! All steps of an LSTM layer in one launch, for floats on a CPU device. Elsewhere the layer goes
//! step by step, in tensor operations.

mod device;

use super::Primitive;
use crate::device::Device;
use crate::error::{Result, bail, ensure};
use crate::view::View;
pub use device::panel_width;

const UNSUITED: &str = "this LSTM must go step by step";

pub struct Lstm<'a> {
    /// The buffers of the kernel: five for a forward pass, or all nine.
    pub buffers: &'a [View],
    pub output_last: bool,
    pub reversed: bool,
}

impl<'a> Primitive<'a> for Lstm<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        self.buffers.iter()
    }

    fn check(&self) -> Result<()> {
        ensure!(matches!(self.buffers.len(), 5 | 9), "an LSTM pass has 5 or 9 operands");
        Ok(())
    }

    fn on_host(self) -> Result<()> {
        bail!("{UNSUITED}")
    }

    fn on_device(self, device: &Device) -> Result<()> {
        device::run(&self, device)
    }
}
