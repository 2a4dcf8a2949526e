//! Copies between views of equal count and any types, in the order that suits the caches.

use super::transfer::{Plane, transfer};
use super::{Array, BLOCK, Cursor, Position, blocks, pool};
use crate::dtype::{DType, Element, with_element, with_lane};
use crate::layout::{Axes, Axis, Grid, merge_axes};
use crate::simd::{WIDTH, as_cells};

/// The side of a tile that is transposed in the first-level cache.
const SIDE: usize = 64;

/// Elements in a tile of any other shape.
const TILE: usize = 1 << 13;

/// The two share no cell.
pub fn copy(out: Array, source: Array) {
    let count = out.layout.count();
    let dtypes = [out, source].map(|array| array.memory.dtype());
    let work = count * (dtypes[0].bytes() + dtypes[1].bytes()) / 8;
    if out.layout.is_contiguous() && source.layout.is_contiguous() {
        let offsets = [out, source].map(|array| array.layout.offset());
        return pool::for_ranges(count, work, |range| {
            let axes = [range.len(), 1].map(|size| Axis { size, strides: [1; 2] });
            copy_tile(out, source, offsets.map(|offset| offset + range.start), axes);
        });
    }
    match (count > BLOCK).then(|| joint_axes(out, source)).flatten() {
        Some(axes) => copy_tiles(out, source, axes, 2 * work),
        None => with_lane!(if dtypes[1] == DType::Half { DType::Double } else { dtypes[1] }, T => {
            let (mut to, mut from) = (Cursor::new(out), Cursor::new(source));
            let mut block = [T::default(); BLOCK];
            for len in blocks(count, BLOCK) {
                from.read(&mut block[..len]);
                to.write(&mut block[..len]);
            }
        }),
    }
}

pub fn fill<T: Element>(out: Array, value: T) {
    let (count, bytes) = (out.layout.count(), out.memory.dtype().bytes());
    pool::for_ranges(count, count * bytes / 4, |range| {
        let (mut position, mut left, cell) =
            (Position::new(out.layout), range.len(), [std::cell::Cell::new(value)]);
        position.seek(range.start);
        while left > 0 {
            let (first, strides, sizes) = position.plane(left);
            with_element!(out.memory.dtype(), E => {
                let to = Plane::new(&out.memory.cells::<E>()[first..], strides);
                transfer(to, Plane::new(&cell, [0; 2]), sizes);
            });
            left -= sizes[0] * sizes[1];
        }
    });
}

/// Loops that serve both, in the order of the result's memory. None if there are none, or if the
/// order matters.
fn joint_axes(out: Array, source: Array) -> Option<Axes<2>> {
    let (walks, mut grid) =
        ([out.layout.walk(), source.layout.walk()], Grid::new(out.layout.count()));
    if out.layout.repeats_cells() || !walks.iter().all(|walk| grid.include(walk)) {
        return None;
    }
    let axis = |(size, step)| Axis { size, strides: walks.each_ref().map(|w| w.stride_at(step)) };
    let mut axes: Axes<2> = grid.loops().map(axis).collect();
    axes.sort_unstable_by_key(|axis| axis.strides[0]);
    Some(merge_axes(axes))
}

/// A tile spans the axis along which the result is densest, and the best other one for the source.
fn copy_tiles(out: Array, source: Array, mut axes: Axes<2>, work: usize) {
    let inner = axes[0];
    let densest = (1..axes.len()).filter(|&i| axes[i].strides[1] > 0);
    match densest.min_by_key(|&i| axes[i].strides[1]) {
        Some(i) if axes[i].strides[1] < inner.strides[1] => axes.swap(1, i),
        _ if axes.len() == 1 => axes.push(Axis { size: 1, strides: [0; 2] }),
        _ => {}
    }
    let len = match is_crossed([inner, axes[1]]) {
        true => SIDE,
        false if inner.strides[1] > 1 => inner.size.min(TILE / axes[1].size.min(WIDTH)),
        false => inner.size.min(TILE),
    };
    let rows = if is_crossed([inner, axes[1]]) { SIDE } else { TILE / len };
    let spans = || [len, rows].into_iter().chain(std::iter::repeat(1)).zip(&axes);
    let tiles = spans().map(|(span, axis)| axis.size.div_ceil(span)).product();
    pool::run(tiles, work, |mut tile| {
        let mut offsets = [out, source].map(|array| array.layout.offset());
        let mut own = [axes[0], axes[1]];
        for (i, (span, axis)) in spans().enumerate() {
            let steps = axis.size.div_ceil(span);
            let start = tile % steps * span;
            tile /= steps;
            offsets = [0, 1].map(|k| offsets[k] + start * axis.strides[k]);
            if let Some(own) = own.get_mut(i) {
                own.size = span.min(axis.size - start);
            }
        }
        copy_tile(out, source, offsets, own);
    });
}

/// Whether each step along the result's rows takes the source to another cache line, whose rest
/// belongs to later rows.
fn is_crossed([inner, outer]: [Axis<2>; 2]) -> bool {
    inner.strides[1] >= SIDE && outer.strides[1] == 1 && inner.size.min(outer.size) >= WIDTH
}

fn copy_tile(out: Array, source: Array, offsets: [usize; 2], axes: [Axis<2>; 2]) {
    let (sizes, strides) = (axes.map(|axis| axis.size), |k: usize| axes.map(|a| a.strides[k]));
    with_element!(out.memory.dtype(), D => {
        let to = Plane::new(&out.memory.cells::<D>()[offsets[0]..], strides(0));
        let fetch = |to: Plane<D>, [len, rows]: [usize; 2], crossed: bool| {
            with_element!(source.memory.dtype(), S => {
                let from = Plane::new(&source.memory.cells::<S>()[offsets[1]..], strides(1));
                transfer(to, if crossed { from.transposed() } else { from }, [len, rows]);
            })
        };
        match is_crossed(axes) {
            true => through_cache(to, sizes, |tile| fetch(tile, [sizes[1], sizes[0]], true)),
            false => fetch(to, sizes, false),
        }
    });
}

/// Lets `fill` write the transpose of a tile, so that both sides are reached in whole lines.
#[inline(never)]
fn through_cache<T: Element>(to: Plane<T>, sizes: [usize; 2], fill: impl FnOnce(Plane<T>)) {
    // Rows a power of two apart would evict each other.
    const PITCH: usize = SIDE + 8;
    let mut room = [T::default(); SIDE * PITCH];
    let tile = Plane::new(as_cells(&mut room), [1, PITCH]);
    fill(tile);
    transfer(to, tile.transposed(), sizes);
}
