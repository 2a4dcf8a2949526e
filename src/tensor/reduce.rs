//! Sums, extremes, moments and norms: of everything, or along one dimension.

use super::elementwise::map;
use super::{Tensor, index};
use crate::error::{Result, ensure};
use crate::expr::Input::{Number, Tensor as Operand};
use crate::expr::reductions::*;
use crate::expr::{arithmetic, math};
use crate::layout::Dims;
use crate::ops::Primitive;
use crate::ops::index::expect_exact;
use crate::ops::map::apply;
use crate::ops::reduce::{self, Reduce, Total};
use crate::ops::scan::Scan;
use crate::view::View;

fn expect_elements(x: &View) -> Result<()> {
    ensure!(!x.is_empty(), "the tensor is empty");
    Ok(())
}

/// The sizes in which everything is reduced.
fn ones(x: &View) -> Dims {
    Dims::from_elem(1, x.rank())
}

/// Divides each total, unless `divisor` is 1.
pub fn along(
    reduction: &'static Reduction,
    result: &Tensor,
    x: &View,
    dim: usize,
    divisor: usize,
) -> Result<()> {
    let out = result.resized(&x.layout.sizes_with(dim, 1))?;
    Reduce { divisor: divisor as f64, ..Reduce::of(reduction, &out, [x; 2]) }.run()
}

/// The operands may differ in shape.
fn total_of_pair(reduction: &'static Reduction, a: &View, b: &View) -> Result<f64> {
    a.layout.expect_count_of(&b.layout)?;
    if a.is_empty() {
        return Ok(reduction.combine.identity());
    }
    match a.layout.is_contiguous() {
        _ if a.sizes() == b.sizes() => Total::of_pair(reduction, [a, b]).run(),
        true => Total::of_pair(reduction, [&a.reshaped(b.sizes())?, b]).run(),
        false => Total::of_pair(reduction, [a, &b.reshaped(a.sizes())?]).run(),
    }
}

pub fn total(reduction: &'static Reduction, x: &View) -> Result<f64> {
    if matches!(reduction.combine, Combine::Min | Combine::Max) {
        expect_elements(x)?;
    }
    total_of_pair(reduction, x, x)
}

/// Leaves the result where the elements are, in a point tensor.
pub fn into_point(
    reduction: &'static Reduction,
    result: &Tensor,
    x: &View,
    divisor: usize,
) -> Result<()> {
    expect_elements(x)?;
    let out = result.make_point()?.reshaped(&ones(x))?;
    Reduce { divisor: divisor as f64, ..Reduce::of(reduction, &out, [x; 2]) }.run()
}

pub fn mean(x: &View) -> Result<f64> {
    expect_elements(x)?;
    Ok(total(&SUM, x)? / x.count() as f64)
}

pub fn mean_along(result: &Tensor, x: &View, dim: usize) -> Result<()> {
    x.expect_floats()?;
    along(&SUM, result, x, dim, x.sizes()[dim])
}

/// The means over the dimensions in which `sizes` is 1, expanded to the sizes of `x`.
fn means(x: &View, sizes: &[usize]) -> Result<View> {
    expect_elements(x)?;
    x.expect_floats()?;
    let means = View::temporary(&x.place().for_sums(), sizes)?;
    Reduce { divisor: (x.count() / means.count()) as f64, ..Reduce::of(&SUM, &means, [x; 2]) }
        .run()?;
    means.expand(x.sizes())
}

fn degrees_of_freedom(count: usize, biased: bool) -> f64 {
    (count - usize::from(!biased)) as f64
}

pub fn variance(x: &View, biased: bool) -> Result<f64> {
    let squares = total_of_pair(&SQUARED_DISTANCE, x, &means(x, &ones(x))?)?;
    Ok(squares / degrees_of_freedom(x.count(), biased))
}

/// With `root`, the standard deviation.
pub fn variance_along(
    result: &Tensor,
    x: &View,
    dim: usize,
    biased: bool,
    root: bool,
) -> Result<()> {
    let (sizes, divisor) =
        (x.layout.sizes_with(dim, 1), degrees_of_freedom(x.sizes()[dim], biased));
    let (means, out) = (means(x, &sizes)?, result.resized(&sizes)?);
    Reduce { divisor, root, ..Reduce::of(&SQUARED_DISTANCE, &out, [x, &means]) }.run()
}

/// The p-norms that need no powers. The 2-norm is the root of its total.
fn plain_norm(p: f64) -> Option<&'static Reduction> {
    match p {
        0.0 => Some(&NON_ZEROS),
        1.0 => Some(&ABS_SUM),
        2.0 => Some(&SQUARE_SUM),
        f64::INFINITY => Some(&ABS_MAX),
        _ => None,
    }
}

