//! Passes: pure functions from steps to steps. None changes a result by one bit.

mod dead_stores;
mod fuse;
mod merge_sums;
mod pair_products;

use std::sync::atomic::{AtomicBool, Ordering};

use super::Step;

pub struct Pass {
    pub name: &'static str,
    /// The second argument is the most bytes of parameters that a kernel may have.
    pub run: fn(Vec<Step>, usize) -> Vec<Step>,
    pub is_on: AtomicBool,
}

const fn pass(name: &'static str, run: fn(Vec<Step>, usize) -> Vec<Step>) -> Pass {
    Pass { name, run, is_on: AtomicBool::new(true) }
}

/// In the order in which they run.
pub static PASSES: [Pass; 4] = [
    pass("mergeSums", merge_sums::run),
    pass("fuse", fuse::run),
    pass("dropDeadStores", dead_stores::run),
    pass("pairProducts", pair_products::run),
];

pub(super) fn rewrite(steps: Vec<Step>, room: usize) -> Vec<Step> {
    let enabled = PASSES.iter().filter(|pass| pass.is_on.load(Ordering::Relaxed));
    enabled.fold(steps, |steps, pass| (pass.run)(steps, room))
}
