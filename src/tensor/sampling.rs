//! Drawing categories by weight, and permutations.

use super::{Tensor, index};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::host::{BLOCK, Generator, blocks};
use crate::ops::Primitive;
use crate::ops::alias::{AliasTable, DrawAliased};
use crate::ops::index::{Indices, expect_exact};
use crate::ops::multinomial::Multinomial;
use crate::view::{Place, View};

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
    let order = View::temporary(&Place::Host(DType::Long), &[n])?;
    let cells = order.elements::<i64>();
    cells.iter().zip(1..).for_each(|(cell, number)| cell.set(number));
    // With the words drawn first, the cache misses of several swaps overlap.
    let mut words = [0; BLOCK];
    for (start, len) in (0..).step_by(BLOCK).zip(blocks(n - 1, BLOCK)) {
        generator.fill(&mut words[..len]);
        for (i, &word) in (start..).zip(&words[..len]) {
            cells[i].swap(&cells[i + word as usize % (n - i)]);
        }
    }
    result.assign(&order)
}
