//! The layer primitives that tensor operations cannot express fast.

pub mod batch_norm;
pub mod class_nll;
mod contraction;
pub mod convolution;
pub mod lstm;
mod operands;
pub mod resample;
pub mod softmax;
pub mod taps;
pub mod window;

use crate::error::{Result, ensure};
use crate::tensor::View;

fn expect_floats(x: &View) -> Result<()> {
    ensure!(!x.dtype().is_integer(), "layers do not work on a {}", x.place().class().tensor_name());
    Ok(())
}
