//! Gather and scatter on the host. The indices are a LongTensor whose values are in range.

use std::cell::Cell;

use super::cursor::Position;
use super::{Array, Element, Lane, Memory, with_element};
use crate::backend::{Indices, Scatter};
use crate::error::{Error, Result};
use crate::layout::{Axis, Layout, merge_axes};

/// Checks an index counted from 1, and returns it counted from 0.
pub fn position(index: f64, size: usize) -> Result<usize> {
    if index >= 1.0 && index < size as f64 + 1.0 {
        return Ok(index as usize - 1);
    }
    Err(Error::Index { index, size })
}

/// Calls `visit` with each cell of `listed`, in order, and the cell of `indexed` that it names.
fn pairs<E: Element>(
    indexed: Array,
    listed: Array,
    indices: &Indices<Memory>,
    visit: impl Fn(&Cell<E>, &Cell<E>),
) -> Result<()> {
    let (sizes, strides) = (listed.layout.sizes(), indexed.layout.strides());
    let stride_of = |dim| Some(if dim == indices.dim { 0 } else { strides[dim] });
    let bases = Layout::strided(sizes, stride_of, indexed.layout.offset())?;
    let layouts = [&bases, listed.layout, indices.array.layout];
    let inner = merge_axes((0..sizes.len()).rev().map(|dim| Axis::of(layouts, dim)))[0];

    let (indexed_cells, listed_cells) = (indexed.buffer.cells(), listed.buffer.cells());
    let index_cells = indices.array.buffer.cells::<i64>();
    let mut positions = layouts.map(Position::new);
    for _ in 0..listed.layout.count() / inner.size {
        let starts = positions.each_mut().map(|position| position.run(inner.size).0);
        if inner.strides == [1, 1, 0] {
            // A whole row with one index, as in `index`. This loop can use vectors.
            let [base, own, index] = starts;
            let first = base + (index_cells[index].get() as usize - 1) * strides[indices.dim];
            let row = listed_cells[own..][..inner.size].iter().zip(&indexed_cells[first..]);
            row.for_each(|(own, named)| visit(own, named));
            continue;
        }
        for i in 0..inner.size {
            let [base, own, index] = [0, 1, 2].map(|k| starts[k] + i * inner.strides[k]);
            let slice = index_cells[index].get() as usize - 1;
            visit(&listed_cells[own], &indexed_cells[base + slice * strides[indices.dim]]);
        }
    }
    Ok(())
}

pub fn gather(out: Array, source: Array, indices: &Indices<Memory>) -> Result<()> {
    with_element!(out.buffer.dtype(), E => {
        pairs::<E>(source, out, indices, |to, from| to.set(from.get()))
    })
}

pub fn scatter(mode: Scatter, out: Array, source: Array, indices: &Indices<Memory>) -> Result<()> {
    fn sum<E: Element>(a: E, b: E) -> E {
        match E::DTYPE.is_integer() {
            true => a.cast::<i64>().plus(b.cast()).cast(),
            false => E::from_f64(a.to_f64() + b.to_f64()),
        }
    }
    with_element!(out.buffer.dtype(), E => match mode {
        Scatter::Add => pairs::<E>(out, source, indices, |from, to| to.set(sum(to.get(), from.get()))),
        _ => pairs::<E>(out, source, indices, |from, to| to.set(from.get())),
    })
}
