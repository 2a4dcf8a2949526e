//! Joins each element-wise operation to the group before it.

use crate::device::tape::Step;

fn joins_earlier(earlier: &mut [Step], step: &Step, room: usize) -> Option<()> {
    let operation = step.lone_operation()?;
    let stops = |other: &&mut Step| !other.lets_maps_pass() || other.conflicts_with(step);
    let group = earlier.iter_mut().rev().find(stops)?;
    (group.join(&operation, room) || group.join_slices(&operation, room)).then_some(())
}

pub fn run(steps: Vec<Step>, room: usize) -> Vec<Step> {
    let mut fused = Vec::with_capacity(steps.capacity());
    for step in steps {
        if joins_earlier(&mut fused, &step, room).is_none() {
            fused.push(step);
        }
    }
    fused
}
