//! Storages, tensors and Torch's semantics, written once over both backends.
//!
//! A `Tensor` is what Lua holds, and can be resized or set. A `View` is a snapshot of one, taken
//! before a call changes anything. So operations take `&Tensor` for a result that they resize, and
//! `&View` for everything else.

pub mod assemble;
pub mod blas;
pub mod convolve;
pub mod custom;
pub mod elementwise;
mod handle;
pub mod index;
pub mod lapack;
pub mod masked;
pub mod order;
mod place;
pub mod random;
pub mod reduce;
pub mod sampling;
pub mod scan;
pub mod statistics;
mod storage;
mod view;

pub use handle::Tensor;
pub use place::{Class, Data, Place};
pub use storage::{Sharing, Storage};
pub(crate) use view::with_backend;
pub use view::{Resolve, View};
