//! Gathers the products that are added to one matrix, as a recurrent network adds to a weight's
//! gradient at each time step. The earlier ones move down to the last.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::device::tape::{MAX_TERMS, Step, Sum, Work};

fn sum_of(step: &Step) -> Option<&Sum> {
    if let Work::Sum(sum) = &step.work { Some(sum) } else { None }
}

fn continues(earlier: &Step, later: &Step) -> bool {
    let (Some(first), Some(second)) = (sum_of(earlier), sum_of(later)) else { return false };
    Arc::ptr_eq(&earlier.accesses()[0].buffer, &later.accesses()[0].buffer)
        && first.layouts == second.layouts
        && first.alphas.len() + second.alphas.len() <= MAX_TERMS
}

fn merged(mut earlier: Step, later: Step) -> Step {
    let (work, accesses) = later.into_parts();
    if let (Work::Sum(first), Work::Sum(second)) = (&mut earlier.work, work) {
        first.alphas.extend(second.alphas);
    }
    earlier.add_accesses(accesses.into_iter().skip(1));
    earlier
}

pub fn run(steps: Vec<Step>) -> Vec<Step> {
    let sums: SmallVec<[&Step; 32]> = steps.iter().filter(|step| sum_of(step).is_some()).collect();
    let has_match = |i: usize| sums[..i].iter().any(|earlier| continues(earlier, sums[i]));
    let is_worthwhile = (1..sums.len()).any(has_match);
    drop(sums);
    if !is_worthwhile {
        return steps;
    }
    let mut placed: Vec<Option<Step>> = Vec::with_capacity(steps.len());
    // The places of the sums that no later step has needed, or disturbed.
    let mut movable: Vec<usize> = Vec::new();
    for step in steps {
        let mut start = None;
        movable.retain(|&place| {
            let sum = placed[place].as_ref().expect("a movable sum has not moved");
            if continues(sum, &step) {
                start = Some(place);
            }
            !sum.conflicts_with(&step)
        });
        let step = match start.and_then(|place| placed[place].take()) {
            Some(earlier) => merged(earlier, step),
            None => step,
        };
        movable.extend(sum_of(&step).map(|_| placed.len()));
        placed.push(Some(step));
    }
    placed.into_iter().flatten().collect()
}
