//! The backend for host tensors, in plain Rust. It is also the reference in tests.

pub mod convolve;
mod cursor;
mod element;
pub mod histogram;
mod indexing;
mod map;
pub mod masked;
mod matmul;
mod memory;
pub mod order;
mod random;
mod reduce;
pub mod sampling;

use crate::backend::{self, Backend, Indices, Scale, Scatter};
use crate::error::Result;
use crate::expr::{Input, Op, Reduction};
pub use cursor::{Cursor, Position, copy, fill_with, read_all, vector};
pub use element::{Element, Lane};
pub(crate) use element::{with_element, with_lane};
pub use indexing::position;
pub use memory::Memory;
pub use random::Generator;

pub type Array<'a> = backend::Array<'a, Memory>;

pub struct Host;

impl Backend for Host {
    type Buffer = Memory;

    fn map(&self, op: &'static Op, out: Array, inputs: &[Input<Array>]) -> Result<()> {
        map::map(op, out, inputs)
    }

    fn reduce(&self, kind: Reduction, out: Array, inputs: [Array; 2], scale: Scale) -> Result<()> {
        reduce::reduce(kind, out, inputs, scale)
    }

    fn total(&self, reduction: Reduction, operands: [Array; 2]) -> Result<f64> {
        reduce::total(reduction, operands)
    }

    fn matmul(&self, out: Array, addend: Array, factors: [Array; 2], scale: Scale) -> Result<()> {
        matmul::matmul(out, addend, factors, scale)
    }

    fn gather(&self, out: Array, source: Array, indices: Indices<Memory>) -> Result<()> {
        indexing::gather(out, source, &indices)
    }

    fn scatter(&self, mode: Scatter, out: Array, from: Array, at: Indices<Memory>) -> Result<()> {
        indexing::scatter(mode, out, from, &at)
    }

    fn sequence(&self, out: Array, start: f64, step: f64) -> Result<()> {
        let mut steps = -1.0;
        fill_with(out, || {
            steps += 1.0;
            start + steps * step
        });
        Ok(())
    }
}
