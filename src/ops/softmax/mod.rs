//! Softmax and its logarithm along one dimension, and their gradients.

mod device;
mod host;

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

impl Softmax<'_> {
    /// The elements before the dimension, along it, and after it.
    fn sizes(&self) -> [usize; 3] {
        let (sizes, dim) = (self.x.sizes(), self.dim);
        [sizes[..dim].iter().product(), sizes[dim], sizes[dim + 1..].iter().product()]
    }

    /// Calls `run` with packed operands, and a result that is apart from them.
    fn packed(self, run: impl FnOnce(&Softmax) -> Result<()>) -> Result<()> {
        let (x, output) = (&self.x.packed()?, self.output.map(View::packed).transpose()?);
        let output = output.as_ref();
        self.out
            .write_packed(&[x, output.unwrap_or(x)], |out| run(&Softmax { out, x, output, ..self }))
    }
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
        self.packed(|op| {
            host::run(op);
            Ok(())
        })
    }

    fn on_device(self, device: &Device) -> Result<()> {
        self.packed(|op| device::run(op, device))
    }
}
