//! Reading and writing through masks.

use super::{BOTH, Call, Group, Row, arithmetic};
use crate::error::Result;
use crate::expr::Input;
use crate::tensor::masked;

fn fill(call: &Call) -> Result<()> {
    let (out, mask) = (call.view(0)?, call.view(1)?);
    match call.operand(2)? {
        Input::Number(number) => masked::fill(&out, &mask, Input::Number(number)),
        Input::Tensor(point) => {
            let value = point.map_layout(|layout| layout.broadcast_first(out.sizes()));
            masked::fill(&out, &mask, Input::Tensor(&value))
        }
    }
}

const ROWS: &[Row] = rows! {
    // Torch7 returns the value, not the tensor.
    "maskedFill", "T mask x", |c| fill(c).map(|()| c.reply(2));
    "maskedCopy", "self mask T", |c| masked::copy(&c.view(0)?, &c.view(1)?, &c.view(2)?);
    "maskedSelect", "out? T mask", |c| masked::select(c.tensor(0), &c.view(1)?, &c.view(2)?);
    "nonzero", "outIndex? T", |c| masked::nonzero(c.tensor(0), &c.view(1)?);
};

pub(super) const GROUPS: &[Group] = &[arithmetic(BOTH, ROWS)];
