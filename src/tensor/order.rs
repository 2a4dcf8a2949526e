//! Sorting and selection along one dimension. Equal elements keep their order, and NaN is greater
//! than every number.

use super::{Tensor, index};
use crate::error::{Result, ensure};
use crate::ops::Primitive;
use crate::ops::index::expect_exact;
use crate::ops::mode::Mode;
use crate::ops::sort::Ranked;
use crate::view::View;

/// Runs `pick` with `dim` as the last dimension, and gives the results values and indices.
fn along(
    [values, indices]: [&Tensor; 2],
    x: &View,
    dim: usize,
    pick: impl FnOnce(&View) -> Result<[View; 2]>,
) -> Result<()> {
    expect_exact(&indices.place(), x.sizes()[dim])?;
    let swapped = |view: &View| view.map_layout(|layout| layout.transpose(dim, x.rank() - 1));
    let [picked, positions] = pick(&swapped(x))?;
    values.assign(&swapped(&picked))?;
    index::deliver(indices, &swapped(&positions))
}

fn checked_rank(k: i64, length: usize) -> Result<usize> {
    ensure!((1..=length as i64).contains(&k), "k is {k}, out of range 1 to {length}");
    Ok(k as usize)
}

pub fn sort(results: [&Tensor; 2], x: &View, dim: usize, descending: bool) -> Result<()> {
    top(results, x, x.sizes()[dim] as i64, dim, descending)
}

/// The first `k` elements in sorted order.
pub fn top(results: [&Tensor; 2], x: &View, k: i64, dim: usize, descending: bool) -> Result<()> {
    let k = checked_rank(k, x.sizes()[dim])?;
    along(results, x, dim, |x| Ranked { x, ranks: 0..k, descending }.run())
}

pub fn kth_smallest(results: [&Tensor; 2], x: &View, k: i64, dim: usize) -> Result<()> {
    let k = checked_rank(k, x.sizes()[dim])?;
    along(results, x, dim, |x| Ranked { x, ranks: k - 1..k, descending: false }.run())
}

/// The lower of the two middle elements, when the length is even.
pub fn median(results: [&Tensor; 2], x: &View, dim: usize) -> Result<()> {
    kth_smallest(results, x, x.sizes()[dim].div_ceil(2) as i64, dim)
}

/// The least of the most frequent elements, and its last index.
pub fn mode(results: [&Tensor; 2], x: &View, dim: usize) -> Result<()> {
    along(results, x, dim, |lines| Mode(lines).run())
}
