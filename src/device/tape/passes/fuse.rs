//! Joins each element-wise operation to the group before it. This pass runs as the steps are
//! recorded, so most operations never become steps of their own.

use crate::device::tape::{Operation, Step};

/// Whether the last step took the operation. The kernel's parameters must fit in `room` bytes.
#[inline]
pub fn join_last(steps: &mut [Step], operation: &Operation, room: usize) -> bool {
    steps
        .last_mut()
        .is_some_and(|last| last.join(operation, room) || last.join_slices(operation, room))
}

/// Whether a step further back took it. `lone` is the operation as a step.
pub fn join_earlier(steps: &mut [Step], lone: &Step, operation: &Operation, room: usize) -> bool {
    let stop = steps.iter().rposition(|step| !step.lets_maps_pass() || step.conflicts_with(lone));
    let end = stop.map_or(0, |place| place + 1);
    end < steps.len() && join_last(&mut steps[..end], operation, room)
}
