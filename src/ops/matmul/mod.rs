//! Matrix products: `out = alpha * a * b + beta * addend`.

mod device;
pub(super) mod host;
mod launch;
mod panels;
mod search;

use super::map::apply;
use super::{Primitive, Scale};
use crate::device::Device;
use crate::error::Result;
use crate::expr::Input::{Number, Tensor as Operand};
use crate::expr::arithmetic;
use crate::layout::Relation;
use crate::view::View;
pub use search::winners;

/// All are batch x rows x columns, of sizes that fit. The addend may be `out`, which is otherwise
/// apart from the rest, and repeats no cell.
#[derive(Clone, Copy)]
struct Matmul<'a> {
    out: &'a View,
    addend: &'a View,
    factors: [&'a View; 2],
    scale: Scale,
}

impl Matmul<'_> {
    fn adds_in_place(&self) -> bool {
        self.addend.relation(self.out) == Relation::Identical
    }
}

impl<'a> Primitive<'a> for Matmul<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.out, self.addend].into_iter().chain(self.factors)
    }

    fn on_host(self) -> Result<()> {
        host::run(&self)
    }

    fn on_device(self, device: &Device) -> Result<()> {
        device::run(&self, device)
    }
}

/// All are batch x rows x columns, of sizes that fit. Any of them may share cells.
pub fn multiply(
    out: &View,
    addend: &View,
    factors @ [a, b]: [&View; 2],
    scale: Scale,
) -> Result<()> {
    // As in BLAS, a factor of zero hides NaN.
    match (scale.alpha, scale.beta) {
        (0.0, 0.0) => return out.fill(0.0),
        (0.0, beta) => return apply(&arithmetic::MUL, out, &[Operand(addend), Number(beta)]),
        _ => {}
    }
    let addend_overlaps = scale.beta != 0.0 && addend.relation(out) == Relation::Overlapping;
    out.write_apart(&[a, b, if addend_overlaps { addend } else { a }], |out| {
        Matmul { out, addend, factors, scale }.run()
    })
}
