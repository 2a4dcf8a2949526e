//! Ways into the operands of a layer, once they are known to be floats in one place.

use std::cell::Cell;

use crate::cl::Buffer;
use crate::host::Element;
use crate::tensor::{Data, View};

/// Evaluates `$body` with `$name` as the Rust type of a host view's elements.
macro_rules! with_float {
    ($view:expr, $name:ident => $body:expr) => {
        if $view.dtype() == $crate::dtype::DType::Float {
            type $name = f32;
            $body
        } else {
            type $name = f64;
            $body
        }
    };
}
pub(super) use with_float;

/// All of a host view's data.
pub fn cells<T: Element>(view: &View) -> &[Cell<T>] {
    let Data::Host(memory) = &view.data else { unreachable!("a host view") };
    memory.cells()
}

/// The elements of a contiguous host view.
pub fn elements<T: Element>(view: &View) -> &[Cell<T>] {
    &cells(view)[view.layout.offset()..][..view.count()]
}

pub fn buffer(view: &View) -> &Buffer {
    let Data::Device(_, buffer) = &view.data else { unreachable!("a device view") };
    buffer
}

/// A kernel's macros.
pub fn defines<const N: usize>(names: [&str; N], values: [usize; N]) -> Vec<String> {
    names.iter().zip(values).map(|(name, value)| format!("{name} {value}")).collect()
}
