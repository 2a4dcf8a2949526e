//! Lets a threshold in place, such as ReLU, join the launch that has just written its operand. This
//! pass runs as the steps are recorded.

use std::sync::Arc;

use super::EPILOGUES;
use crate::cl::profile::Switch;
use crate::device::kernel::Activation;
use crate::device::tape::{Mode, Operation, Step, Work};
use crate::expr::Input::{Number, Tensor};
use crate::expr::layers::THRESHOLD;
use crate::layout::Relation;

/// Whether an activation may yet join the step.
pub fn is_open(step: &Step) -> bool {
    matches!(&step.work, Work::Launch(launch) if launch.activation.is_some())
        && step.accesses()[0].mode == Mode::Write
        && EPILOGUES.is_on()
        && !Switch::AddFinish.is_on()
}

/// Whether the last step took the operation.
#[inline]
pub fn join_last(steps: &mut [Step], operation: &Operation) -> bool {
    let Some(last) = steps.last_mut().filter(|last| is_open(last)) else { return false };
    let &[Tensor(input), Number(limit), Number(value)] = &operation.inputs[..] else {
        return false;
    };
    let results = &last.accesses()[0];
    let is_in_place = [input, operation.out].iter().all(|&(buffer, cells)| {
        Arc::ptr_eq(buffer, &results.buffer)
            && cells.relation(&results.cells) == Relation::Identical
    });
    if !(std::ptr::eq(operation.op, &THRESHOLD) && is_in_place) {
        return false;
    }
    let Work::Launch(launch) = &mut last.work else { unreachable!("an open step") };
    let place = launch.activation.take().expect("an open step");
    Activation::set_threshold(&mut launch.bytes[place..], operation.lane, [limit, value]);
    true
}
