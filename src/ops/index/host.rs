//! Gather and scatter on the host. The indices are a LongTensor whose values are in range.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Direction, MoveIndexed};
use crate::dtype::{Element, Lane, with_element};
use crate::error::Result;
use crate::host::{Array, BLOCK, Feed, pool};
use crate::layout::{Axis, Layout, merge_axes};
use crate::simd::{prefetch, vectorised};

/// How many rows before its turn a row is fetched.
const AHEAD: usize = 4;

/// Whether all of a LongTensor's elements lie from 1 to `size`.
pub fn are_in_range(indices: Array, size: usize) -> bool {
    let (count, all) = (indices.layout.count(), AtomicBool::new(true));
    pool::for_ranges(count, 2 * count, |range| {
        let mut room = [0i64; BLOCK];
        let (mut feed, mut left) = (Feed::new(indices, &mut room), range.len());
        feed.seek(range.start);
        while left > 0 {
            let len = feed.limit().min(left);
            let run = feed.read(len);
            let fits = |index: i64| (index as u64).wrapping_sub(1) < size as u64;
            if !vectorised!(run.distinct(len).iter().fold(true, |all, i| all & fits(i.get()))) {
                all.store(false, Relaxed);
            }
            left -= len;
        }
    });
    all.into_inner()
}

/// Calls `visit` with each cell of `listed`, and the cell of `indexed` that it names. Those that name
/// one cell come in order.
fn pairs<E: Element>(
    op @ &MoveIndexed { direction, indexed, listed, indices, dim: along, .. }: &MoveIndexed,
    visit: impl Fn(&Cell<E>, &Cell<E>) + Sync,
) -> Result<()> {
    let (sizes, strides) = (listed.layout.sizes(), indexed.layout.strides());
    let stride_of = |dim| Some(if dim == along { 0 } else { strides[dim] });
    let bases = Layout::strided(sizes, stride_of, indexed.layout.offset())?;
    let layouts = [&bases, &listed.layout, &indices.view.layout];

    // Threads take parts of a dimension along which they cannot meet.
    let work = listed.count() * if indices.view.layout.strides().contains(&0) { 2 } else { 6 };
    let parts = pool::threads_for(work);
    let can_cut = |&dim: &usize| {
        let is_apart =
            direction == Direction::Gather || dim != along && !indexed.layout.repeats_cells();
        is_apart && sizes[dim] >= parts * if dim + 1 == sizes.len() { 64 } else { 4 }
    };
    match (0..sizes.len()).filter(|_| parts > 1).find(can_cut) {
        None => pairs_in(op, layouts, &visit),
        Some(dim) => pool::run(parts, work, |part| {
            let [start, end] = [part, part + 1].map(|part| part * sizes[dim] / parts);
            let own = layouts.map(|layout| layout.clone().narrow(dim, start, end - start));
            pairs_in(op, own.each_ref(), &visit);
        }),
    }
    Ok(())
}

/// The layouts are of the cells that index 1 would name, of `listed`, and of the indices.
fn pairs_in<E: Element>(
    op: &MoveIndexed,
    layouts: [&Layout; 3],
    visit: &impl Fn(&Cell<E>, &Cell<E>),
) {
    let axes = merge_axes((0..layouts[0].rank()).rev().map(|dim| Axis::of(layouts, dim)));
    let (inner, outer) = (axes[0], *axes.get(1).unwrap_or(&Axis { size: 1, strides: [0; 3] }));
    let (len, stride) = (inner.size, op.indexed.layout.strides()[op.dim]);
    let offset = move |index: &Cell<i64>| (index.get() as usize - 1) * stride;
    let cells = (op.indexed.cells(), op.listed.cells(), op.indices.view.cells::<i64>());
    for mut plane in 0..layouts[0].count() / (len * outer.size) {
        let mut starts = layouts.map(Layout::offset);
        for axis in axes.iter().skip(2) {
            starts = [0, 1, 2].map(|k| starts[k] + plane % axis.size * axis.strides[k]);
            plane /= axis.size;
        }
        for row in 0..outer.size {
            let start = |k: usize| starts[k] + row * outer.strides[k];
            let (named, own, indices) =
                (&cells.0[start(0)..], &cells.1[start(1)..], &cells.2[start(2)..]);
            match inner.strides {
                // A whole row with one index, as in `index`. The processor cannot foresee the next.
                [1, 1, 0] => {
                    if let Some(later) =
                        indices.get(AHEAD * outer.strides[2]).filter(|_| row + AHEAD < outer.size)
                    {
                        prefetch(&named[offset(later)..][..len]);
                    }
                    let (own, named) = (&own[..len], &named[offset(&indices[0])..][..len]);
                    vectorised!(own.iter().zip(named).for_each(|(own, named)| visit(own, named)));
                }
                [1, 0, 0] => {
                    named[offset(&indices[0])..][..len]
                        .iter()
                        .for_each(|named| visit(&own[0], named));
                }
                [0, 1, 1] => {
                    own[..len]
                        .iter()
                        .zip(indices)
                        .for_each(|(own, i)| visit(own, &named[offset(i)]));
                }
                [a, b, c] => {
                    (0..len)
                        .for_each(|i| visit(&own[i * b], &named[i * a + offset(&indices[i * c])]));
                }
            }
        }
    }
}

#[inline(always)]
fn sum<E: Element>(a: E, b: E) -> E {
    match E::IS_INTEGER {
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
