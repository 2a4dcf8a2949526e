//! Softmax as a few reductions and element-wise steps, on either side.

use super::Softmax;
use crate::error::Result;
use crate::expr::Input::Tensor as Operand;
use crate::expr::arithmetic::{DIV, MUL, SUB, SUB_SCALED};
use crate::expr::math::{EXP, LOG};
use crate::expr::reductions::{DOT, MAX, SUM};
use crate::ops::map::{apply, compute};
use crate::ops::reduce::reduced;

pub fn run(&Softmax { out, x, output, dim, logarithm }: &Softmax) -> Result<()> {
    let (x, sizes) = (&x.widened()?, &x.layout.sizes_with(dim, 1));
    if let Some(output) = output {
        let output = &output.widened()?;
        let totals =
            reduced(if logarithm { &SUM } else { &DOT }, sizes, [x, output])?.expand(x.sizes())?;
        if logarithm {
            let probabilities = compute(&EXP, &[Operand(output)])?;
            return apply(
                &SUB_SCALED,
                out,
                &[Operand(x), Operand(&probabilities), Operand(&totals)],
            );
        }
        let centred = compute(&SUB, &[Operand(x), Operand(&totals)])?;
        return apply(&MUL, out, &[Operand(output), Operand(&centred)]);
    }
    let peaks = reduced(&MAX, sizes, [x; 2])?.expand(x.sizes())?;
    let shifted = compute(&SUB, &[Operand(x), Operand(&peaks)])?;
    let powers = compute(&EXP, &[Operand(&shifted)])?;
    let totals = reduced(&SUM, sizes, [&powers; 2])?;
    if logarithm {
        let logs = compute(&LOG, &[Operand(&totals)])?.expand(x.sizes())?;
        return apply(&SUB, out, &[Operand(&shifted), Operand(&logs)]);
    }
    apply(&DIV, out, &[Operand(&powers), Operand(&totals.expand(x.sizes())?)])
}
