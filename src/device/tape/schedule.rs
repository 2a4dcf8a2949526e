//! Decides which steps go to the queue now, and which wait for others to join them.

use smallvec::{SmallVec, smallvec};

use super::passes::{bundle, epilogues, followers};
use super::{Flush, MAX_TERMS, Step, Work};

/// Sums in waiting. A model with more weights than this gains little from a longer list.
const MAX_WAITING: usize = 64;

/// For each step, whether it may yet grow and no other needs it. Running the others and then these
/// gives the same results as running all in order.
fn waiting(steps: &[Step], bundles: bool) -> SmallVec<[bool; 128]> {
    let (mut waits, mut count): (SmallVec<[bool; 128]>, _) = (smallvec![false; steps.len()], 0);
    let mut maps_can_reach = true;
    let open_bundle = if bundles { bundle::open_from(steps) } else { steps.len() };
    for (place, step) in steps.iter().enumerate().rev() {
        let may_grow = match &step.work {
            Work::Map(_) => maps_can_reach || place >= open_bundle,
            Work::Sum(sum) => sum.alphas.len() < MAX_TERMS && count < MAX_WAITING,
            Work::Launch(_) => {
                place + 1 == steps.len() && (epilogues::is_open(step) || followers::is_open(step))
            }
            Work::Stage(_) | Work::Upload(_) | Work::Transfer => false,
        };
        maps_can_reach &= step.lets_maps_pass();
        let needs_it = |later: usize| !waits[later] && step.conflicts_with(&steps[later]);
        waits[place] = may_grow && !(place + 1..steps.len()).any(needs_it);
        count += usize::from(waits[place]);
    }
    waits
}

/// Takes out the steps that must go now, in order.
pub fn due(steps: &mut Vec<Step>, flush: Flush, bundles: bool) -> Vec<Step> {
    let waits = if flush == Flush::Due { waiting(steps, bundles) } else { SmallVec::new() };
    if !waits.contains(&true) {
        return std::mem::take(steps);
    }
    let mut waits = waits.into_iter();
    steps.extract_if(.., |_| waits.next() == Some(false)).collect()
}
