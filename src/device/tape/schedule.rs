//! Decides which steps go to the queue now, and which wait for others to join them.

use super::{MAX_TERMS, Step, Work};

/// Sums in waiting. A model with more weights than this gains little from a longer list.
const MAX_WAITING: usize = 64;

/// The steps that are due, and those that may still grow, each in their order. Running the first
/// and then the second gives the same results as running `steps`.
pub fn split(steps: Vec<Step>) -> (Vec<Step>, Vec<Step>) {
    let mut due = Vec::with_capacity(steps.len());
    let mut waiting = Vec::with_capacity(steps.capacity());
    let (mut is_last, mut maps_can_reach) = (true, true);
    for step in steps.into_iter().rev() {
        let may_grow = match &step.work {
            Work::Map(_) => maps_can_reach,
            Work::Sum(sum) => sum.alphas.len() < MAX_TERMS && waiting.len() < MAX_WAITING,
            Work::Packed(products) => is_last && products.len() == 1,
            Work::Launch(_) | Work::Upload(_) | Work::Transfer => false,
        };
        (is_last, maps_can_reach) = (false, maps_can_reach && step.lets_maps_pass());
        let waits = may_grow && !due.iter().any(|later| step.conflicts_with(later));
        if waits { &mut waiting } else { &mut due }.push(step);
    }
    due.reverse();
    waiting.reverse();
    (due, waiting)
}
