//! Sums, extremes, moments and norms: of everything, or along one dimension.

use super::elementwise::{apply, compute, map};
use super::{Resolve, Tensor, View, index, with_backend};
use crate::backend::{Backend, Scale};
use crate::error::{Result, ensure};
use crate::expr::Input::{Number, Tensor as Operand};
use crate::expr::{Reduction, arithmetic, math};
use crate::layout::Dims;

/// Reduces the dimensions in which `out` has size 1. With a `beta`, `out` must be apart from the
/// operands.
pub fn into_view(
    reduction: Reduction,
    out: &View,
    operands: [&View; 2],
    scale: Scale,
) -> Result<()> {
    out.write_apart(&operands, |out| {
        with_backend!(out, backend => backend.reduce(reduction, backend.array(out)?, backend.pair(operands)?, scale))
    })
}

/// A temporary of `sizes`, in which the reduced dimensions have size 1.
pub fn reduced(
    reduction: Reduction,
    sizes: &[usize],
    operands: [&View; 2],
    alpha: f64,
) -> Result<View> {
    let out = View::temporary(&operands[0].place(), sizes)?;
    into_view(reduction, &out, operands, Scale::by(alpha))?;
    Ok(out)
}

pub fn along(reduction: Reduction, result: &Tensor, x: &View, dim: usize) -> Result<()> {
    into_view(reduction, &result.resized(&x.layout.sizes_with(dim, 1))?, [x; 2], Scale::ONE)
}

fn expect_elements(x: &View) -> Result<()> {
    ensure!(!x.is_empty(), "the tensor is empty");
    Ok(())
}

pub(super) fn expect_floats(x: &View) -> Result<()> {
    ensure!(!x.dtype().is_integer(), "not defined for a {}", x.place().class().tensor_name());
    Ok(())
}

/// The operands may differ in shape.
pub fn total_of_pair(reduction: Reduction, a: &View, b: &View) -> Result<f64> {
    a.layout.expect_count_of(&b.layout)?;
    if a.is_empty() {
        return Ok(reduction.combine().identity());
    }
    let (a, b) = match a.layout.is_contiguous() {
        true => (a.reshaped(b.sizes())?, b.clone()),
        false => (a.clone(), b.reshaped(a.sizes())?),
    };
    with_backend!(a, backend => backend.total(reduction, backend.pair([&a, &b])?))
}

pub fn total(reduction: Reduction, x: &View) -> Result<f64> {
    if matches!(reduction, Reduction::Min | Reduction::Max) {
        expect_elements(x)?;
    }
    total_of_pair(reduction, x, x)
}

/// Leaves the result on the device, in a point tensor.
pub fn into_point(reduction: Reduction, result: &Tensor, x: &View, alpha: f64) -> Result<()> {
    expect_elements(x)?;
    let out = result.make_point()?.reshaped(&Dims::from_elem(1, x.rank()))?;
    into_view(reduction, &out, [x; 2], Scale::by(alpha))
}

pub fn mean(x: &View) -> Result<f64> {
    expect_elements(x)?;
    Ok(total(Reduction::Sum, x)? / x.count() as f64)
}

pub fn mean_along(result: &Tensor, x: &View, dim: usize) -> Result<()> {
    expect_floats(x)?;
    along(Reduction::Sum, result, x, dim)?;
    map(&arithmetic::DIV, result, &[Operand(&result.view()?), Number(x.sizes()[dim] as f64)])
}

/// The means over the dimensions in which `sizes` is 1, expanded to the sizes of `x`.
fn means(x: &View, sizes: &[usize]) -> Result<View> {
    expect_elements(x)?;
    expect_floats(x)?;
    let sums = reduced(Reduction::Sum, sizes, [x; 2], 1.0)?;
    apply(&arithmetic::DIV, &sums, &[Operand(&sums), Number((x.count() / sums.count()) as f64)])?;
    sums.expand(x.sizes())
}

