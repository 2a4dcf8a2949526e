//! The primitives that every tensor operation and layer is built from. Each has a folder: its
//! operands and their checks in `mod.rs`, and its two sides in `host.rs` and `device.rs`. Its
//! kernels are in the folder of the same name under `kernels/`.
//!
//! A primitive's results are views of the right sizes. Its operands are never empty, unless it says
//! otherwise.

pub mod alias;
pub mod batch_norm;
mod chain;
pub mod class_nll;
mod contract;
pub mod convolution;
mod copy;
pub mod correlate;
pub mod histogram;
pub mod index;
pub mod lstm;
pub mod map;
pub mod masked;
pub mod matmul;
pub mod mode;
pub mod multinomial;
pub mod random;
pub mod reduce;
pub mod resample;
pub mod scan;
pub mod sequence;
pub mod softmax;
pub mod sort;
pub mod user;

use crate::device::Device;
use crate::error::Result;
use crate::view::View;

pub trait Primitive<'a>: Sized {
    type Output;

    /// The operands, which must all be on the side of the first.
    fn operands(&self) -> impl Iterator<Item = &'a View>;

    /// Refuses bad operands before anything is written.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn on_host(self) -> Result<Self::Output>;

    /// Records the work on the device's tape.
    fn on_device(self, device: &Device) -> Result<Self::Output>;

    /// The dispatcher.
    #[inline]
    fn run(self) -> Result<Self::Output> {
        let mut operands = self.operands();
        let first = operands.next().expect("a primitive has an operand");
        if let Some(stray) = operands.find(|operand| !operand.is_beside(first)) {
            return Err(stray.place().mismatch(&first.place()));
        }
        drop(operands);
        self.check()?;
        match first.device() {
            None => self.on_host(),
            Some(device) => self.on_device(device),
        }
    }
}

/// `alpha * result + beta * addend`. A `beta` of zero leaves the addend unread.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scale {
    pub alpha: f64,
    pub beta: f64,
}

impl Scale {
    pub const ONE: Self = Self { alpha: 1.0, beta: 0.0 };
}

const SHARED_CELLS: &str = "cannot write this in parallel to a view whose elements share memory \
                            (from expand or unfold); clone it first";
