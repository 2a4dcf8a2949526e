//! The primitives that the layer kernels in Lua are built on.

use super::elementwise::map_parameters;
use super::{Call, Row};
use crate::error::{Result, bail, ensure};
use crate::expr::Op;
use crate::expr::reductions::{NEGATIVE_DOT, SQUARED_DISTANCE};
use crate::ops::class_nll::{ClassNll, Gradient, Loss};
use crate::ops::lstm::{self, Lstm};
use crate::ops::reduce::Reduce;
use crate::ops::softmax::Softmax;
use crate::ops::{Primitive, Scale};

fn map(call: &Call) -> Result<()> {
    let name = call.text(0);
    let Some(op) = Op::named(&name) else { bail!("there is no element-wise operation '{name}'") };
    map_parameters(call, op, call.tensor(1), 2, None)
}

fn class_nll(call: &Call) -> Result<ClassNll> {
    ClassNll::new(
        call.view(2)?,
        &call.view(3)?,
        call.optional_view(4)?,
        call.flag(5),
        call.integer(6)?,
    )
}

fn loss(call: &Call) -> Result<()> {
    let criterion = &class_nll(call)?;
    Loss {
        criterion,
        loss: &call.tensor(0).resized(&[1])?,
        total_weight: &call.tensor(1).resized(&[1])?,
    }
    .run()
}

fn loss_gradient(call: &Call) -> Result<()> {
    let (criterion, total_weight) = (&class_nll(call)?, &call.view(1)?);
    Gradient { criterion, out: &call.tensor(0).resized(criterion.input.sizes())?, total_weight }
        .run()
}

/// For `out x [output] dim logarithm`.
fn softmax(call: &Call) -> Result<()> {
    let last = call.len() - 3;
    let (x, output) = (&call.view(1)?, (last == 2).then(|| call.view(2)).transpose()?);
    if let Some(output) = &output {
        x.layout.expect_sizes("the output's gradient", output.sizes())?;
    }
    let (dim, logarithm) = (call.dim(last + 1, last)?, call.flag(last + 2));
    Softmax { out: &call.tensor(0).resized(x.sizes())?, x, output: output.as_ref(), dim, logarithm }
        .run()
}

/// For `out input target divisor`.
fn squared_error(call: &Call) -> Result<()> {
    let input = &call.view(1)?;
    ensure!(!input.is_empty(), "the input is empty");
    let target = &call.view(2)?.reshaped(input.sizes())?;
    let out = &call.tensor(0).resized(&[1])?.reshaped(&vec![1; input.rank()])?;
    Reduce { divisor: call.number(3), ..Reduce::of(&SQUARED_DISTANCE, out, [input, target]) }.run()
}

/// For `sums input gradient scale`. Sums over the dimensions in which `sums` has size 1.
fn add_negative_dot(call: &Call) -> Result<()> {
    let (sums, input) = (&call.view(0)?, &call.view(1)?);
    ensure!(!input.is_empty() && sums.rank() == input.rank(), "the slopes do not fit the input");
    sums.expand(input.sizes())?;
    let gradient = call.view(2)?.reshaped(input.sizes())?;
    let inputs = [&input.apart_from(sums)?, &gradient.apart_from(sums)?];
    let scale = Scale { alpha: call.number(3), beta: 1.0 };
    Reduce { scale, ..Reduce::of(&NEGATIVE_DOT, sums, inputs) }.run()
}

pub const ROWS: &[Row] = rows! {
    "map", "text self T T? T? T? T? x? x? x? x?", |c| map(c);
    "squaredError", "self T T n", |c| squared_error(c);
    "addNegativeDot", "T T T n", |c| add_negative_dot(c);
    "softmax", "self T n bool?", |c| softmax(c);
    "softmaxGrad", "self T T n bool?", |c| softmax(c);
    "lstmPanelWidth", "T", |c| Ok(lstm::panel_width(&c.view(0)?));
    "lstm", "list bool bool", |c| Lstm { buffers: &c.list(0)?, output_last: c.flag(1), reversed: c.flag(2) }.run();
    "classNll", "self T T any T? bool? n=-100", |c| loss(c);
    "classNllGrad", "self T T any T? bool? n=-100", |c| loss_gradient(c);
};
