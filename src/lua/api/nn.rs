//! The primitives that the layer kernels in Lua are built on.

use super::elementwise::map_parameters;
use super::{Call, Row};
use crate::error::{Result, bail};
use crate::expr::Op;
use crate::nn::class_nll::ClassNll;
use crate::nn::{lstm, softmax};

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

pub const ROWS: &[Row] = rows! {
    "map", "text self T T? T? T? T? x? x? x? x?", |c| map(c);
    "softmax", "self T n bool?", |c| softmax::forward(c.tensor(0), &c.view(1)?, c.dim(2, 1)?, c.flag(3));
    "softmaxGrad", "self T T n bool?",
        |c| softmax::backward(c.tensor(0), &c.view(1)?, &c.view(2)?, c.dim(3, 2)?, c.flag(4));
    "lstmPanelWidth", "T", |c| Ok(lstm::panel_width(&c.view(0)?));
    "lstm", "list bool bool", |c| lstm::run(&c.list(0)?, c.flag(1), c.flag(2));
    "classNll", "self T T any T? bool? n=-100", |c| class_nll(c)?.forward(c.tensor(0), c.tensor(1));
    "classNllGrad", "self T T any T? bool? n=-100", |c| class_nll(c)?.backward(c.tensor(0), &c.view(1)?);
};
