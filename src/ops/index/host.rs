//! Gather and scatter on the host. The indices are a LongTensor whose values are in range.

use std::cell::Cell;

use super::{Direction, MoveIndexed};
use crate::dtype::{Element, Lane, with_element};
use crate::error::Result;
use crate::host::Position;
use crate::layout::{Axis, Layout, merge_axes};

/// Calls `visit` with each cell of `listed`, in order, and the cell of `indexed` that it names.
fn pairs<E: Element>(
    &MoveIndexed { indexed, listed, indices, dim: along, .. }: &MoveIndexed,
    visit: impl Fn(&Cell<E>, &Cell<E>),
) -> Result<()> {
    let (sizes, strides) = (listed.layout.sizes(), indexed.layout.strides());
    let stride_of = |dim| Some(if dim == along { 0 } else { strides[dim] });
    let bases = Layout::strided(sizes, stride_of, indexed.layout.offset())?;
    let layouts = [&bases, &listed.layout, &indices.view.layout];
    let inner = merge_axes((0..sizes.len()).rev().map(|dim| Axis::of(layouts, dim)))[0];

    let (indexed_cells, listed_cells) = (indexed.cells(), listed.cells());
    let index_cells = indices.view.cells::<i64>();
    let mut positions = layouts.map(Position::new);
    for _ in 0..listed.layout.count() / inner.size {
        let starts = positions.each_mut().map(|position| position.run(inner.size).0);
        if inner.strides == [1, 1, 0] {
            // A whole row with one index, as in `index`. This loop can use vectors.
            let [base, own, index] = starts;
            let first = base + (index_cells[index].get() as usize - 1) * strides[along];
            let row = listed_cells[own..][..inner.size].iter().zip(&indexed_cells[first..]);
            row.for_each(|(own, named)| visit(own, named));
            continue;
        }
        for i in 0..inner.size {
            let [base, own, index] = [0, 1, 2].map(|k| starts[k] + i * inner.strides[k]);
            let slice = index_cells[index].get() as usize - 1;
            visit(&listed_cells[own], &indexed_cells[base + slice * strides[along]]);
        }
    }
    Ok(())
}

fn sum<E: Element>(a: E, b: E) -> E {
    match E::DTYPE.is_integer() {
        true => a.cast::<i64>().plus(b.cast()).cast(),
        false => E::from_f64(a.to_f64() + b.to_f64()),
    }
}

pub fn run(op: &MoveIndexed) -> Result<()> {
    with_element!(op.indexed.dtype(), E => match op.direction {
        Direction::Gather => pairs::<E>(op, |to, from| to.set(from.get())),
        Direction::Add => pairs::<E>(op, |from, to| to.set(sum(to.get(), from.get()))),
        Direction::Assign | Direction::Fill => pairs::<E>(op, |from, to| to.set(from.get())),
    })
}
