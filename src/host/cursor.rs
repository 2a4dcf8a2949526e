//! Reads and writes a view in row-major order, a block at a time, converting on the way.

use super::transfer::{Plane, transfer};
use super::{Array, Memory};
use crate::dtype::{Element, with_element};
use crate::error::{Error, Result};
use crate::layout::{Axes, Axis, Dims, Layout};
use crate::simd::as_cells;

/// Elements in a block: several operands' blocks fit in the first-level cache.
pub const BLOCK: usize = 512;

/// Where a walk through a layout stands.
pub struct Position {
    axes: Axes<1>,
    counters: Dims,
    offset: usize,
    cell: usize,
}

impl Position {
    #[inline]
    pub fn new(layout: &Layout) -> Self {
        let walk = layout.walk();
        let counters = Dims::from_elem(0, walk.axes.len());
        Self { counters, axes: walk.axes, offset: walk.offset, cell: walk.offset }
    }

    /// Goes to an element, counted from the first.
    pub fn seek(&mut self, mut index: usize) {
        self.cell = self.offset;
        for (axis, counter) in self.axes.iter().zip(&mut self.counters) {
            (*counter, index) =
                if index < axis.size { (index, 0) } else { (index % axis.size, index / axis.size) };
            self.cell += *counter * axis.strides[0];
        }
    }

    /// Innermost first.
    pub fn axes(&self) -> &[Axis<1>] {
        &self.axes
    }

    /// The evenly spaced cells that come next.
    #[inline]
    pub fn left_in_run(&self) -> usize {
        self.axes[0].size - self.counters[0]
    }

    #[inline]
    fn advance(&mut self, along: usize, mut steps: usize) {
        for (axis, counter) in self.axes.iter().zip(&mut self.counters).skip(along) {
            *counter += steps;
            self.cell += steps * axis.strides[0];
            if *counter < axis.size {
                break;
            }
            self.cell -= axis.size * axis.strides[0];
            (*counter, steps) = (0, 1);
        }
    }

    /// Steps over up to `wanted` evenly spaced cells. Returns the first, the stride and the count.
    #[inline]
    pub fn run(&mut self, wanted: usize) -> (usize, usize, usize) {
        let (first, len) = (self.cell, wanted.min(self.left_in_run()));
        self.advance(0, len);
        (first, self.axes[0].strides[0], len)
    }

    #[inline]
    pub fn next_cell(&mut self) -> usize {
        self.run(1).0
    }

    /// As `run`, over several whole runs if it can. Returns the first cell, the strides and sizes.
    pub(super) fn plane(&mut self, wanted: usize) -> (usize, [usize; 2], [usize; 2]) {
        match self.axes[..] {
            [inner, outer, ..] if self.counters[0] == 0 && wanted >= 2 * inner.size => {
                let (first, rows) = (self.cell, outer.size - self.counters[1]);
                let rows = rows.min(wanted / inner.size);
                self.advance(1, rows);
                (first, [inner.strides[0], outer.strides[0]], [inner.size, rows])
            }
            _ => {
                let (first, stride, len) = self.run(wanted);
                (first, [stride, 0], [len, 1])
            }
        }
    }
}

pub struct Cursor<'a> {
    pub(super) memory: &'a Memory,
    pub(super) position: Position,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(array: Array<'a>) -> Self {
        Self { memory: array.memory, position: Position::new(array.layout) }
    }

    /// Starts at an element, counted from the first.
    pub fn at(array: Array<'a>, index: usize) -> Self {
        let mut cursor = Self::new(array);
        cursor.position.seek(index);
        cursor
    }

    pub fn read<T: Element>(&mut self, values: &mut [T]) {
        self.exchange(values, false);
    }

    pub fn write<T: Element>(&mut self, values: &mut [T]) {
        self.exchange(values, true);
    }

    fn exchange<T: Element>(&mut self, values: &mut [T], writes: bool) {
        let mut values = as_cells(values);
        while !values.is_empty() {
            let (first, strides, sizes) = self.position.plane(values.len());
            let packed = Plane::new(values, [1, sizes[0]]);
            with_element!(self.memory.dtype(), E => {
                let own = Plane::new(&self.memory.cells::<E>()[first..], strides);
                if writes { transfer(own, packed, sizes) } else { transfer(packed, own, sizes) }
            });
            values = &values[sizes[0] * sizes[1]..];
        }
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
