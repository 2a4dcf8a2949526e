//! The negative log-likelihood of a batch, and its gradient.

mod device;
mod host;

use super::Primitive;
use super::index::Indices;
use crate::device::Device;
use crate::error::{Result, bail, ensure};
use crate::view::View;

pub struct ClassNll {
    /// Batch x classes.
    pub input: View,
    targets: Indices,
    weights: Option<View>,
    averaged: bool,
    ignored: i64,
}

impl ClassNll {
    pub fn new(
        input: View,
        targets: &View,
        weights: Option<View>,
        averaged: bool,
        ignored: i64,
    ) -> Result<Self> {
        input.expect_floats()?;
        let &[rows, classes] = input.sizes() else {
            bail!("the input must be batch x classes, not {}", input.layout.shape())
        };
        ensure!(
            targets.rank() == 1,
            "the targets must be a vector, not {}",
            targets.layout.shape()
        );
        targets.layout.expect_sizes("the target", &[rows])?;
        let weights = weights.map(|weights| weights.reshaped(&[classes])?.widened()).transpose()?;
        let targets = Indices::prepare(targets, &input, classes, Some(ignored as f64))?;
        Ok(Self { input, targets, weights, averaged, ignored })
    }
}

/// Both results have one element.
pub struct Loss<'a> {
    pub criterion: &'a ClassNll,
    pub loss: &'a View,
    pub total_weight: &'a View,
}

impl<'a> Primitive<'a> for Loss<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [&self.criterion.input, self.loss, self.total_weight].into_iter()
    }

    fn on_host(self) -> Result<()> {
        host::loss(&self)
    }

    fn on_device(self, device: &Device) -> Result<()> {
        device::loss(&self, device)
    }
}

/// `out` has the sizes of the input.
#[derive(Clone, Copy)]
pub struct Gradient<'a> {
    pub criterion: &'a ClassNll,
    pub out: &'a View,
    pub total_weight: &'a View,
}

impl Gradient<'_> {
    fn apart(self, run: impl FnOnce(&Gradient) -> Result<()>) -> Result<()> {
        let inputs = [&self.criterion.targets.view, self.total_weight];
        self.out.write_apart(&inputs, |out| {
            out.write_widened(false, |out| run(&Gradient { out, ..self }))
        })
    }
}

impl<'a> Primitive<'a> for Gradient<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [&self.criterion.input, self.out, self.total_weight].into_iter()
    }

    fn check(&self) -> Result<()> {
        ensure!(
            self.total_weight.count() == 1,
            "the total weight is missing; run the forward pass first"
        );
        Ok(())
    }

    fn on_host(self) -> Result<()> {
        self.apart(host::gradient)
    }

    fn on_device(self, device: &Device) -> Result<()> {
        self.apart(|gradient| device::gradient(gradient, device))
    }
}
