//! The negative log-likelihood on a device.

use super::{ClassNll, Gradient, Loss};
use crate::device::kernel::{AnyType, In, Out, Tasks, kernel};
use crate::device::tape::{Access, Mode};
use crate::device::{Device, Fault};
use crate::error::Result;
use crate::ops::chain::layers::{Batch, LikelihoodStage};
use crate::ops::chain::{self, Kind};
use crate::view::View;

kernel! {
    Kernel<'a>: "class_nll" in ["class_nll/common.cl", "class_nll/class_nll.cl"];
    defines { gradient: bool }
    arguments {
        matrix: Out<'a>,
        targets: AnyType<'a>,
        weights: In<'a>,
        loss: Out<'a>,
        total_weight: Out<'a>,
        fault: Fault,
        batch: Batch,
    }
}

/// Without a `loss`, it writes the gradient into `matrix`.
fn launch(
    criterion: &ClassNll,
    [matrix, total_weight]: [&View; 2],
    loss: Option<&View>,
    device: &Device,
) -> Result<()> {
    let (targets, strides) = (&criterion.targets.view, matrix.layout.strides());
    let batch @ Batch { rows, classes, .. } = Batch {
        rows: matrix.sizes()[0],
        classes: matrix.sizes()[1],
        row_stride: strides[0],
        class_stride: strides[1],
        target_type: targets.dtype() as usize,
        target_stride: targets.layout.strides()[0],
        has_weights: criterion.weights.is_some(),
        weights_stride: criterion.weights.as_ref().map_or(0, |weights| weights.layout.strides()[0]),
        averaged: criterion.averaged,
        ignored: criterion.ignored.clamp(i32::MIN.into(), i32::MAX.into()) as isize,
    };
    let fault = device.index_fault("ClassNLLCriterion", criterion.targets.checked)?;
    let gradient = loss.is_none();
    let [of_matrix, of_results] =
        if gradient { [Mode::Write, Mode::Read] } else { [Mode::Read, Mode::Write] };
    // What is absent has an operand that is only read in its place.
    let weights =
        criterion.weights.as_ref().unwrap_or(if gradient { total_weight } else { matrix });
    let spec = Kernel {
        gradient,
        matrix: matrix.access(of_matrix),
        targets: AnyType(targets.array(), Mode::Read),
        weights: weights.read(),
        loss: loss.unwrap_or(total_weight).access(of_results),
        total_weight: total_weight.access(of_results),
        fault,
        batch,
    };
    let (count, cost) = if gradient { (rows, classes) } else { (1, rows) };
    if !chain::takes(device, matrix.dtype(), count, 4 * count * cost) {
        return device.launch(matrix.dtype(), Tasks::Groups { count, cost }, spec);
    }
    let [matrix, loss, total] = [spec.matrix, spec.loss, spec.total_weight]
        .map(|Out(array, mode)| Access::new(array, mode));
    let [targets, weights] = [targets, weights].map(|view| Access::new(view.array(), Mode::Read));
    let accesses = [matrix, targets, weights, loss, total, spec.fault.access()];
    let link = chain::link(count, [batch.row_stride, batch.target_stride, 0], 4 * count * cost);
    let stage = LikelihoodStage { batch, is_gradient: gradient, fault_code: spec.fault.code };
    chain::record_stage(device, (Kind::Likelihood, "class_nll"), link, accesses, &stage)
}

pub fn loss(&Loss { criterion, loss, total_weight }: &Loss, device: &Device) -> Result<()> {
    let input = criterion.input.widened()?;
    loss.write_widened(false, |loss| {
        total_weight
            .write_widened(false, |total| launch(criterion, [&input, total], Some(loss), device))
    })
}

pub fn gradient(
    &Gradient { criterion, out, total_weight }: &Gradient,
    device: &Device,
) -> Result<()> {
    launch(criterion, [out, &total_weight.widened()?], None, device)
}
