//! Sorting and selection along one dimension. Equal elements keep their order, and NaN is greater
//! than every number.

use std::ops::Range;

use super::reduce::{into_view, reduced};
use super::{Resolve, Tensor, View, index};
use crate::backend::{Backend, Indices, Scale};
use crate::error::{Result, ensure};
use crate::expr::Reduction;
use crate::host::{self, Host};
use crate::stream::{Rows, Stream};

/// Values, and their integer positions counted from 0.
pub type Picked = [View; 2];

/// Room for `kept` elements of each line of `x`.
fn room(x: &View, kept: usize) -> Result<Picked> {
    let (sizes, place) = (x.layout.sizes_with(x.rank() - 1, kept), x.place());
    Ok([View::temporary(&place, &sizes)?, View::temporary(&place.for_integers(), &sizes)?])
}

/// What sorting the last dimension puts at `ranks`, which are one rank or start at 0.
pub fn ranked(x: &View, ranks: Range<usize>, descending: bool) -> Result<Picked> {
    let last = x.rank() - 1;
    let Some(stream) = x.stream() else {
        let picked = room(x, ranks.len())?;
        host::order::ranked(Host.pair(picked.each_ref())?, Host.array(x)?, ranks, descending)?;
        return Ok(picked);
    };
    let (x, length) = (x.contiguous()?, x.sizes()[last]);
    let rows = Rows { array: stream.array(&x)?, length, descending, labels: None };
    let sort = |rows: Rows| {
        let sorted = room(&x, rows.length)?;
        stream.sort(rows, stream.pair(sorted.each_ref())?).map(|()| sorted)
    };
    if stream.selection_pays(length, ranks.len()) {
        let picked = room(&x, ranks.len())?;
        let [values, positions] = stream.pair(picked.each_ref())?;
        stream.select(rows, ranks.end - 1, [values, positions])?;
        return match ranks.len() {
            1 => Ok(picked),
            length => sort(Rows { array: values, length, labels: Some(positions.buffer), ..rows }),
        };
    }
    let sorted = sort(rows)?;
    Ok(sorted.map(|view| view.map_layout(|layout| layout.narrow(last, ranks.start, ranks.len()))))
}

/// Runs `pick` with `dim` as the last dimension, and gives the results values and indices.
fn along(
    [values, indices]: [&Tensor; 2],
    x: &View,
    dim: usize,
    pick: impl FnOnce(&View) -> Result<Picked>,
) -> Result<()> {
    index::expect_exact(indices, x.sizes()[dim])?;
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
    along(results, x, dim, |lines| ranked(lines, 0..k, descending))
}

pub fn kth_smallest(results: [&Tensor; 2], x: &View, k: i64, dim: usize) -> Result<()> {
    let k = checked_rank(k, x.sizes()[dim])?;
    along(results, x, dim, |lines| ranked(lines, k - 1..k, false))
}

/// The lower of the two middle elements, when the length is even.
pub fn median(results: [&Tensor; 2], x: &View, dim: usize) -> Result<()> {
    kth_smallest(results, x, x.sizes()[dim].div_ceil(2) as i64, dim)
}

/// The least of the most frequent elements, and its last index.
pub fn mode(results: [&Tensor; 2], x: &View, dim: usize) -> Result<()> {
    along(results, x, dim, |lines| {
        let picked = room(lines, 1)?;
        match lines.stream() {
            Some(stream) => mode_on_device(stream, &picked, lines)?,
            None => host::order::mode(Host.pair(picked.each_ref())?, Host.array(lines)?)?,
        }
        Ok(picked)
    })
}

fn mode_on_device(stream: &Stream, picked: &Picked, lines: &View) -> Result<()> {
    let (last, sizes) = (lines.rank() - 1, picked[0].sizes());
    let length = lines.sizes()[last];
    let sorted = ranked(lines, 0..length, false)?;
    let scores = View::temporary(&lines.place(), &lines.layout.sizes_with(last, length + 1))?;
    stream.score_runs(stream.array(&scores)?, stream.array(&sorted[0])?, length)?;

    let best = reduced(Reduction::Max, sizes, [&scores; 2], 1.0)?.expand(scores.sizes())?;
    let ends = View::temporary(&lines.place().for_integers(), sizes)?;
    into_view(Reduction::FirstMatch, &ends, [&scores, &best], Scale::ONE)?;
    picked.iter().zip(&sorted).try_for_each(|(out, source)| {
        let indices = Indices { array: stream.array(&ends)?, dim: last, op: "mode", checked: true };
        stream.gather(stream.array(out)?, stream.array(source)?, indices)
    })
}
