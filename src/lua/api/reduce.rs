//! Reductions and scans.

use super::{Call, Row};
use crate::error::{Result, ensure};
use crate::expr::{Combine, Reduction};
use crate::tensor::{Class, reduce, scan};

fn total(call: &Call, reduction: Reduction) -> Result<f64> {
    reduce::total(reduction, &call.view(0)?)
}

fn along(call: &Call, reduction: Reduction) -> Result<()> {
    reduce::along(reduction, call.tensor(0), &call.view(1)?, call.dim(2, 1)?)
}

fn extremes(call: &Call, reduction: Reduction) -> Result<()> {
    reduce::extremes(reduction, [call.tensor(0), call.tensor(1)], &call.view(2)?, call.dim(3, 2)?)
}

fn spread(call: &Call, root: bool) -> Result<()> {
    reduce::variance_along(call.tensor(0), &call.view(1)?, call.dim(2, 1)?, call.flag(3), root)
}

fn scan(call: &Call, combine: Combine) -> Result<()> {
    scan::scan(combine, call.tensor(0), &call.view(1)?, call.dim(2, 1)?)
}

pub const ROWS: &[Row] = rows! {
    "sum", "T", |c| total(c, Reduction::Sum);
    "sum", "out? T n", |c| along(c, Reduction::Sum);
    "prod", "T", |c| total(c, Reduction::Product);
    "prod", "out? T n", |c| along(c, Reduction::Product);
    "min", "T", |c| total(c, Reduction::Min);
    "min", "out? outIndex T n", |c| extremes(c, Reduction::Min);
    "max", "T", |c| total(c, Reduction::Max);
    "max", "out? outIndex T n", |c| extremes(c, Reduction::Max);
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

fn into_point(call: &Call, reduction: Reduction, averaged: bool) -> Result<()> {
    let (result, x) = (call.tensor(0), call.view(1)?);
    ensure!(
        result.class() == Class::Cl,
        "only a ClTensor can become a point tensor; give a dimension"
    );
    reduce::into_point(reduction, result, &x, if averaged { 1.0 / x.count() as f64 } else { 1.0 })
}

/// `result:sum(x)` leaves the number on the device, and `result:s()` reads it.
pub const POINT_ROWS: &[Row] = rows! {
    "sum", "self T", |c| into_point(c, Reduction::Sum, false);
    "mean", "self T", |c| into_point(c, Reduction::Sum, true);
    "prod", "self T", |c| into_point(c, Reduction::Product, false);
    "min", "self T", |c| into_point(c, Reduction::Min, false);
    "max", "self T", |c| into_point(c, Reduction::Max, false);
    "s", "T", |c| c.tensor(0).point()?.first();
};
