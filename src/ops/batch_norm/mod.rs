//! Batch normalisation.

mod device;
mod host;
mod plan;

use super::Primitive;
use crate::device::Device;
use crate::error::{Result, ensure};
use crate::view::View;

/// Each vector has an element for each plane.
#[derive(Clone, Copy)]
pub struct BatchNorm<'a> {
    /// Batch x planes x anything.
    pub input: &'a View,
    pub weight: Option<&'a View>,
    /// The mean and the variance.
    pub running: [&'a View; 2],
    /// The last batch's mean, and the inverse of its deviation. Only training uses them.
    pub saved: [&'a View; 2],
    pub training: bool,
    pub epsilon: f64,
    /// Of the input's sizes: the output, or the input's gradient if that is wanted.
    pub out: Option<&'a View>,
    /// The output's gradient, which makes this a backward pass.
    pub gradient: Option<&'a View>,
    /// Backwards, the gradient that is added to.
    pub weight_sums: Option<&'a View>,
    /// Backwards, the bias's gradient, which is added to.
    pub bias: Option<&'a View>,
    /// The momentum; backwards, the scale of the two gradients.
    pub rate: f64,
}

impl<'a> BatchNorm<'a> {
    /// The batch, the planes, and the elements of a plane.
    fn sizes(&self) -> [usize; 3] {
        let sizes = self.input.sizes();
        [sizes[0], sizes[1], sizes[2..].iter().product()]
    }

    fn vectors(&self) -> impl Iterator<Item = &'a View> {
        let saved = self.saved.into_iter().filter(|_| self.training);
        let optional = [self.weight, self.weight_sums, self.bias].into_iter().flatten();
        self.running.into_iter().chain(saved).chain(optional)
    }

    /// Calls `run` with a packed input, gradient and output.
    fn packed(self, run: impl FnOnce(&BatchNorm) -> Result<()>) -> Result<()> {
        let (input, gradient) =
            (&self.input.packed()?, self.gradient.map(View::packed).transpose()?);
        let layer = BatchNorm { input, gradient: gradient.as_ref(), ..self };
        let Some(out) = self.out else { return run(&layer) };
        out.write_packed(&[input, layer.gradient.unwrap_or(input)], |out| {
            run(&BatchNorm { out: Some(out), ..layer })
        })
    }
}

impl<'a> Primitive<'a> for BatchNorm<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.input].into_iter().chain(self.out).chain(self.gradient).chain(self.vectors())
    }

    fn check(&self) -> Result<()> {
        self.input.expect_floats()?;
        let shape = || self.input.layout.shape();
        ensure!(
            self.input.rank() >= 2,
            "the input must be batch x planes, or more, not {}",
            shape()
        );
        let planes = self.sizes()[1];
        for vector in self.vectors() {
            ensure!(
                vector.sizes() == [planes] && !vector.layout.repeats_cells(),
                "an input of {} needs a vector of {planes} for its planes, not {}",
                shape(),
                vector.layout.shape()
            );
        }
        let Some(gradient) = self.gradient else { return Ok(()) };
        gradient.layout.expect_sizes("the output's gradient", self.input.sizes())
    }

    fn on_host(self) -> Result<()> {
        self.packed(host::run)
    }

    fn on_device(self, device: &Device) -> Result<()> {
        self.packed(|layer| device::run(layer, device))
    }
}
