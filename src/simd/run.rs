//! What vector loops read and write: runs of cells, a chunk at a time. A chunk is read whole before
//! its results are written, so an operand may be the result, and the loop still vectorises.

use std::cell::Cell;

use crate::dtype::Element;

/// Elements in a chunk. It is the same at every level, and so is the order of a sum.
pub const WIDTH: usize = 16;

/// Consecutive cells, or one value over and over.
#[derive(Clone, Copy)]
pub struct Run<'a, T> {
    cells: &'a [Cell<T>],
    /// All ones, or zero to stay at the first chunk.
    mask: usize,
}

pub fn as_cells<T>(values: &mut [T]) -> &[Cell<T>] {
    Cell::from_mut(values).as_slice_of_cells()
}

impl<'a, T: Element> Run<'a, T> {
    #[inline(always)]
    pub fn new(cells: &'a [Cell<T>]) -> Self {
        Self { cells, mask: usize::MAX }
    }

    /// Fills a chunk of `room` with the value.
    #[inline(always)]
    pub fn repeating(value: T, room: &'a mut [T]) -> Self {
        room[..WIDTH].fill(value);
        Self { cells: as_cells(&mut room[..WIDTH]), mask: 0 }
    }

    #[inline(always)]
    pub fn get(self, i: usize) -> T {
        self.cells[i & self.mask].get()
    }

    /// The first `len` cells, less most of those that only repeat.
    #[inline(always)]
    pub fn distinct(self, len: usize) -> &'a [Cell<T>] {
        &self.cells[..len.min(self.cells.len())]
    }

    /// Reads chunks by their number, below `count`.
    #[inline(always)]
    pub fn chunks(self, count: usize) -> impl Copy + Fn(usize) -> [T; WIDTH] {
        assert!(self.mask == 0 || count <= self.cells.len() / WIDTH, "a run is too short");
        #[inline(always)]
        move |i| {
            assert!(i < count);
            // SAFETY: the chunk lies inside the cells, which have the layout of their values.
            unsafe { self.cells.as_ptr().cast::<[T; WIDTH]>().add(i & self.mask).read() }
        }
    }

    /// The elements from `start` to `end`, which are fewer than a chunk, padded in `room`.
    #[inline]
    pub fn padded(self, start: usize, end: usize, room: &'a mut [T; WIDTH]) -> Self {
        if self.mask == 0 {
            return self;
        }
        room.iter_mut().zip(&self.cells[start..end]).for_each(|(to, from)| *to = from.get());
        Self::new(as_cells(room))
    }
}

/// Fills the whole chunks of `out` with `function` of the operands. Where that gives NaN, `second`
/// is asked, if there is one.
#[inline(always)]
pub fn map_chunks<T: Element, const N: usize>(
    out: &[Cell<T>],
    operands: &[Run<T>],
    function: impl Fn([T; N]) -> T,
    second: Option<fn(&[f64]) -> f64>,
) {
    let (out, operands) = (out.as_chunks::<WIDTH>().0, &operands[..N]);
    let readers: [_; N] = each(|k| operands[k].chunks(out.len()));
    for (i, out) in out.iter().enumerate() {
        let (chunks, mut results): ([_; N], _) = (each(|k| readers[k](i)), [T::default(); WIDTH]);
        for (lane, result) in results.iter_mut().enumerate() {
            *result = function(each(|k| chunks[k][lane]));
        }
        if let Some(second) = second
            && results.iter().fold(false, |any, result| any | result.is_nan())
        {
            for (lane, result) in results.iter_mut().enumerate().filter(|(_, x)| x.is_nan()) {
                *result = T::from_f64(second(&chunks.map(|chunk| chunk[lane].to_f64())));
            }
        }
        // SAFETY: cells allow writes, and have the layout of their values.
        unsafe { out.as_ptr().cast::<[T; WIDTH]>().cast_mut().write(results) };
    }
}

/// `array::from_fn`, but sure to be inlined.
#[inline(always)]
fn each<T: Copy, const N: usize>(element: impl Fn(usize) -> T) -> [T; N] {
    let mut all = [element(0); N];
    for (i, own) in all.iter_mut().enumerate().skip(1) {
        *own = element(i);
    }
    all
}
