//! Finds consecutive groups that do not depend on each other, such as the updates of a network's
//! weights. On a GPU they share a launch, whatever their sizes.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::cl::Buffer;
use crate::device::tape::{MAX_BUFFERS, Step};
use crate::dtype::DType;
use crate::expr::Op;
use crate::expr::arithmetic::*;

/// What gradients and weights go through. Each rounds the same wherever it is compiled.
pub static BUNDLED: [&Op; 8] =
    [&COPY, &ADD, &SUB, &MUL, &ADD_SCALED, &SUB_SCALED, &ADDCMUL, &CLAMP];

/// Fewer launches take less time than the upload of a bundle's table.
const MIN_STEPS: usize = 4;
/// With more elements, a group takes far longer than its launch.
const MAX_COUNT: usize = 1 << 22;

fn can_join(step: &Step) -> bool {
    step.group().is_some_and(|group| {
        matches!(group.lane, DType::Float | DType::Double)
            && group.grid.count() <= MAX_COUNT
            && group.instructions.iter().all(|instruction| BUNDLED.contains(&instruction.op))
            && step.accesses().iter().all(|view| {
                matches!(&view.cells.axes[..], [axis] if axis.strides == [1] || axis.size == 1)
                    && view.buffer.dtype() == group.lane
                    && !view.buffer.is_lost()
            })
    })
}

/// How many steps at the start could share a launch.
fn count(steps: &[Step]) -> usize {
    let mut buffers = SmallVec::<[*const Buffer; MAX_BUFFERS]>::new();
    let joins = |&(place, step): &(usize, &Step)| {
        if !can_join(step) || step.lane() != steps[0].lane() {
            return false;
        }
        for buffer in step.accesses().iter().map(|view| Arc::as_ptr(&view.buffer)) {
            if !buffers.contains(&buffer) {
                buffers.push(buffer);
            }
        }
        buffers.len() <= MAX_BUFFERS
            && !steps[..place].iter().any(|earlier| earlier.conflicts_with(step))
    };
    steps.iter().enumerate().take_while(joins).count()
}

/// The steps at the start that share a launch, if enough can.
pub fn first(steps: &[Step]) -> Option<&[Step]> {
    Some(&steps[..count(steps)]).filter(|bundle| bundle.len() >= MIN_STEPS)
}

/// Where the steps start that a later one may yet be bundled with.
pub fn open_from(steps: &[Step]) -> usize {
    let mut start = steps.iter().rposition(|step| !can_join(step)).map_or(0, |place| place + 1);
    loop {
        let end = start + count(&steps[start..]);
        if end == steps.len() {
            return start;
        }
        start = end;
    }
}
