//! Reading and writing through masks. A mask has the count of its tensor, and any shape.

use super::{Tensor, index};
use crate::error::Result;
use crate::expr::{Input, arithmetic};
use crate::ops::Primitive;
use crate::ops::index::expect_exact;
use crate::ops::map::{Operand, apply};
use crate::ops::masked::{Job, Mask, Masked};
use crate::view::View;

pub fn fill(out: &View, mask: &View, value: Operand) -> Result<()> {
    let mask = Mask::prepare(mask, out)?;
    apply(&arithmetic::MASKED_FILL, out, &[Input::Tensor(out), Input::Tensor(&mask.view), value])
}

pub fn select(result: &Tensor, x: &View, mask: &View) -> Result<()> {
    let mask = &Mask::prepare(mask, x)?;
    let job = Job::Select { x, room: &|count| result.resized(&[count]) };
    let found = !x.is_empty() && Masked { mask, job }.run()?.is_some();
    if found { Ok(()) } else { result.resize(&[]) }
}

/// Gives the set cells of `out` the first elements of `list`.
pub fn copy(out: &View, mask: &View, list: &View) -> Result<()> {
    let mask = &Mask::prepare(mask, out)?;
    if out.is_empty() {
        Ok(())
    } else {
        Masked { mask, job: Job::Copy { out, list } }.run().map(drop)
    }
}

/// A row of coordinates for each element that is not zero.
pub fn nonzero(result: &Tensor, x: &View) -> Result<()> {
    let Some(&longest) = x.sizes().iter().max() else { return result.resize(&[]) };
    expect_exact(&result.place(), longest)?;
    let room = &|count| View::temporary(&x.place().for_positions(), &[count, x.rank()]);
    match (Masked { mask: &Mask::of_non_zeros(x)?, job: Job::Coordinates { room } }).run()? {
        Some(rows) => index::deliver(result, &rows),
        None => result.resize(&[]),
    }
}
