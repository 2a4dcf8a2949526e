//! Reductions: of everything to a number, or of some dimensions. A result that fits its type is
//! right, however large or small the sums on the way.

mod device;
mod host;
mod plan;
pub mod rows;

use super::{Primitive, Scale};
use crate::device::Device;
use crate::error::Result;
use crate::expr::{Reduction, reductions};
use crate::view::View;

/// The operands have equal sizes. A reduction of one operand ignores the second.
#[derive(Clone, Copy)]
pub struct Total<'a> {
    pub reduction: &'static Reduction,
    pub inputs: [&'a View; 2],
    /// For the terms that use one.
    pub power: f64,
}

impl<'a> Total<'a> {
    pub fn of(reduction: &'static Reduction, x: &'a View) -> Self {
        Self::of_pair(reduction, [x; 2])
    }

    pub fn of_pair(reduction: &'static Reduction, inputs: [&'a View; 2]) -> Self {
        Self { reduction, inputs, power: 0.0 }
    }
}

impl<'a> Primitive<'a> for Total<'a> {
    type Output = f64;

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        self.inputs.into_iter()
    }

    fn check(&self) -> Result<()> {
        if self.reduction.integer.is_none() { self.inputs[0].expect_floats() } else { Ok(()) }
    }

    fn on_host(self) -> Result<f64> {
        host::total(&self)
    }

    fn on_device(self, device: &Device) -> Result<f64> {
        device::total(&self, device)
    }
}

/// Reduces the dimensions in which `out` has size 1. Each total is divided, then rooted, and then
/// scaled, with `out` as the addend. With a beta, `out` must be apart from the operands.
#[derive(Clone, Copy)]
pub struct Reduce<'a> {
    pub reduction: &'static Reduction,
    pub out: &'a View,
    pub inputs: [&'a View; 2],
    pub power: f64,
    pub divisor: f64,
    pub root: bool,
    pub scale: Scale,
}

impl<'a> Reduce<'a> {
    pub fn of(reduction: &'static Reduction, out: &'a View, inputs: [&'a View; 2]) -> Self {
        Self { reduction, out, inputs, power: 0.0, divisor: 1.0, root: false, scale: Scale::ONE }
    }

    fn terms(&self) -> Total<'a> {
        Total { reduction: self.reduction, inputs: self.inputs, power: self.power }
    }

    fn apart(self, run: impl FnOnce(&Reduce) -> Result<()>) -> Result<()> {
        self.out.write_apart(&self.inputs, |out| run(&Reduce { out, ..self }))
    }
}

impl<'a> Primitive<'a> for Reduce<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.out].into_iter().chain(self.inputs)
    }

    fn check(&self) -> Result<()> {
        self.terms().check()
    }

    fn on_host(self) -> Result<()> {
        self.apart(host::reduce)
    }

    fn on_device(self, device: &Device) -> Result<()> {
        self.apart(|reduce| device::reduce(reduce, device))
    }
}

/// A temporary of `sizes`, in which the reduced dimensions have size 1.
pub fn reduced(reduction: &'static Reduction, sizes: &[usize], inputs: [&View; 2]) -> Result<View> {
    let out = View::temporary(&inputs[0].place(), sizes)?;
    Reduce::of(reduction, &out, inputs).run()?;
    Ok(out)
}

/// The minima or maxima over one dimension, in which `sizes` is 1, and the first position of each.
/// NaN beats every number.
pub fn extremes(reduction: &'static Reduction, sizes: &[usize], x: &View) -> Result<[View; 2]> {
    let length = x.count() / sizes.iter().product::<usize>();
    if x.sizes().last() == Some(&length) && sizes.last() == Some(&1) && rows::suits(x, length) {
        let best = View::temporary(&x.place(), sizes)?;
        return rows::extremes(rows::Order::Of(reduction.combine), &best, x).map(|at| [best, at]);
    }
    let best = reduced(reduction, sizes, [x; 2])?;
    let positions = View::temporary(&x.place().for_positions(), sizes)?;
    Reduce::of(&reductions::FIRST_MATCH, &positions, [x, &best.expand(x.sizes())?]).run()?;
    Ok([best, positions])
}
