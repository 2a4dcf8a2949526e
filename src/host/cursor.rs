//! Reads and writes a view in row-major order, a block at a time, converting on the way.

use std::cell::Cell;

use super::{Array, Memory};
use crate::dtype::{DType, Element, with_element, with_lane};
use crate::error::{Error, Result};
use crate::layout::{Axes, Dims, Layout};

/// Elements in a block: several operands' blocks fit in the first-level cache.
pub const BLOCK: usize = 512;

/// Where a walk through a layout stands.
pub struct Position {
    axes: Axes<1>,
    counters: Dims,
    cell: usize,
}

impl Position {
    pub fn new(layout: &Layout) -> Self {
        let walk = layout.walk();
        Self { counters: Dims::from_elem(0, walk.axes.len()), axes: walk.axes, cell: walk.offset }
    }

    /// Steps over up to `wanted` evenly spaced cells. Returns the first, the stride and the count.
    #[inline]
    pub fn run(&mut self, wanted: usize) -> (usize, usize, usize) {
        let (first, inner) = (self.cell, self.axes[0]);
        let len = wanted.min(inner.size - self.counters[0]);
        let mut steps = len;
        for (axis, counter) in self.axes.iter().zip(&mut self.counters) {
            *counter += steps;
            self.cell += steps * axis.strides[0];
            if *counter < axis.size {
                break;
            }
            self.cell -= axis.size * axis.strides[0];
            (*counter, steps) = (0, 1);
        }
        (first, inner.strides[0], len)
    }

    #[inline]
    pub fn next_cell(&mut self) -> usize {
        self.run(1).0
    }

    /// Pairs each of `values` with the next cell.
    #[inline]
    fn visit<E, V>(&mut self, cells: &[E], mut values: &mut [V], visit: impl Fn(&E, &mut V)) {
        while !values.is_empty() {
            let (first, stride, len) = self.run(values.len());
            let (now, later) = values.split_at_mut(len);
            if stride == 1 {
                cells[first..first + len]
                    .iter()
                    .zip(now)
                    .for_each(|(cell, value)| visit(cell, value));
            } else {
                for (i, value) in now.iter_mut().enumerate() {
                    visit(&cells[first + i * stride], value);
                }
            }
            values = later;
        }
    }
}

pub struct Cursor<'a> {
    memory: &'a Memory,
    position: Position,
}

impl<'a> Cursor<'a> {
    pub fn new(array: Array<'a>) -> Self {
        Self { memory: array.memory, position: Position::new(array.layout) }
    }

    pub fn read<T: Element>(&mut self, values: &mut [T]) {
        with_element!(self.memory.dtype(), E => {
            let read = |cell: &Cell<E>, value: &mut T| *value = cell.get().cast();
            self.position.visit(self.memory.cells(), values, read);
        });
    }

    pub fn write<T: Element>(&mut self, values: &mut [T]) {
        with_element!(self.memory.dtype(), E => {
            let write = |cell: &Cell<E>, value: &mut T| cell.set(value.cast());
            self.position.visit(self.memory.cells(), values, write);
        });
    }
}

/// The lengths of the blocks that make up `count` elements.
pub fn blocks(count: usize, block: usize) -> impl Iterator<Item = usize> {
    (0..count).step_by(block).map(move |done| block.min(count - done))
}

/// A vector whose allocation may fail.
pub fn vector<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|error| Error::OutOfMemory {
        place: "the host".into(),
        bytes: len as u128 * size_of::<T>() as u128,
        reason: error.to_string(),
    })?;
    values.resize(len, value);
    Ok(values)
}

pub fn read_all<T: Element>(array: Array) -> Result<Vec<T>> {
    let mut values = vector(T::default(), array.layout.count())?;
    Cursor::new(array).read(&mut values);
    Ok(values)
}

/// Writes successive results of `next`, in row-major order.
pub fn fill_with(out: Array, mut next: impl FnMut() -> f64) {
    let (mut cursor, mut block) = (Cursor::new(out), [0.0; BLOCK]);
    for len in blocks(out.layout.count(), BLOCK) {
        block[..len].fill_with(&mut next);
        cursor.write(&mut block[..len]);
    }
}

/// Copies between views of equal count and any types.
pub fn copy(out: Array, source: Array) {
    let count = out.layout.count();
    let dtype = source.memory.dtype();
    if dtype == out.memory.dtype() && out.layout.is_contiguous() && source.layout.is_contiguous() {
        return with_element!(dtype, E => {
            let to = &out.memory.cells::<E>()[out.layout.offset()..][..count];
            let from = &source.memory.cells::<E>()[source.layout.offset()..][..count];
            to.iter().zip(from).for_each(|(to, from)| to.set(from.get()));
        });
    }
    with_lane!(if dtype == DType::Half { DType::Double } else { dtype }, T => {
        let (mut to, mut from) = (Cursor::new(out), Cursor::new(source));
        let mut block = [T::default(); BLOCK];
        for len in blocks(count, BLOCK) {
            from.read(&mut block[..len]);
            to.write(&mut block[..len]);
        }
    });
}
