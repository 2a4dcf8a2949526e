//! Softmax on a device, in one launch.

use super::Softmax;
use crate::device::Device;
use crate::device::kernel::{In, Out, Tasks, kernel};
use crate::device::tape::{Access, Mode};
use crate::error::Result;
use crate::ops::chain::layers::SoftmaxStage;
use crate::ops::chain::{self, Kind};

kernel! {
    Kernel<'a>: "softmax" in ["lines.cl", "softmax/line.cl", "softmax/softmax.cl"];
    defines { logarithm: bool, gradient: bool, across: bool }
    arguments { out: Out<'a>, first: In<'a>, second: In<'a>, length: usize, inner: usize }
}

pub fn run(
    op @ &Softmax { out, x, output, logarithm, .. }: &Softmax,
    device: &Device,
) -> Result<()> {
    let ([outer, length, inner], dtype) = (op.sizes(), out.dtype());
    let (width, across) = (device.tuning(dtype).width, inner > 1);
    let (second, gradient) = (output.unwrap_or(x), output.is_some());
    if !across && chain::takes(device, dtype, outer, 16 * out.count()) {
        let operands = [(out, Mode::Write), (x, Mode::Read), (second, Mode::Read)];
        let accesses = operands.map(|(view, mode)| Access::new(view.array(), mode));
        let link = chain::link(outer, [length; 3], 16 * out.count());
        let stage = SoftmaxStage { rows: outer, length, logarithm, gradient };
        return chain::record_stage(device, (Kind::Softmax, "softmax"), link, accesses, &stage);
    }
    let tasks = match across {
        true => Tasks::Items { count: outer * inner.div_ceil(width), cost: length * width },
        false => Tasks::Groups { count: outer, cost: length },
    };
    let (out, first, second) = (out.write(), x.read(), second.read());
    device.launch(
        dtype,
        tasks,
        Kernel { logarithm, gradient, across, out, first, second, length, inner },
    )
}
