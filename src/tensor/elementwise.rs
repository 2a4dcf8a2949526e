//! Element-wise operations into a result that they resize.

use super::Tensor;
use crate::error::Result;
use crate::expr::arithmetic::{self, COPY};
use crate::expr::{Input, Op, math};
use crate::ops::map::{Operand, apply, compute};
use crate::view::View;

/// Resizes `result` like the first tensor operand. It may be of any type and side.
#[inline]
pub fn map(op: &'static Op, result: &Tensor, operands: &[Operand]) -> Result<()> {
    let mut views = operands.iter().filter_map(Input::tensor);
    let Some(first) = views.next() else { return apply(op, &result.view()?, operands) };
    views.try_for_each(|view| first.layout.expect_count_of(&view.layout))?;
    let out = result.resized(first.sizes())?;
    if out.is_beside(first) {
        apply(op, &out, operands)
    } else {
        out.copy_from(&compute(op, operands)?)
    }
}

/// Common exponents get exact, cheap operations, as in Torch7.
pub fn power(result: &Tensor, base: &View, exponent: f64) -> Result<()> {
    let x = Input::Tensor(base);
    match exponent {
        1.0 => map(&COPY, result, &[x]),
        2.0 => map(&arithmetic::MUL, result, &[x, x]),
        3.0 => map(&arithmetic::CUBE, result, &[x]),
        0.5 => map(&arithmetic::SQRT, result, &[x]),
        -0.5 => map(&arithmetic::RSQRT, result, &[x]),
        -1.0 => map(&arithmetic::INVERSE, result, &[x]),
        -2.0 => map(&arithmetic::INVERSE_SQUARE, result, &[x]),
        _ => map(&math::POW, result, &[x, Input::Number(exponent)]),
    }
}
