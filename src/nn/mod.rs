//! The layer primitives that tensor operations cannot express fast.

pub mod class_nll;
pub mod softmax;

use crate::error::{Result, ensure};
use crate::tensor::View;

fn expect_floats(x: &View) -> Result<()> {
    ensure!(!x.dtype().is_integer(), "layers do not work on a {}", x.place().class().tensor_name());
    Ok(())
}
