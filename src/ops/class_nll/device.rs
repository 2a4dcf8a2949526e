//! The negative log-likelihood on a device.

use super::{ClassNll, Gradient, Loss};
use crate::device::kernel::{In, Optional, Out, Tasks, kernel, record};
use crate::device::tape::Mode;
use crate::device::{Device, Fault};
use crate::error::Result;
use crate::view::View;

record! {
    Batch {
        rows: usize,
        classes: usize,
        /// Of the input, or of its gradient.
        row_stride: usize,
        class_stride: usize,
        target_stride: usize,
        averaged: bool,
        ignored: isize,
    }
}

kernel! {
    LossKernel<'a>: "class_nll" in ["class_nll/common.cl", "class_nll/loss.cl"];
    arguments {
        matrix: In<'a>,
        targets: In<'a>,
        weights: Optional<'a>,
        loss: Out<'a>,
        total_weight: Out<'a>,
        fault: Fault,
        batch: Batch,
    }
}

kernel! {
    GradientKernel<'a>: "class_nll_gradient" in ["class_nll/common.cl", "class_nll/gradient.cl"];
    arguments {
        matrix: Out<'a>,
        targets: In<'a>,
        weights: Optional<'a>,
        total_weight: In<'a>,
        fault: Fault,
        batch: Batch,
    }
}

/// The arguments that the two kernels share.
fn shared<'a>(
    criterion: &'a ClassNll,
    matrix: &View,
    device: &Device,
) -> Result<(In<'a>, Optional<'a>, Fault, Batch)> {
    let (targets, strides) = (&criterion.targets, matrix.layout.strides());
    let batch = Batch {
        rows: matrix.sizes()[0],
        classes: matrix.sizes()[1],
        row_stride: strides[0],
        class_stride: strides[1],
        target_stride: targets.view.layout.strides()[0],
        averaged: criterion.averaged,
        ignored: criterion.ignored.clamp(i32::MIN.into(), i32::MAX.into()) as isize,
    };
    let fault = device.index_fault("ClassNLLCriterion", targets.checked)?;
    Ok((targets.view.read(), View::optional(criterion.weights.as_ref(), Mode::Read), fault, batch))
}

pub fn loss(&Loss { criterion, loss, total_weight }: &Loss, device: &Device) -> Result<()> {
    let input = criterion.input.widened()?;
    let (targets, weights, fault, batch) = shared(criterion, &input, device)?;
    loss.write_widened(false, |loss| {
        total_weight.write_widened(false, |total| {
            let (matrix, loss, total_weight) = (input.read(), loss.write(), total.write());
            let spec = LossKernel { matrix, targets, weights, loss, total_weight, fault, batch };
            device.launch(input.dtype(), Tasks::Groups { count: 1, cost: batch.rows }, spec)
        })
    })
}

pub fn gradient(
    &Gradient { criterion, out, total_weight }: &Gradient,
    device: &Device,
) -> Result<()> {
    let (total, (targets, weights, fault, batch)) =
        (total_weight.widened()?, shared(criterion, out, device)?);
    let spec = GradientKernel {
        matrix: out.write(),
        targets,
        weights,
        total_weight: total.read(),
        fault,
        batch,
    };
    device.launch(out.dtype(), Tasks::Groups { count: batch.rows, cost: batch.classes }, spec)
}
