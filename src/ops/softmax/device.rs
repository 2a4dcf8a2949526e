//! Softmax on a device, which does contiguous rows in one kernel.

use super::{Softmax, steps};
use crate::device::Device;
use crate::device::kernel::{In, Out, Tasks, kernel};
use crate::error::Result;
use crate::view::View;

kernel! {
    Kernel<'a>: "softmax" in ["softmax/softmax.cl"];
    defines { logarithm: bool, gradient: bool }
    arguments { results: Out<'a>, first: In<'a>, second: In<'a>, columns: usize }
}

pub fn run(
    op @ &Softmax { out, x, output, dim, logarithm }: &Softmax,
    device: &Device,
) -> Result<()> {
    if x.sizes()[dim + 1..].iter().any(|&size| size > 1) {
        return steps::run(op);
    }
    let (columns, gradient, first) = (x.sizes()[dim], output.is_some(), x.packed()?);
    let second = output.map_or(Ok(first.clone()), View::packed)?;
    out.write_packed(&[&first, &second], |out| {
        let (results, first, second) = (out.write(), first.read(), second.read());
        let tasks = Tasks::Groups { count: out.count() / columns, cost: columns };
        device.launch(
            out.dtype(),
            tasks,
            Kernel { logarithm, gradient, results, first, second, columns },
        )
    })
}