fn degrees_of_freedom(count: usize, biased: bool) -> f64 {
    (count - usize::from(!biased)) as f64
}

pub fn variance(x: &View, biased: bool) -> Result<f64> {
    let mean = means(x, &Dims::from_elem(1, x.rank()))?;
    Ok(total_of_pair(Reduction::SquaredDistance, x, &mean)? / degrees_of_freedom(x.count(), biased))
}

/// With `root`, the standard deviation.
pub fn variance_along(
    result: &Tensor,
    x: &View,
    dim: usize,
    biased: bool,
    root: bool,
) -> Result<()> {
    let sizes = x.layout.sizes_with(dim, 1);
    let alpha = 1.0 / degrees_of_freedom(x.sizes()[dim], biased);
    let variances = reduced(Reduction::SquaredDistance, &sizes, [x, &means(x, &sizes)?], alpha)?;
    map(if root { &arithmetic::SQRT } else { &arithmetic::COPY }, result, &[Operand(&variances)])
}

/// The reduction for a p-norm, and the power to raise its result to.
fn norm_recipe(p: f64) -> (Reduction, f64) {
    match p {
        0.0 => (Reduction::NonZeros, 1.0),
        1.0 => (Reduction::AbsSum, 1.0),
        2.0 => (Reduction::Dot, 0.5),
        f64::INFINITY => (Reduction::AbsMax, 1.0),
        _ => (Reduction::PowerSum(p), 1.0 / p),
    }
}

pub fn norm(x: &View, p: f64) -> Result<f64> {
    expect_floats(x)?;
    let (reduction, power) = norm_recipe(p);
    Ok(if x.is_empty() { 0.0 } else { total(reduction, x)?.powf(power) })
}

pub fn distance(a: &View, b: &View, p: f64) -> Result<f64> {
    expect_floats(a)?;
    if p == 2.0 {
        return Ok(total_of_pair(Reduction::SquaredDistance, a, b)?.sqrt());
    }
    norm(&compute(&arithmetic::SUB, &[Operand(a), Operand(b)])?, p)
}

/// Norms over the dimensions in which `sizes` is 1.
fn norms(x: &View, p: f64, sizes: &[usize]) -> Result<View> {
    expect_floats(x)?;
    let (reduction, power) = norm_recipe(p);
    let sums = reduced(reduction, sizes, [x; 2], 1.0)?;
    match power {
        1.0 => {}
        0.5 => apply(&arithmetic::SQRT, &sums, &[Operand(&sums)])?,
        _ => apply(&math::POW, &sums, &[Operand(&sums), Number(power)])?,
    }
    Ok(sums)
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
    reduction: Reduction,
    [values, indices]: [&Tensor; 2],
    x: &View,
    dim: usize,
) -> Result<()> {
    index::expect_exact(indices, x.sizes()[dim])?;
    let sizes = x.layout.sizes_with(dim, 1);
    let best = reduced(reduction, &sizes, [x; 2], 1.0)?;
    let positions = View::temporary(&x.place().for_integers(), &sizes)?;
    into_view(Reduction::FirstMatch, &positions, [x, &best.expand(x.sizes())?], Scale::ONE)?;
    values.assign(&best)?;
    index::deliver(indices, &positions)
}

/// Torch7 gives an integer result in the tensors' own type, so it can wrap around.
pub fn dot(a: &View, b: &View) -> Result<f64> {
    let sum = total_of_pair(Reduction::Dot, a, b)?;
    if a.dtype().is_integer() {
        View::of_numbers(a.dtype(), [sum].into_iter())?.first()
    } else {
        Ok(sum)
    }
}

pub fn equal(a: &View, b: &View) -> Result<bool> {
    Ok(a.sizes() == b.sizes() && total_of_pair(Reduction::Differences, a, b)? == 0.0)
}

pub fn count_non_zeros(x: &View) -> Result<usize> {
    expect_elements(x)?;
    Ok(total(Reduction::NonZeros, x)? as usize)
}
