//! Ranges, joins and parts of matrices.

use super::{Call, Row};
use crate::error::Result;
use crate::tensor::assemble;
use crate::view::View;

fn filled(call: &Call, value: f64) -> Result<()> {
    call.tensor(0).resized(&call.sizes(1)?)?.fill(value)
}

fn spaced(call: &Call, logarithmic: bool) -> Result<()> {
    assemble::spaced(call.tensor(0), call.number(1), call.number(2), call.size(3)?, logarithmic)
}

fn cat(call: &Call, pieces: &[View]) -> Result<()> {
    let (result, dim) = (call.tensor(0), call.len() - 1);
    pieces[0].place().expect(&result.place())?;
    assemble::cat(result, pieces, call.has(dim).then(|| call.integer(dim)).transpose()?)
}

pub const ROWS: &[Row] = rows! {
    "zeros", "out sizes", |c| filled(c, 0.0);
    "ones", "out sizes", |c| filled(c, 1.0);
    "eye", "out n n=0", |c| assemble::eye(c.tensor(0), c.size(1)?, c.integer(2)?.max(0) as usize);
    "range", "out n n n=1", |c| assemble::range(c.tensor(0), c.number(1), c.number(2), c.number(3));
    "linspace", "out n n n=100", |c| spaced(c, false);
    "logspace", "out n n n=100", |c| spaced(c, true);
    "diag", "out? T n=0", |c| assemble::diag(c.tensor(0), &c.view(1)?, c.integer(2)?);
    "trace", "T", |c| assemble::trace(&c.view(0)?);
    "tril", "out? T n=0", |c| assemble::triangle(c.tensor(0), &c.view(1)?, c.integer(2)?, false);
    "triu", "out? T n=0", |c| assemble::triangle(c.tensor(0), &c.view(1)?, c.integer(2)?, true);
    "cat", "out? T T n?", |c| cat(c, &[c.view(1)?, c.view(2)?]);
    "cat", "out? list n?", |c| cat(c, &c.list(1)?);
    "cross", "out? T T n?", |c| {
        let dim = c.has(3).then(|| c.dim(3, 1)).transpose()?;
        assemble::cross(c.tensor(0), &c.view(1)?, &c.view(2)?, dim)
    };
};
