//! The primitives that every tensor operation is built from, and the operands they take.
//!
//! The tensor layer checks shapes, types and overlap first. So operands here are never empty, lie
//! inside their buffers, and an output neither repeats cells nor overlaps an input, unless a
//! primitive says otherwise.

use std::rc::Rc;

use crate::error::Result;
use crate::expr::{Input, Op, Reduction};
use crate::layout::Layout;

/// A view of one backend's buffer.
pub struct Array<'a, B> {
    pub buffer: &'a Rc<B>,
    pub layout: &'a Layout,
}

impl<B> Clone for Array<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B> Copy for Array<'_, B> {}

impl<'a, B> Array<'a, B> {
    pub fn new(buffer: &'a Rc<B>, layout: &'a Layout) -> Self {
        Self { buffer, layout }
    }

    pub fn with(self, layout: &'a Layout) -> Self {
        Self { layout, ..self }
    }
}

/// `alpha * result + beta * addend`. A `beta` of zero leaves the addend unread.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scale {
    pub alpha: f64,
    pub beta: f64,
}

impl Scale {
    pub const ONE: Self = Self::by(1.0);

    pub const fn by(alpha: f64) -> Self {
        Self { alpha, beta: 0.0 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scatter {
    /// The last of several writes to one cell wins.
    Assign,
    Add,
    /// Assigns, and all values are the same.
    Fill,
}

/// Indices counted from 1, into dimension `dim`.
pub struct Indices<'a, B> {
    pub array: Array<'a, B>,
    pub dim: usize,
    /// The operation to name in an error.
    pub op: &'static str,
    /// Whether all are known to be in range. On the host they always are.
    pub checked: bool,
}

pub trait Backend {
    type Buffer;

    /// Element-wise, on operands of equal count and any shapes. An input may be the output.
    fn map(
        &self,
        op: &'static Op,
        out: Array<Self::Buffer>,
        inputs: &[Input<Array<Self::Buffer>>],
    ) -> Result<()>;

    /// Reduces the dimensions in which `out` has size 1. The operands have equal sizes; a
    /// reduction of one operand ignores the second. The addend is `out`.
    fn reduce(
        &self,
        reduction: Reduction,
        out: Array<Self::Buffer>,
        operands: [Array<Self::Buffer>; 2],
        scale: Scale,
    ) -> Result<()>;

    /// Reduces everything to a number.
    fn total(&self, reduction: Reduction, operands: [Array<Self::Buffer>; 2]) -> Result<f64>;

    /// Multiplies batches of matrices, each batch x rows x columns. The addend may be `out`.
    fn matmul(
        &self,
        out: Array<Self::Buffer>,
        addend: Array<Self::Buffer>,
        factors: [Array<Self::Buffer>; 2],
        scale: Scale,
    ) -> Result<()>;

    /// `out[i][j] = source[index[i][j]][j]`, for `dim` 0. `out` has the sizes of the indices.
    fn gather(
        &self,
        out: Array<Self::Buffer>,
        source: Array<Self::Buffer>,
        indices: Indices<Self::Buffer>,
    ) -> Result<()>;

    /// `out[index[i][j]][j] = source[i][j]`, for `dim` 0. `source` has the sizes of the indices.
    fn scatter(
        &self,
        mode: Scatter,
        out: Array<Self::Buffer>,
        source: Array<Self::Buffer>,
        indices: Indices<Self::Buffer>,
    ) -> Result<()>;

    /// Fills a contiguous `out` with `start`, `start + step`, and so on.
    fn sequence(&self, out: Array<Self::Buffer>, start: f64, step: f64) -> Result<()>;
}
