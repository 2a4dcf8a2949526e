//! A product of matrices, and its parts.

use std::ops::Range;

use super::matrix::Matrix;
use super::plan::Plan;
use super::vector::Float;
use crate::error::Result;

/// `out = alpha * a * b + beta * out`. A `beta` of zero leaves `out` unread. With a `beta` of one,
/// `out` may repeat cells.
#[derive(Clone, Copy)]
pub struct Product<'a, T> {
    pub out: Matrix<'a, T>,
    pub a: Matrix<'a, T>,
    pub b: Matrix<'a, T>,
    pub alpha: T,
    pub beta: T,
}

impl<'a, T: Float> Product<'a, T> {
    /// Replaces `out`, or adds to it.
    pub fn new(out: Matrix<'a, T>, [a, b]: [Matrix<'a, T>; 2], adds: bool) -> Self {
        Self { out, a, b, alpha: T::ONE, beta: if adds { T::ONE } else { T::ZERO } }
    }

    /// The rows, the columns and the depth.
    #[inline]
    pub(super) fn sizes(&self) -> [usize; 3] {
        let ([m, k], [_, n]) = (self.a.sizes(), self.b.sizes());
        assert!(self.b.rows.len == k && self.out.sizes() == [m, n], "the sizes do not fit");
        [m, n, k]
    }

    /// On this thread.
    pub fn run(&self) -> Result<()> {
        Plan::new(self).run(self)
    }

    #[inline]
    pub(super) fn transposed(&self) -> Self {
        Self { out: self.out.transposed(), a: self.b.transposed(), b: self.a.transposed(), ..*self }
    }

    #[inline]
    pub(super) fn rows(&self, range: Range<usize>) -> Self {
        Self { out: self.out.rows(range.clone()), a: self.a.rows(range), ..*self }
    }

    #[inline]
    pub(super) fn columns(&self, range: Range<usize>) -> Self {
        Self { out: self.out.columns(range.clone()), b: self.b.columns(range), ..*self }
    }

    /// Some terms of the sums, which are added to those before them.
    #[inline]
    pub(super) fn depth(&self, range: Range<usize>) -> Self {
        let beta = if range.start == 0 { self.beta } else { T::ONE };
        Self { a: self.a.columns(range.clone()), b: self.b.rows(range), beta, ..*self }
    }
}
