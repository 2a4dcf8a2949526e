//! Copies and converts a plane of elements. Every copy and every staged operand comes down to this.

use std::cell::Cell;

use crate::dtype::Element;
use crate::simd::{WIDTH, vectorised};

/// Rows of evenly spaced cells, which start at the first of the slice.
#[derive(Clone, Copy)]
pub struct Plane<'a, T> {
    pub cells: &'a [Cell<T>],
    /// Within a row, and from one row to the next.
    pub strides: [usize; 2],
}

impl<'a, T> Plane<'a, T> {
    pub fn new(cells: &'a [Cell<T>], strides: [usize; 2]) -> Self {
        Self { cells, strides }
    }

    pub fn transposed(self) -> Self {
        Self { strides: [self.strides[1], self.strides[0]], ..self }
    }

    fn holds(&self, [len, rows]: [usize; 2]) -> bool {
        (len - 1) * self.strides[0] + (rows - 1) * self.strides[1] < self.cells.len()
    }
}

/// Of several writes to one cell, the last in row-major order wins.
#[inline(never)]
pub fn transfer<D: Element, S: Element>(to: Plane<D>, from: Plane<S>, [len, rows]: [usize; 2]) {
    assert!(to.holds([len, rows]) && from.holds([len, rows]), "a plane out of range");
    let ([to_step, to_pitch], [from_step, from_pitch]) = (to.strides, from.strides);
    if len < WIDTH / 2 && rows > len && to_step > 0 && to_pitch >= len * to_step {
        return transfer(to.transposed(), from.transposed(), [rows, len]);
    }
    for row in 0..rows {
        let (to, from) = (&to.cells[row * to_pitch..], &from.cells[row * from_pitch..]);
        match (to_step, from_step) {
            (1, 1) if len >= WIDTH => convert(&to[..len], &from[..len]),
            (1, 0) => {
                let value = from[0].get().cast();
                to[..len].iter().for_each(|cell| cell.set(value));
            }
            // SAFETY: both planes hold these elements.
            _ => (0..len).for_each(|i| unsafe {
                to.get_unchecked(i * to_step).set(from.get_unchecked(i * from_step).get().cast());
            }),
        }
    }
}

fn convert<D: Element, S: Element>(to: &[Cell<D>], from: &[Cell<S>]) {
    if const { D::DTYPE as u8 == S::DTYPE as u8 } {
        let bytes = size_of_val(to).min(size_of_val(from));
        // SAFETY: both have these bytes, and cells allow writes.
        unsafe { std::ptr::copy(from.as_ptr().cast::<u8>(), to.as_ptr() as *mut u8, bytes) };
    } else if const { D::IS_INTEGER && !S::IS_INTEGER } {
        if !vectorised!(truncate_small(to, from)) {
            cast_each(to, from);
        }
    } else {
        vectorised!(cast_each(to, from));
    }
}

#[inline(always)]
fn cast_each<D: Element, S: Element>(to: &[Cell<D>], from: &[Cell<S>]) {
    for (to, from) in to.iter().zip(from) {
        to.set(from.get().cast());
    }
}

/// Floats to integers by way of 32 bits, which vectorises. Returns whether all of them fitted.
#[inline(always)]
fn truncate_small<D: Element, S: Element>(to: &[Cell<D>], from: &[Cell<S>]) -> bool {
    let mut all_fit = true;
    for (to, from) in to.iter().zip(from) {
        let value = from.get().to_f64();
        let fits = value.abs() < 2_147_483_648.0;
        // SAFETY: the number is finite, and in range.
        let whole: i32 = unsafe { if fits { value } else { 0.0 }.to_int_unchecked() };
        to.set(whole.cast());
        all_fit &= fits;
    }
    all_fit
}
