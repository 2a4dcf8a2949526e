//! Histograms, and distances between all pairs of rows.

use super::elementwise::map;
use super::reduce::{into_view, reduced, total};
use super::{Resolve, Tensor, View};
use crate::backend::Scale;
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::expr::Input::{Number, Tensor as Operand};
use crate::expr::{Reduction, arithmetic};
use crate::host::{self, Host};

#[derive(Clone, Copy)]
pub struct Bins {
    pub count: usize,
    /// Equal limits stand for the least and the greatest element.
    pub limits: [f64; 2],
}

fn expect_finite([low, high]: [f64; 2], dtype: DType) -> Result<()> {
    let largest = if dtype == DType::Float { f32::MAX.into() } else { f64::MAX };
    ensure!(
        ![low, high, high - low].iter().any(|value| value.abs() > largest),
        "the range from {low:e} to {high:e} is too wide for bins"
    );
    Ok(())
}

/// Integer counts for each row of the matrix `x`.
fn count_rows(x: &View, Bins { count, limits }: Bins) -> Result<View> {
    let place = x.place();
    let counts = View::temporary(&place.for_integers(), &[x.sizes()[0], count])?;
    let round =
        |limit: f64| if x.dtype() == DType::Float { f64::from(limit as f32) } else { limit };
    let limits = limits.map(round);
    let given = limits[0] != limits[1];
    let Some(stream) = x.stream() else {
        let found = || Ok([total(Reduction::Min, x)?, total(Reduction::Max, x)?]);
        let limits = if given { limits } else { found()? };
        expect_finite(limits, x.dtype())?;
        host::histogram::histogram(Host.array(&counts)?, Host.array(x)?, limits)?;
        return Ok(counts);
    };

    let (x, range) = (x.contiguous()?, View::temporary(&place, &[2, 1])?);
    if given {
        expect_finite(limits, x.dtype())?;
        range.copy_from(&View::of_numbers(DType::Float, limits.into_iter())?)?;
    } else {
        for (i, reduction) in [Reduction::Min, Reduction::Max].into_iter().enumerate() {
            let limit = range.map_layout(|layout| layout.narrow(0, i, 1));
            into_view(reduction, &limit, [&x; 2], Scale::ONE)?;
        }
    }
    counts.fill(0.0)?;
    stream.histogram(stream.array(&counts)?, stream.array(&x)?, stream.array(&range)?, given)?;
    Ok(counts)
}

/// One histogram of everything, or with `by_rows` one for each row of a matrix.
pub fn histogram(result: &Tensor, x: &View, bins: Bins, by_rows: bool) -> Result<()> {
    ensure!(!x.dtype().is_integer(), "not defined for a {}", x.place().class().tensor_name());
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
    map(&arithmetic::COUNT_TO_NUMBER, result, &[Operand(&counts)])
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
    let sums = reduced(Reduction::SquaredDistance, &[rows, columns, 1], pairs, 1.0)?;
    let sums = sums.map_layout(|layout| layout.select(2, 0));
    map(&arithmetic::MUL, result, &[Operand(&sums), Number(gain)])
}
