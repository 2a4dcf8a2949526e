//! Drawing categories by weight, and permutations.

use super::{Tensor, index};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::host::{self, Generator};
use crate::ops::Primitive;
use crate::ops::alias::{AliasTable, DrawAliased};
use crate::ops::index::{Indices, expect_exact};
use crate::ops::multinomial::Multinomial;
use crate::view::View;

/// Draws `count` categories for each row of weights.
pub fn multinomial(
    result: &Tensor,
    weights: &View,
    count: usize,
    replace: bool,
    generator: &mut Generator,
) -> Result<()> {
    ensure!(
        matches!(weights.rank(), 1 | 2),
        "expected a vector or matrix of weights, got {}",
        weights.layout.shape()
    );
    let last = weights.rank() - 1;
    let categories = weights.sizes()[last];
    expect_exact(&result.place(), categories)?;
    let rows = weights.reshaped(&[weights.count() / categories, categories])?;
    let positions = Multinomial { weights: &rows, count, replace, generator }.run()?;
    index::deliver(result, &positions.reshaped(&weights.layout.sizes_with(last, count))?)
}

/// Makes the table from which `draw_aliased` draws in constant time.
pub fn alias_table([aliases, chances]: [&Tensor; 2], weights: &View) -> Result<()> {
    expect_exact(&aliases.place(), weights.count())?;
    let [heights, positions] = AliasTable(weights).run()?;
    chances.assign(&heights)?;
    index::deliver(aliases, &positions)
}

/// Fills `result`, whatever its shape, with draws from an alias table.
pub fn draw_aliased(
    result: &Tensor,
    [aliases, chances]: [&View; 2],
    generator: &mut Generator,
) -> Result<()> {
    chances.expect_floats()?;
    ensure!(chances.rank() == 1, "expected a vector of chances, got {}", chances.layout.shape());
    aliases.layout.expect_sizes("the table of aliases", chances.sizes())?;
    expect_exact(&result.place(), chances.count())?;
    let aliases = &Indices::prepare(aliases, chances, chances.count(), None)?;
    let positions = &View::temporary(&chances.place().for_positions(), result.view()?.sizes())?;
    if positions.is_empty() {
        return Ok(());
    }
    DrawAliased { positions, chances, aliases, generator }.run()?;
    index::deliver(result, positions)
}

/// The numbers 1 to `n`, shuffled.
pub fn permutation(result: &Tensor, n: usize, generator: &mut Generator) -> Result<()> {
    ensure!(n > 0, "the size must be positive");
    expect_exact(&result.place(), n)?;
    let mut order = host::vector(0, n)?;
    order.iter_mut().zip(1usize..).for_each(|(slot, number)| *slot = number);
    for i in 0..n - 1 {
        order.swap(i, i + generator.word() as usize % (n - i));
    }
    result.assign(&View::of_numbers(DType::Long, order.into_iter().map(|number| number as f64))?)
}
