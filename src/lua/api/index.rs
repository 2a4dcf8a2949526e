//! Reading and writing through index tensors.

use super::{Call, Row};
use crate::error::Result;
use crate::ops::index::Direction;
use crate::tensor::index::Selection;

/// The tensor is at position `at`, and the dimension and the indices follow it.
fn slices(call: &Call, op: &'static str, at: usize) -> Result<Selection> {
    Selection::of_slices(op, &call.view(at)?, call.dim(at + 1, at)?, &call.view(at + 2)?)
}

fn elements(call: &Call, op: &'static str, at: usize) -> Result<Selection> {
    Selection::of_elements(op, &call.view(at)?, call.dim(at + 1, at)?, &call.view(at + 2)?)
}

pub const ROWS: &[Row] = rows! {
    "index", "out? T n index", |c| slices(c, "index", 1)?.gather(c.tensor(0), &c.view(1)?);
    "indexCopy", "self n index T",
        |c| slices(c, "indexCopy", 0)?.scatter_slices(Direction::Assign, &c.view(0)?, &c.view(3)?);
    "indexAdd", "self n index T",
        |c| slices(c, "indexAdd", 0)?.scatter_slices(Direction::Add, &c.view(0)?, &c.view(3)?);
    "indexFill", "self n index n", |c| slices(c, "indexFill", 0)?.fill(&c.view(0)?, c.number(3));
    "gather", "out? T n index", |c| elements(c, "gather", 1)?.gather(c.tensor(0), &c.view(1)?);
    "scatter", "self n index T", |c| elements(c, "scatter", 0)?.scatter_elements(&c.view(0)?, &c.view(3)?);
    "scatter", "self n index n", |c| elements(c, "scatter", 0)?.fill(&c.view(0)?, c.number(3));
};