/// Magnitudes in whose units no power of an element overflows.
fn units(x: &View, p: f64, sizes: &[usize]) -> Result<View> {
    let units = View::temporary(&x.place().for_sums(), sizes)?;
    match p {
        -1.0..=1.0 => units.fill(1.0)?,
        _ => Reduce::of(if p > 0.0 { &ABS_MAX } else { &ABS_MIN }, &units, [x; 2]).run()?,
    }
    Ok(units)
}

pub fn norm(x: &View, p: f64) -> Result<f64> {
    x.expect_floats()?;
    match plain_norm(p) {
        _ if x.is_empty() => Ok(0.0),
        Some(reduction) => {
            total(reduction, x).map(|total| if p == 2.0 { total.sqrt() } else { total })
        }
        None => {
            let unit = units(x, p, &ones(x))?;
            let inputs = [x, &unit.expand(x.sizes())?];
            let sum = Total { power: p, ..Total::of_pair(&POWER_SUM, inputs) }.run()?;
            Ok(sum.powf(1.0 / p) * unit.first()?)
        }
    }
}

pub fn distance(a: &View, b: &View, p: f64) -> Result<f64> {
    a.expect_floats()?;
    if p == 2.0 {
        return Ok(total_of_pair(&SQUARED_DISTANCE, a, b)?.sqrt());
    }
    let differences = a.beside(a.dtype().lane(), a.sizes())?;
    apply(&arithmetic::SUB, &differences, &[Operand(a), Operand(b)])?;
    norm(&differences, p)
}

/// Norms over the dimensions in which `sizes` is 1.
fn norms(x: &View, p: f64, sizes: &[usize]) -> Result<View> {
    x.expect_floats()?;
    let out = &View::temporary(&x.place().for_sums(), sizes)?;
    if let Some(reduction) = plain_norm(p) {
        Reduce { root: p == 2.0, ..Reduce::of(reduction, out, [x; 2]) }.run()?;
    } else {
        let units = units(x, p, sizes)?;
        Reduce { power: p, ..Reduce::of(&POWER_SUM, out, [x, &units.expand(x.sizes())?]) }.run()?;
        apply(&math::POW, out, &[Operand(out), Number(1.0 / p)])?;
        apply(&arithmetic::MUL, out, &[Operand(out), Operand(&units)])?;
    }
    Ok(out.clone())
}

pub fn norm_along(result: &Tensor, x: &View, p: f64, dim: usize) -> Result<()> {
    result.assign(&norms(x, p, &x.layout.sizes_with(dim, 1))?)
}

/// Scales down the slices along `dim` whose p-norm exceeds `limit`.
pub fn renorm(result: &Tensor, x: &View, p: f64, dim: usize, limit: f64) -> Result<()> {
    ensure!(p > 0.0, "the norm's power must be positive, not {p}");
    ensure!(x.rank() > 1, "the tensor needs at least 2 dimensions");
    let sizes: Dims = (0..x.rank()).map(|d| if d == dim { x.sizes()[d] } else { 1 }).collect();
    let norms = norms(x, p, &sizes)?.expand(x.sizes())?;
    map(&arithmetic::LIMIT_NORM, result, &[Operand(x), Operand(&norms), Number(limit)])
}

/// The minima or maxima along `dim`, and the first index of each. NaN beats every number.
pub fn extremes(
    reduction: &'static Reduction,
    [values, indices]: [&Tensor; 2],
    x: &View,
    dim: usize,
) -> Result<()> {
    expect_exact(&indices.place(), x.sizes()[dim])?;
    let [best, positions] = reduce::extremes(reduction, &x.layout.sizes_with(dim, 1), x)?;
    values.assign(&best)?;
    index::deliver(indices, &positions)
}

/// Running sums or products.
pub fn scan(combine: Combine, result: &Tensor, x: &View, dim: usize) -> Result<()> {
    Scan { combine, out: &result.resized(x.sizes())?, x, dim }.run()
}

/// Torch7 gives an integer result in the tensors' own type, so it can wrap around.
pub fn dot(a: &View, b: &View) -> Result<f64> {
    let sum = total_of_pair(&DOT, a, b)?;
    Ok(if a.dtype().is_integer() { a.dtype().rounded(sum) } else { sum })
}

pub fn equal(a: &View, b: &View) -> Result<bool> {
    Ok(a.sizes() == b.sizes() && total_of_pair(&DIFFERENCES, a, b)? == 0.0)
}

pub fn count_non_zeros(x: &View) -> Result<usize> {
    expect_elements(x)?;
    Ok(total(&NON_ZEROS, x)? as usize)
}
