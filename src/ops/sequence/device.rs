//! Sequences on a device.

use super::Sequence;
use crate::device::Device;
use crate::device::kernel::{Out, Scalar, Tasks, kernel};
use crate::dtype::DType;
use crate::error::Result;
use crate::view::View;

kernel! {
    /// Each number is the sum of its pair, so that floats can stand in for a double.
    Kernel<'a>: "sequence" in ["sequence/sequence.cl"];
    arguments { out: Out<'a>, start: [Scalar; 2], step: [Scalar; 2] }
}

pub fn run(&Sequence { out, start, step }: &Sequence, device: &Device) -> Result<()> {
    let fill = |out: &View| {
        let split = |number: f64| {
            let head = out.dtype().rounded(number);
            [head, number - head].map(Scalar)
        };
        let spec = Kernel { out: out.write(), start: split(start), step: split(step) };
        device.launch(out.dtype(), Tasks::Items { count: out.count(), cost: 8 }, spec)
    };
    if !out.dtype().is_integer() || (start.fract(), step.fract()) == (0.0, 0.0) {
        return out.write_packed(&[], fill);
    }
    // Fractions are cut off the results, not off the step.
    let has_doubles = device.expect_support(DType::Double).is_ok();
    let exact = out.beside(if has_doubles { DType::Double } else { DType::Float }, out.sizes())?;
    fill(&exact)?;
    out.copy_from(&exact)
}
