//! Drops element-wise work whose results are all replaced before anything reads them, as when a
//! script clears a tensor and then copies into it.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::cl::Buffer;
use crate::device::tape::{Access, Step};

pub fn run(mut steps: Vec<Step>) -> Vec<Step> {
    let address = |access: &Access| Arc::as_ptr(&access.buffer);
    let mut replaced: SmallVec<[*const Buffer; 32]> = SmallVec::new();
    let Some(first) = steps.iter().position(|step| step.group().is_some()) else { return steps };
    for place in (first..steps.len()).rev() {
        let step = &steps[place];
        if step.group().is_some() && step.writes().all(|out| replaced.contains(&address(out))) {
            steps.remove(place);
            continue;
        }
        replaced.extend(step.writes().filter(|out| out.replaces_buffer()).map(address));
        if !replaced.is_empty() {
            step.reads().for_each(|input| replaced.retain(|buffer| *buffer != address(input)));
        }
    }
    steps
}
