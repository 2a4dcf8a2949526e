//! Element-wise methods and functions. Parameters come in the order of the operation's operands.

use smallvec::SmallVec;

use super::{Body, Call, Reply, Row};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::expr::{Input, MAX_ARITY, Op, math};
use crate::lua::stack::Value;
use crate::ops::map::{Operand, apply};
use crate::tensor::{Tensor, elementwise};
use crate::view::View;

/// Applies `op` to the parameters from `first` on. Point tensors stand for one repeated number.
pub fn map_parameters(
    call: &Call,
    op: &'static Op,
    result: &Tensor,
    first: usize,
    extra: Option<f64>,
) -> Result<()> {
    let mut inputs: SmallVec<[Input<View>; MAX_ARITY]> = SmallVec::new();
    let mut points = 0u32;
    for position in (first..call.len()).filter(|&position| call.has(position)) {
        let input = call.operand(position)?;
        points |=
            u32::from(input.tensor().is_some() && call.tensor(position).is_point()) << inputs.len();
        inputs.push(input);
    }
    inputs.extend(extra.map(Input::Number));
    ensure!(
        inputs.len() == op.arity,
        "'{}' takes {} operands, not {}",
        op.name,
        op.arity,
        inputs.len()
    );
    if points != 0 {
        return map_with_points(op, result, &mut inputs, points);
    }
    match &inputs[0] {
        // In place, which most calls are, there is nothing to resize.
        Input::Tensor(own) if call.tensor(first).identity() == result.identity() => {
            apply(op, own, &borrowed(&inputs))
        }
        _ => elementwise::map(op, result, &borrowed(&inputs)),
    }
}

fn borrowed(inputs: &[Input<View>]) -> SmallVec<[Operand<'_>; MAX_ARITY]> {
    inputs.iter().map(Input::as_ref).collect()
}

/// `points` has a bit for each input that is a point tensor. With no other tensor, the result is
/// one too.
fn map_with_points(
    op: &'static Op,
    result: &Tensor,
    inputs: &mut [Input<View>],
    points: u32,
) -> Result<()> {
    let is_point = |i: usize| points >> i & 1 == 1;
    let full =
        (0..inputs.len()).filter(|&i| !is_point(i)).find_map(|i| inputs[i].tensor().cloned());
    let Some(full) = full else {
        return apply(op, &result.make_point()?, &borrowed(inputs));
    };
    for (_, input) in inputs.iter_mut().enumerate().filter(|&(i, _)| is_point(i)) {
        if let Input::Tensor(view) = input {
            view.layout = view.layout.broadcast_first(full.sizes());
        }
    }
    elementwise::map(op, result, &borrowed(inputs))
}

pub fn tabled_rows() -> impl Iterator<Item = Row> {
    Op::all().flat_map(|op| {
        op.methods.iter().flat_map(move |&(names, signatures)| {
            signatures.iter().map(move |signature| Row { names, signature, body: Body::Map(op) })
        })
    })
}

/// A form without a result tensor works on plain numbers.
#[inline]
pub fn run(call: &Call, op: &'static Op) -> Result<Reply> {
    if let Value::Object(_) = call.value(0) {
        return map_parameters(call, op, call.tensor(0), 1, None).map(Reply::from);
    }
    let numbers: Vec<f64> = (0..call.len()).map(|position| call.number(position)).collect();
    Ok(op.evaluate(&numbers).into())
}

fn shift_right(call: &Call) -> Result<()> {
    let bits = 8 * call.tensor(0).class().dtype().bytes();
    map_parameters(call, &math::SHIFT_RIGHT, call.tensor(0), 1, Some(bits as f64))
}

/// The forms that do more than apply one operation.
pub const ROWS: &[Row] = rows! {
    "rshift", "out src x", |c| shift_right(c);
    "crshift", "out src T", |c| shift_right(c);
    "pow", "out src n", |c| elementwise::power(c.tensor(0), &c.view(1)?, c.number(2));
};

fn describe(op: &Op) -> Reply {
    Reply::Record(vec![
        ("name", op.name.into()),
        ("arity", op.arity.into()),
        ("domain", Reply::Numbers(op.domain.into())),
        ("takesFloats", op.source(DType::Float).is_some().into()),
        ("takesIntegers", op.source(DType::Long).is_some().into()),
    ])
}

pub const NATIVE_ROWS: &[Row] = rows! {
    "operations", "", |_| Ok(Reply::Array(Op::all().map(describe).collect()));
};
