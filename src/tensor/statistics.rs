//! Histograms, and distances between all pairs of rows.

use super::Tensor;
use super::elementwise::map;
use crate::error::{Result, ensure};
use crate::expr::Input::{Number, Tensor as Operand};
use crate::expr::{arithmetic, reductions};
use crate::ops::Primitive;
use crate::ops::histogram::Histogram;
use crate::ops::reduce::reduced;
use crate::view::View;

#[derive(Clone, Copy)]
pub struct Bins {
    pub count: usize,
    /// Equal limits stand for the least and the greatest element.
    pub limits: [f64; 2],
}

/// Integer counts for each row of the matrix `x`.
fn count_rows(x: &View, Bins { count, limits }: Bins) -> Result<View> {
    let counts = View::temporary(&x.place().for_positions(), &[x.sizes()[0], count])?;
    let limits = Some(limits.map(|limit| x.dtype().lane().rounded(limit)));
    Histogram { counts: &counts, x, limits: limits.filter(|[low, high]| low != high) }.run()?;
    Ok(counts)
}

/// One histogram of everything, or with `by_rows` one for each row of a matrix.
pub fn histogram(result: &Tensor, x: &View, bins: Bins, by_rows: bool) -> Result<()> {
    x.expect_floats()?;
    ensure!(bins.count > 0, "the number of bins must be positive");
    ensure!(!by_rows || x.rank() == 2, "expected a matrix, got {}", x.layout.shape());
    if x.is_empty() {
        ensure!(bins.limits[0] != bins.limits[1], "the tensor is empty, so it has no range");
        return result.resized(&[bins.count])?.fill(0.0);
    }
    let counts = match by_rows {
        true => count_rows(x, bins)?,
        false => count_rows(&x.reshaped(&[1, x.count()])?, bins)?.reshaped(&[bins.count])?,
    };
    result.assign(&counts)
}

/// `gain` times the squared distance from each slice of `a` to each slice of `b`.
pub fn squared_distances(result: &Tensor, a: &View, b: &View, gain: f64) -> Result<()> {
    ensure!(!a.is_empty() && !b.is_empty(), "the tensor is empty");
    let (rows, columns) = (a.sizes()[0], b.sizes()[0]);
    let (length, other) = (a.count() / rows, b.count() / columns);
    ensure!(length == other, "slices of {length} and {other} elements cannot be compared");
    let spread = |x: &View, dim| {
        let slices = x.reshaped(&[x.sizes()[0], length])?;
        slices.map_layout(|layout| layout.unsqueeze(dim)).expand(&[rows, columns, length])
    };
    let pairs = [&spread(a, 1)?, &spread(b, 0)?];
    let sums = reduced(&reductions::SQUARED_DISTANCE, &[rows, columns, 1], pairs)?;
    let sums = sums.map_layout(|layout| layout.select(2, 0));
    map(&arithmetic::MUL, result, &[Operand(&sums), Number(gain)])
}
