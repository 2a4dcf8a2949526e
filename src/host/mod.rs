//! Host memory, the loops that walk it, and Torch7's random stream. No operation lives here.

mod allocator;
mod copy;
mod crew;
mod cursor;
pub mod exit;
mod feed;
mod fork;
pub mod lines;
mod memory;
mod nans;
mod parts;
pub mod pool;
mod random;
mod transfer;

use crate::dtype::Element;
use crate::layout::{Layout, Relation};
pub use copy::{copy, fill};
pub use cursor::{BLOCK, Cursor, Position, blocks, fill_with, read_all, vector};
pub use feed::Feed;
pub use fork::Process;
pub use memory::Memory;
pub use nans::holds_nan;
pub use parts::{Disjoint, for_chunks, with_scratch};
pub use random::{Generator, normal_pair, unit_of};

/// Cells of host memory. The layout lies inside it.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    pub memory: &'a Memory,
    pub layout: &'a Layout,
}

impl<'a> Array<'a> {
    pub fn new(memory: &'a Memory, layout: &'a Layout) -> Self {
        Self { memory, layout }
    }

    pub fn with(self, layout: &'a Layout) -> Self {
        Self { layout, ..self }
    }

    /// The elements from the first cell to the last, for strides to index from 0.
    ///
    /// # Safety
    /// The operation must not write them while the slice is in use.
    #[inline]
    pub unsafe fn values<T: Element>(self) -> &'a [T] {
        let cells = self.span::<T>();
        // SAFETY: a cell has the layout of its value, and the caller keeps them from changing.
        unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), cells.len()) }
    }

    /// As `values`.
    ///
    /// # Safety
    /// The operation must reach them in no other way while the slice is in use.
    #[inline]
    pub unsafe fn values_mut<T: Element>(self) -> &'a mut [T] {
        let cells = self.span::<T>();
        // SAFETY: cells allow writes, and the caller has them to itself.
        unsafe { std::slice::from_raw_parts_mut(cells.as_ptr().cast_mut().cast(), cells.len()) }
    }

    #[inline]
    fn span<T: Element>(self) -> &'a [std::cell::Cell<T>] {
        match self.layout.count() {
            0 => &[],
            _ => &self.memory.cells()[self.layout.offset()..self.layout.extent()],
        }
    }

    /// By their addresses, since a script or a real Torch7 can wrap any part of one memory as
    /// another, even of another type. Neither may be empty.
    #[inline]
    pub fn relation(self, other: Self) -> Relation {
        let (own, others) = (self.memory.addresses(), other.memory.addresses());
        if own.end <= others.start || others.end <= own.start {
            return Relation::Disjoint;
        }
        if std::ptr::eq(self.memory, other.memory) && self.layout == other.layout {
            return Relation::Identical;
        }
        let (dtype, base) = (self.memory.dtype(), own.start.min(others.start));
        if dtype == other.memory.dtype() {
            let walk = |array: Self, start: usize| {
                let mut walk = array.layout.walk();
                walk.offset += (start - base) / dtype.bytes();
                walk
            };
            return walk(self, own.start).relation(&walk(other, others.start));
        }
        let ends_before = |a: Self, b: Self| {
            a.memory.address(a.layout.extent()) <= b.memory.address(b.layout.offset())
        };
        match ends_before(self, other) || ends_before(other, self) {
            true => Relation::Disjoint,
            false => Relation::Overlapping,
        }
    }
}
