//! Linear solvers and decompositions.

use super::{Call, Group};
use crate::error::{Result, bail};

/// Reads an option that is one of two letters. The first is the default.
pub fn second_letter(call: &Call, position: usize, [first, second]: [char; 2]) -> Result<bool> {
    if !call.has(position) {
        return Ok(false);
    }
    match call.text(position) {
        text if text.starts_with([first, second]) => Ok(text.starts_with(second)),
        text => bail!("the option is '{text}', expected '{first}' or '{second}'"),
    }
}

pub const GROUPS: &[Group] = &[];
