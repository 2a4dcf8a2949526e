//! Hands a view to vector loops, a run at a time: where it lies if that is possible, and otherwise
//! through a block of scratch memory.

use std::cell::Cell;

use super::{Array, BLOCK, Cursor};
use crate::dtype::{Element, with_element};
use crate::simd::{Run, WIDTH, as_cells};

/// Shorter runs are quicker to gather than to pass one by one.
const LONG_RUN: usize = 3 * WIDTH;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    InPlace,
    /// Each run repeats one cell.
    Repeating,
    Staged,
}

pub struct Feed<'a, T> {
    cursor: Cursor<'a>,
    route: Route,
    room: &'a mut [T],
}

impl<'a, T: Element> Feed<'a, T> {
    /// `room` has `BLOCK` elements.
    #[inline]
    pub fn new(array: Array<'a>, room: &'a mut [T]) -> Self {
        let cursor = Cursor::new(array);
        let axes = cursor.position.axes();
        let route = match axes[0].strides {
            _ if axes[0].size < LONG_RUN && axes.len() > 1 => Route::Staged,
            [0] => Route::Repeating,
            [1] if array.memory.dtype() == T::DTYPE => Route::InPlace,
            _ => Route::Staged,
        };
        Self { cursor, route, room }
    }

    /// Goes to an element, counted from the first.
    #[inline]
    pub fn seek(&mut self, index: usize) {
        self.cursor.position.seek(index);
    }

    /// The most elements that the next `read` or `write` can take.
    #[inline]
    pub fn limit(&self) -> usize {
        if self.route == Route::Staged { BLOCK } else { self.cursor.position.left_in_run() }
    }

    /// How many of the next elements are sure to be different cells.
    pub fn distinct(&self) -> usize {
        let position = &self.cursor.position;
        if position.axes()[0].strides == [0] { 1 } else { position.left_in_run() }
    }

    #[inline]
    pub fn read(&mut self, len: usize) -> Run<'_, T> {
        let Cursor { memory, position } = &mut self.cursor;
        match self.route {
            Route::InPlace => Run::new(&memory.cells()[position.run(len).0..][..len]),
            Route::Repeating => {
                let cell = position.run(len).0;
                let value =
                    with_element!(memory.dtype(), E => memory.cells::<E>()[cell].get().cast());
                Run::repeating(value, self.room)
            }
            Route::Staged => {
                self.cursor.read(&mut self.room[..len]);
                Run::new(as_cells(&mut self.room[..len]))
            }
        }
    }

    /// Lets `fill` set the next `len` elements. If they repeat a cell, there must be only one.
    #[inline]
    pub fn write(&mut self, len: usize, fill: impl FnOnce(&[Cell<T>])) {
        let Cursor { memory, position } = &mut self.cursor;
        if self.route == Route::InPlace {
            return fill(&memory.cells()[position.run(len).0..][..len]);
        }
        fill(as_cells(&mut self.room[..len]));
        self.cursor.write(&mut self.room[..len]);
    }
}
