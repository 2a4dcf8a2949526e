//! Element-wise methods and functions. Parameters come in the order of the operation's operands.

use smallvec::SmallVec;

use super::{Call, Row};
use crate::error::{Result, ensure};
use crate::expr::arithmetic::*;
use crate::expr::math::*;
use crate::expr::{Input, MAX_ARITY, Op, bits};
use crate::tensor::elementwise::{self, Operand};
use crate::tensor::{Tensor, View};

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
    elementwise::map(op, result, &borrowed(&inputs))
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
        return elementwise::apply(op, &result.make_point()?, &borrowed(inputs));
    };
    for (_, input) in inputs.iter_mut().enumerate().filter(|&(i, _)| is_point(i)) {
        if let Input::Tensor(view) = input {
            view.layout = view.layout.broadcast_first(full.sizes());
        }
    }
    elementwise::map(op, result, &borrowed(inputs))
}

fn map(call: &Call, op: &'static Op) -> Result<()> {
    map_parameters(call, op, call.tensor(0), 1, None)
}

fn shift_right(call: &Call) -> Result<()> {
    let bits = 8 * call.tensor(0).place().dtype().bytes();
    map_parameters(call, &SHIFT_RIGHT, call.tensor(0), 1, Some(bits as f64))
}

fn of_numbers(call: &Call, op: &Op) -> Result<f64> {
    Ok(op.evaluate(&(0..call.len()).map(|position| call.number(position)).collect::<Vec<_>>()))
}

/// Adds the rows that come in families to the ones that stand alone.
macro_rules! elementwise_rows {
    (
        unary { $($unary:literal $unary_op:ident),+ }
        binary { $($by_number:literal $by_tensor:literal $binary_op:path),+ }
        comparisons { $($comparison:literal $comparison_op:ident),+ }
        $($others:tt)+
    ) => {
        rows! {
            $(
                $unary, "out src", |c| map(c, &$unary_op);
                $unary, "n", |c| of_numbers(c, &$unary_op);
            )+
            $(
                $by_number, "out src x", |c| map(c, &$binary_op);
                $by_tensor, "out src T", |c| map(c, &$binary_op);
            )+
            $(
                $comparison, "outMask? T x", |c| map(c, &$comparison_op);
                $comparison, "outMask? T T", |c| map(c, &$comparison_op);
                $comparison, "self T x", |c| map(c, &$comparison_op);
                $comparison, "self T T", |c| map(c, &$comparison_op);
            )+
            $($others)+
        }
    };
}

pub const ROWS: &[Row] = elementwise_rows! {
    unary {
        "abs" ABS, "neg" NEG, "sign" SIGN, "cinv" INVERSE, "sqrt" SQRT, "rsqrt" RSQRT,
        "ceil" CEIL, "floor" FLOOR, "round" ROUND, "trunc" TRUNC, "frac" FRAC,
        "exp" EXP, "log" LOG, "log1p" LOG1P, "sigmoid" SIGMOID,
        "sin" SIN, "cos" COS, "tan" TAN, "asin" ASIN, "acos" ACOS, "atan" ATAN,
        "sinh" SINH, "cosh" COSH, "tanh" TANH
    }
    binary {
        "add" "add" ADD, "csub" "csub" SUB, "mul" "cmul" MUL, "div" "cdiv" DIV,
        "fmod|mod" "cfmod|cmod" FMOD, "remainder" "cremainder" REMAINDER,
        "cmax" "cmax" MAX, "cmin" "cmin" MIN, "lshift" "clshift" SHIFT_LEFT,
        "bitand" "cbitand" bits::AND, "bitor" "cbitor" bits::OR, "bitxor" "cbitxor" bits::XOR
    }
    comparisons { "lt" LT, "le" LE, "gt" GT, "ge" GE, "eq" EQ, "ne" NE }

    "add", "out src x T", |c| map(c, &ADD_SCALED);
    "csub", "out src x T", |c| map(c, &SUB_SCALED);
    "addcmul", "out src x=1 T T", |c| map(c, &ADDCMUL);
    "addcdiv", "out src x=1 T T", |c| map(c, &ADDCDIV);
    "rshift", "out src x", |c| shift_right(c);
    "crshift", "out src T", |c| shift_right(c);
    "clamp", "out src x x", |c| map(c, &CLAMP);
    "lerp", "out src T x", |c| map(c, &LERP);
    "lerp", "n n n", |c| of_numbers(c, &LERP);
    "atan2", "out src T", |c| map(c, &ATAN2);
    "atan2", "n n", |c| of_numbers(c, &ATAN2);
    "pow", "out src n", |c| elementwise::power(c.tensor(0), &c.view(1)?, c.number(2));
    "pow", "out src x", |c| map(c, &POW);
    "pow", "out x T", |c| map(c, &POW);
    "pow", "n n", |c| of_numbers(c, &POW);
    "cpow", "out src T", |c| map(c, &POW);
};
