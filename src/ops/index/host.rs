//! Gather and scatter on the host. The indices are a LongTensor whose values are in range.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Direction, MoveIndexed};
use crate::dtype::{Element, Lane, with_element};
use crate::error::Result;
use crate::host::{Array, BLOCK, Feed, pool};
use crate::layout::{Axis, Layout, merge_axes};
use crate::simd::{WIDTH, prefetch, vectorised};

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

    let (last, index_strides) = (sizes.len() - 1, indices.view.layout.strides());
    let moves_rows = index_strides[last] == 0 && sizes[last] >= WIDTH;
    let work = listed.count() * if moves_rows { 2 } else { 6 };
    let is_gather = direction == Direction::Gather;
    let parts =
        if is_gather || !indexed.layout.repeats_cells() { pool::threads_for(work) } else { 1 };

    // Threads take parts of a dimension along which they cannot meet, or else share out the indices.
    let can_cut = |&dim: &usize| {
        (is_gather || dim != along) && sizes[dim] >= parts * if dim == last { 1024 } else { 4 }
    };
    match (0..=last).filter(|_| parts > 1).find(can_cut) {
        Some(dim) => pool::run(parts, work, |part| {
            let [start, end] = [part, part + 1].map(|part| part * sizes[dim] / parts);
            let own = layouts.map(|layout| layout.clone().narrow(dim, start, end - start));
            pairs_in(op, own.each_ref(), [0, 1], &visit);
        }),
        None if moves_rows => {
            pool::run(parts, work, |part| pairs_in(op, layouts, [part, parts], &visit))
        }
        None => pairs_in(op, layouts, [0, 1], &visit),
    }
    Ok(())
}

/// The layouts are of the cells that index 1 would name, of `listed`, and of the indices. A row is
/// left to another of the `parts` unless its first index falls to this one.
fn pairs_in<E: Element>(
    op: &MoveIndexed,
    layouts: [&Layout; 3],
    [part, parts]: [usize; 2],
    visit: &impl Fn(&Cell<E>, &Cell<E>),
) {
    let is_own = |index: &Cell<i64>| parts == 1 || index.get() as usize / 4 % parts == part;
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
            // The processor cannot foresee which row comes next.
            if inner.strides == [1, 1, 0]
                && row + AHEAD < outer.size
                && let later = &indices[AHEAD * outer.strides[2]]
                && is_own(later)
            {
                prefetch(&named[offset(later)..][..len]);
            }
            match inner.strides {
                _ if !is_own(&indices[0]) => {}
                // A whole row with one index, as in `index`.
                [1, 1, 0] => {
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
