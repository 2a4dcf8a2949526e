//! Softmax on a device, in one launch.

use super::Softmax;
use crate::device::Device;
use crate::device::kernel::{In, Out, Tasks, kernel};
use crate::error::Result;

kernel! {
    Kernel<'a>: "softmax" in ["lines.cl", "softmax/softmax.cl"];
    defines { logarithm: bool, gradient: bool, across: bool }
    arguments { out: Out<'a>, first: In<'a>, second: In<'a>, length: usize, inner: usize }
}

pub fn run(
    op @ &Softmax { out, x, output, logarithm, .. }: &Softmax,
    device: &Device,
) -> Result<()> {
    let ([outer, length, inner], dtype) = (op.sizes(), out.dtype());
    let (width, across) = (device.tuning(dtype).width, inner > 1);
    let tasks = match across {
        true => Tasks::Items { count: outer * inner.div_ceil(width), cost: length * width },
        false => Tasks::Groups { count: outer, cost: length },
    };
    let (out, first, second) = (out.write(), x.read(), output.unwrap_or(x).read());
    let gradient = output.is_some();
    device.launch(
        dtype,
        tasks,
        Kernel { logarithm, gradient, across, out, first, second, length, inner },
    )
}
