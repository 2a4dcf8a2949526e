//! Drawing categories by weight. The host follows Torch7's stream draw by draw. A device makes its
//! own noise, keyed from that stream.

use super::random::uniform_on_device;
use super::reduce::expect_floats;
use super::reduce::{into_view, reduced};
use super::{Resolve, Tensor, View, index, order};
use crate::backend::Scale;
use crate::error::{Result, ensure};
use crate::expr::Reduction;
use crate::host::{self, Cursor, Generator, Host, sampling};
use crate::stream::Stream;

fn positions_like(x: &View, sizes: &[usize]) -> Result<View> {
    View::temporary(&x.place().for_integers(), sizes)
}

/// Draws `count` categories for each row of weights.
pub fn multinomial(
    result: &Tensor,
    weights: &View,
    count: usize,
    replace: bool,
    generator: &mut Generator,
) -> Result<()> {
    expect_floats(weights)?;
    ensure!(
        matches!(weights.rank(), 1 | 2),
        "expected a vector or matrix of weights, got {}",
        weights.layout.shape()
    );
    let last = weights.rank() - 1;
    let categories = weights.sizes()[last];
    ensure!(count > 0, "the number of samples must be positive");
    ensure!(
        replace || count <= categories,
        "cannot draw {count} of {categories} categories without replacement"
    );
    index::expect_exact(result, categories)?;

    let rows = weights.reshaped(&[weights.count() / categories, categories])?;
    let positions = match weights.stream() {
        None => draw_on_host(&rows, count, replace, generator)?,
        Some(stream) if replace || count == 1 => {
            draw_with_replacement(stream, &rows.contiguous()?, count, generator)?
        }
        Some(stream) => draw_distinct(stream, &rows.contiguous()?, count, generator)?,
    };
    index::deliver(result, &positions.reshaped(&weights.layout.sizes_with(last, count))?)
}

fn draw_on_host(
    rows: &View,
    count: usize,
    replace: bool,
    generator: &mut Generator,
) -> Result<View> {
    let positions = positions_like(rows, &[rows.sizes()[0], count])?;
    let (mut weights, mut draws) = (host::vector(0.0, rows.sizes()[1])?, host::vector(0, count)?);
    let [mut source, mut target] = Host.pair([rows, &positions])?.map(Cursor::new);
    for _ in 0..rows.sizes()[0] {
        source.read(&mut weights);
        sampling::multinomial(&mut draws, &weights, replace, generator)?;
        target.write(&mut draws);
    }
    Ok(positions)
}

fn draw_with_replacement(
    stream: &Stream,
    rows: &View,
    count: usize,
    generator: &mut Generator,
) -> Result<View> {
    let sizes = [rows.sizes()[0], count, Stream::noise_per_draw(rows.sizes()[1])];
    let (positions, noise) =
        (positions_like(rows, &sizes[..2])?, uniform_on_device(rows, &sizes, generator)?);
    stream.draw_with_replacement(
        stream.array(&positions)?,
        stream.array(rows)?,
        stream.array(&noise)?,
    )?;
    Ok(positions)
}

fn draw_distinct(
    stream: &Stream,
    rows: &View,
    count: usize,
    generator: &mut Generator,
) -> Result<View> {
    let noise = uniform_on_device(rows, &[rows.count(), 2], generator)?;
    let times = View::temporary(&rows.place(), rows.sizes())?;
    stream.time_arrivals(stream.array(&times)?, stream.array(rows)?, stream.array(&noise)?)?;
    let [earliest, positions] = order::ranked(&times, 0..count, false)?;
    stream.expect_arrivals(stream.array(&earliest)?)?;
    Ok(positions)
}

/// Makes the table from which `draw_aliased` draws in constant time.
pub fn alias_table([aliases, chances]: [&Tensor; 2], weights: &View) -> Result<()> {
    expect_floats(weights)?;
    ensure!(weights.rank() == 1, "expected a vector of weights, got {}", weights.layout.shape());
    index::expect_exact(aliases, weights.count())?;
    let kept = View::temporary(&weights.place(), weights.sizes())?;
    let positions = positions_like(weights, weights.sizes())?;

    if let Some(stream) = weights.stream() {
        let (weights, heaviest) = (&weights.contiguous()?, positions_like(weights, &[1])?);
        let total = reduced(Reduction::Sum, &[1], [weights; 2], 1.0)?;
        let peak = reduced(Reduction::Max, &[1], [weights; 2], 1.0)?.expand(weights.sizes())?;
        into_view(Reduction::FirstMatch, &heaviest, [weights, &peak], Scale::ONE)?;
        let (table, summary) =
            (stream.pair([&kept, &positions])?, stream.pair([&total, &heaviest])?);
        stream.alias_table(table, stream.array(weights)?, summary)?;
    } else {
        let mut heights = weights.numbers()?;
        Cursor::new(Host.array(&positions)?).write(&mut sampling::alias_table(&mut heights)?);
        Cursor::new(Host.array(&kept)?).write(&mut heights);
    }
    chances.assign(&kept)?;
    index::deliver(aliases, &positions)
}

/// Fills `result`, whatever its shape, with draws from an alias table.
pub fn draw_aliased(
    result: &Tensor,
    [aliases, chances]: [&View; 2],
    generator: &mut Generator,
) -> Result<()> {
    expect_floats(chances)?;
    ensure!(chances.rank() == 1, "expected a vector of chances, got {}", chances.layout.shape());
    aliases.layout.expect_sizes("the table of aliases", chances.sizes())?;
    let (count, out) = (chances.count(), result.view()?);
    index::expect_exact(result, count)?;
    let aliases = index::prepare(aliases, &chances.place(), count, None)?;
    if out.is_empty() {
        return Ok(());
    }

    let Some(stream) = chances.stream() else {
        let (chances, aliases) = (chances.numbers()?, aliases.view.numbers()?);
        host::fill_with(Host.array(&out)?, || {
            let column = (generator.unit() * count as f64) as usize;
            if generator.unit() < chances[column] { column as f64 + 1.0 } else { aliases[column] }
        });
        return Ok(());
    };
    let positions = positions_like(chances, out.sizes())?;
    let noise = uniform_on_device(chances, &[out.count(), 3], generator)?;
    let table = [&chances.contiguous()?, &aliases.view.contiguous()?];
    let [draws, noise] = stream.pair([&positions, &noise])?;
    stream.draw_aliased(draws, stream.pair(table)?, aliases.checked, noise)?;
    index::deliver(result, &positions)
}
