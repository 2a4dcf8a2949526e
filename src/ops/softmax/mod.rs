//! Softmax and its logarithm along one dimension, and their gradients.

mod device;
mod steps;

use super::Primitive;
use crate::device::Device;
use crate::error::Result;
use crate::view::View;

/// All have equal sizes.
#[derive(Clone, Copy)]
pub struct Softmax<'a> {
    pub out: &'a View,
    /// The input; or, for the gradient, the output's gradient.
    pub x: &'a View,
    /// The output of the forward pass, for the gradient.
    pub output: Option<&'a View>,
    pub dim: usize,
    pub logarithm: bool,
}

impl<'a> Primitive<'a> for Softmax<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.out, self.x].into_iter().chain(self.output)
    }

    fn check(&self) -> Result<()> {
        self.x.expect_floats()
    }

    fn on_host(self) -> Result<()> {
        steps::run(&self)
    }

    fn on_device(self, device: &Device) -> Result<()> {
        device::run(&self, device)
    }
}
