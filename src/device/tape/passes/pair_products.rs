//! Lets two small products share a launch, which costs as much as their arithmetic.

use crate::device::tape::{Step, Work};

fn can_pair(earlier: &Step, later: &Step) -> bool {
    let (Work::Packed(first), Work::Packed(second)) = (&earlier.work, &later.work) else {
        return false;
    };
    first.len() + second.len() == 2
        && first[0].blocks == second[0].blocks
        && !earlier.conflicts_with(later)
}

pub fn run(steps: Vec<Step>) -> Vec<Step> {
    if !steps.windows(2).any(|pair| can_pair(&pair[0], &pair[1])) {
        return steps;
    }
    let mut paired: Vec<Step> = Vec::with_capacity(steps.len());
    for step in steps {
        let Some(earlier) = paired.last_mut().filter(|earlier| can_pair(earlier, &step)) else {
            paired.push(step);
            continue;
        };
        let (work, accesses) = step.into_parts();
        if let (Work::Packed(first), Work::Packed(second)) = (&mut earlier.work, work) {
            first.extend(second);
        }
        earlier.add_accesses(accesses);
    }
    paired
}
