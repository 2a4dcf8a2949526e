//! Passes: pure functions of steps. None changes a result by one bit.

pub mod dead_stores;
pub mod fuse;
pub mod merge_sums;
pub mod pair_products;

use std::sync::atomic::{AtomicBool, Ordering};

use super::Step;

/// A pass can be turned off, to compare results.
pub struct Pass {
    pub name: &'static str,
    pub switch: AtomicBool,
}

impl Pass {
    const fn named(name: &'static str) -> Self {
        Self { name, switch: AtomicBool::new(true) }
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.switch.load(Ordering::Relaxed)
    }
}

pub static FUSE: Pass = Pass::named("fuse");
static MERGE_SUMS: Pass = Pass::named("mergeSums");
static DEAD_STORES: Pass = Pass::named("dropDeadStores");
static PAIR_PRODUCTS: Pass = Pass::named("pairProducts");

pub static PASSES: [&Pass; 4] = [&FUSE, &MERGE_SUMS, &DEAD_STORES, &PAIR_PRODUCTS];

/// The passes that run when the tape is sent.
pub fn rewrite(steps: Vec<Step>) -> Vec<Step> {
    let after = |steps, pass: &Pass, run: fn(Vec<Step>) -> Vec<Step>| {
        if pass.is_on() { run(steps) } else { steps }
    };
    let steps = after(steps, &MERGE_SUMS, merge_sums::run);
    let steps = after(steps, &DEAD_STORES, dead_stores::run);
    after(steps, &PAIR_PRODUCTS, pair_products::run)
}
