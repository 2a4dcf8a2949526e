//! Sums of contiguous floats as stages, so that they can share a pass over memory with the
//! element-wise operations before them.

use super::{Kind, link};
use crate::device::Device;
use crate::device::kernel::{Scalar, macros, record};
use crate::device::tape::{Access, Cut, Link, Mode, PIECE};
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::reductions::{self, Growth};
use crate::expr::{Combine, Reduction};
use crate::view::View;

record! {
    #[derive(Default)]
    TotalStage { count: usize, code: usize, degree: usize, divisor: Scalar }
}

/// In a smaller sum, squares that are too small for floats could matter.
const LEAST_SQUARES: f64 = 1e-20;

/// The reductions that the kernel has, with their codes.
fn sums() -> impl Iterator<Item = (usize, &'static Reduction)> {
    let is_sum = |row: &&Reduction| row.combine == Combine::Sum && row.growth != Growth::Bounded;
    reductions::ALL.iter().copied().filter(is_sum).enumerate()
}

pub(super) fn defines() -> String {
    let terms = sums().map(|(code, row)| format!(" TERM({code}, ({}))", row.source));
    macros([("TERMS", terms.collect::<String>())]) + &macros([("PIECE", PIECE)])
}

/// The terms of a reduction that a stage can sum.
pub struct Terms<'a> {
    inputs: [&'a View; 2],
    growth: Growth,
    stage: TotalStage,
}

impl<'a> Terms<'a> {
    pub fn of(reduction: &Reduction, [a, b]: [&'a View; 2], device: &Device) -> Option<Self> {
        let (inputs, lane) = ([a, if reduction.is_binary { b } else { a }], a.dtype().lane());
        let is_packed = |input: &&View| input.dtype() == lane && input.layout.is_contiguous();
        let is_served = super::serves(device, lane) && !lane.is_integer();
        let (code, _) = sums().find(|&(_, row)| row == reduction)?;
        let degree = if reduction.growth == Growth::Linear { 1 } else { 2 };
        let stage = TotalStage { count: a.count(), code, degree, divisor: Scalar(1.0) };
        (is_served && inputs.iter().all(is_packed)).then_some(Self {
            inputs,
            growth: reduction.growth,
            stage,
        })
    }

    pub fn pieces(&self) -> usize {
        self.stage.count.div_ceil(PIECE)
    }

    /// Adds the pieces on the host, in a double. None if floats may have lacked the range.
    pub fn total(&self, device: &Device) -> Result<Option<f64>> {
        let pieces = View::temporary(&self.inputs[0].place(), &[self.pieces()])?;
        self.sum(&pieces, 1.0, device)?;
        let sums = device.fetch(pieces.array())?.memory;
        let total: f64 = (0..self.pieces()).map(|piece| sums.get(piece)).sum();
        let is_safe =
            total.is_finite() && (self.growth != Growth::Quadratic || total >= LEAST_SQUARES);
        Ok((is_safe || pieces.dtype() == DType::Double).then_some(total))
    }

    /// Writes the sum of each piece over `divisor`. `out` is contiguous, and of the terms' type.
    pub fn sum(&self, out: &View, divisor: f64, device: &Device) -> Result<()> {
        let [a, b] = self.inputs.map(|input| Access::new(input.array(), Mode::Read));
        let accesses = [Access::new(out.array(), Mode::Write), a, b];
        let link = link(self.pieces(), [1, PIECE, PIECE], 4 * self.stage.count);
        let link = Link { cut: Cut::Pieces(self.pieces()), rows_at_once: 2, ..link };
        let stage = TotalStage { divisor: Scalar(divisor), ..self.stage };
        super::record_stage(device, (Kind::Total, "sum"), link, accesses, &stage)
    }
}
