//! Element-wise operations, and what they mean when operands share cells.

use smallvec::SmallVec;

use super::{Resolve, Tensor, View, reduce, with_backend};
use crate::backend::{Backend, Scale};
use crate::error::{Result, bail};
use crate::expr::arithmetic::{self, ADD, ADD_SCALED, ADDCDIV, ADDCMUL, COPY, SUB, SUB_SCALED};
use crate::expr::{Input, MAX_ARITY, Op, Reduction, math};
use crate::layout::{Layout, Relation};

pub type Operand<'a> = Input<&'a View>;

/// Each adds to its first operand something that does not depend on it.
static ACCUMULATING: [&Op; 6] = [&ADD, &SUB, &ADD_SCALED, &SUB_SCALED, &ADDCMUL, &ADDCDIV];

/// Resizes `result` like the first tensor operand. A host result may be of another type than the
/// operands, and takes a device's results too.
pub fn map(op: &'static Op, result: &Tensor, operands: &[Operand]) -> Result<()> {
    let mut views = operands.iter().filter_map(Input::tensor);
    let Some(first) = views.next() else { return apply(op, &result.view()?, operands) };
    views.try_for_each(|view| first.layout.expect_count_of(&view.layout))?;
    if first.stream().is_some() && result.place().stream().is_none() {
        return result.assign(&compute(op, operands)?);
    }
    apply(op, &result.resized(first.sizes())?, operands)
}

/// The results in a temporary like the first tensor operand.
pub fn compute(op: &'static Op, operands: &[Operand]) -> Result<View> {
    let first = operands.iter().find_map(Input::tensor).expect("one operand is a tensor");
    let out = View::temporary(&first.place(), first.sizes())?;
    apply(op, &out, operands)?;
    Ok(out)
}

/// Operands that partly overlap `out` are read before it is written.
pub fn apply(op: &'static Op, out: &View, operands: &[Operand]) -> Result<()> {
    assert_eq!(operands.len(), op.arity, "wrong number of operands for {}", op.name);
    for (i, operand) in operands.iter().enumerate() {
        let Some(view) = operand.tensor() else { continue };
        out.layout.expect_count_of(&view.layout)?;
        if view.relation(out) == Relation::Overlapping {
            let (copy, mut operands) = (view.duplicate()?, operands.to_vec());
            operands[i] = Input::Tensor(&copy);
            return apply(op, out, &operands);
        }
    }
    if out.is_empty() {
        return Ok(());
    }
    if out.stream().is_some() && out.layout.repeats_cells() {
        return apply_to_repeated_cells(op, out, operands);
    }
    with_backend!(out, backend => {
        let mut inputs: SmallVec<[_; MAX_ARITY]> = SmallVec::new();
        for operand in operands {
            inputs.push(match *operand {
                Input::Tensor(view) => Input::Tensor(backend.array(view)?),
                Input::Number(number) => Input::Number(number),
            });
        }
        backend.map(op, backend.array(out)?, &inputs)
    })
}

/// Torch7 visits elements in order, so the last write to a cell wins and additions add up. A
/// device gets the same from a selection or a sum, or refuses.
fn apply_to_repeated_cells(op: &'static Op, out: &View, operands: &[Operand]) -> Result<()> {
    let expanded: Vec<usize> =
        (0..out.rank()).filter(|&dim| out.layout.strides()[dim] == 0).collect();
    let last_along_expanded = |view: &View| {
        let keep_last = |layout: Layout, &dim: &usize| layout.narrow(dim, out.sizes()[dim] - 1, 1);
        view.map_layout(|layout| expanded.iter().fold(layout, keep_last))
    };
    let cells = last_along_expanded(out);
    let is_out = |operand: &Operand| {
        operand.tensor().is_some_and(|view| view.relation(out) == Relation::Identical)
    };
    let reads_out = operands.iter().any(is_out);
    let accumulates =
        ACCUMULATING.contains(&op) && is_out(&operands[0]) && !operands[1..].iter().any(is_out);

    if cells.layout.repeats_cells() {
        if let Some(covered) = out.layout.covered_cells()
            && operands.iter().all(|operand| operand.tensor().is_none())
        {
            return apply(op, &out.with_layout(covered), operands);
        }
    } else if !reads_out || accumulates {
        let (values, mut operands) =
            (View::temporary(&out.place(), out.sizes())?, operands.to_vec());
        if accumulates {
            operands[0] = Input::Number(0.0);
        }
        apply(op, &values, &operands)?;
        return match accumulates {
            true => reduce::into_view(
                Reduction::Sum,
                &cells,
                [&values; 2],
                Scale { alpha: 1.0, beta: 1.0 },
            ),
            false => cells.copy_from(&last_along_expanded(&values)),
        };
    }
    bail!(
        "cannot write this in parallel to a view whose elements share memory (from expand or unfold); clone it first"
    )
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
