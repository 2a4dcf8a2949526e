//! Storages, tensors and Torch's semantics: sizes, defaults and checks, on top of the primitives.
//! Nothing here asks where a tensor lives.
//!
//! A `Tensor` is what Lua holds, and can be resized or set. A `View` is a snapshot of one, taken
//! before a call changes anything. So operations take `&Tensor` for a result that they resize, and
//! `&View` for everything else.

pub mod assemble;
pub mod blas;
pub mod convolve;
pub mod elementwise;
mod handle;
pub mod index;
pub mod lapack;
pub mod masked;
pub mod order;
pub mod reduce;
pub mod sampling;
pub mod statistics;
mod storage;

pub use handle::{Original, Tensor};
pub use storage::{Sharing, Storage};
