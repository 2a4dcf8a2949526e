//! Reductions and scans.

use super::{Body, Call, Reply, Row};
use crate::error::{Result, ensure};
use crate::expr::reductions::{self, Combine, MAX, MIN, PRODUCT, Reduction, SUM};
use crate::tensor::reduce;

pub fn tabled_rows() -> impl Iterator<Item = Row> {
    reductions::ALL.iter().flat_map(|&reduction| {
        let rows = |names| {
            ["T", "out? T n"].map(|signature| Row {
                names,
                signature,
                body: Body::Reduce(reduction),
            })
        };
        reduction.method.into_iter().flat_map(rows)
    })
}

pub fn run(call: &Call, reduction: &'static Reduction) -> Result<Reply> {
    match call.len() {
        1 => reduce::total(reduction, &call.view(0)?).map(Reply::from),
        _ => reduce::along(reduction, call.tensor(0), &call.view(1)?, call.dim(2, 1)?, 1)
            .map(Reply::from),
    }
}

fn extremes(call: &Call, reduction: &'static Reduction) -> Result<()> {
    reduce::extremes(reduction, [call.tensor(0), call.tensor(1)], &call.view(2)?, call.dim(3, 2)?)
}

fn spread(call: &Call, root: bool) -> Result<()> {
    reduce::variance_along(call.tensor(0), &call.view(1)?, call.dim(2, 1)?, call.flag(3), root)
}

fn scan(call: &Call, combine: Combine) -> Result<()> {
    reduce::scan(combine, call.tensor(0), &call.view(1)?, call.dim(2, 1)?)
}

pub const ROWS: &[Row] = rows! {
    "min", "T", |c| reduce::total(&MIN, &c.view(0)?);
    "min", "out? outIndex T n", |c| extremes(c, &MIN);
    "max", "T", |c| reduce::total(&MAX, &c.view(0)?);
    "max", "out? outIndex T n", |c| extremes(c, &MAX);
    "mean", "T", |c| reduce::mean(&c.view(0)?);
    "mean", "out? T n", |c| reduce::mean_along(c.tensor(0), &c.view(1)?, c.dim(2, 1)?);
    "var", "T bool?", |c| reduce::variance(&c.view(0)?, c.flag(1));
    "var", "out? T n bool?", |c| spread(c, false);
    "std", "T bool?", |c| reduce::variance(&c.view(0)?, c.flag(1)).map(f64::sqrt);
    "std", "out? T n bool?", |c| spread(c, true);
    "norm", "T n=2", |c| reduce::norm(&c.view(0)?, c.number(1));
    "norm", "out? T n n", |c| reduce::norm_along(c.tensor(0), &c.view(1)?, c.number(2), c.dim(3, 1)?);
    "renorm", "out src n n n",
        |c| reduce::renorm(c.tensor(0), &c.view(1)?, c.number(2), c.dim(3, 1)?, c.number(4));
    "dist", "T T n=2", |c| reduce::distance(&c.view(0)?, &c.view(1)?, c.number(2));
    "dot", "T T", |c| reduce::dot(&c.view(0)?, &c.view(1)?);
    "equal", "T T", |c| reduce::equal(&c.view(0)?, &c.view(1)?);
    "any", "T", |c| Ok(reduce::count_non_zeros(&c.view(0)?)? > 0);
    "all", "T", |c| Ok(reduce::count_non_zeros(&c.view(0)?)? == c.view(0)?.count());
    "cumsum", "out? T n=1", |c| scan(c, Combine::Sum);
    "cumprod", "out? T n=1", |c| scan(c, Combine::Product);
};

fn into_point(call: &Call, reduction: &'static Reduction, averaged: bool) -> Result<()> {
    let (result, x) = (call.tensor(0), call.view(1)?);
    ensure!(
        result.class().is_device(),
        "only a device tensor can become a point tensor; give a dimension"
    );
    reduce::into_point(reduction, result, &x, if averaged { x.count() } else { 1 })
}

/// `result:sum(x)` leaves the number on the device, and `result:s()` reads it.
pub const POINT_ROWS: &[Row] = rows! {
    "sum", "self T", |c| into_point(c, &SUM, false);
    "mean", "self T", |c| into_point(c, &SUM, true);
    "prod", "self T", |c| into_point(c, &PRODUCT, false);
    "min", "self T", |c| into_point(c, &MIN, false);
    "max", "self T", |c| into_point(c, &MAX, false);
    "s", "T", |c| c.tensor(0).point()?.first();
};
