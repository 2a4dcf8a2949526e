//! Passes: pure functions of steps. None changes a result by one bit.

pub mod bundle;
pub mod chain;
pub mod dead_stores;
pub mod epilogues;
pub mod followers;
pub mod fuse;
pub mod merge_sums;

use std::sync::atomic::{AtomicBool, Ordering};

use super::{Chain, Step};
use crate::device::Family;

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
static EPILOGUES: Pass = Pass::named("epilogues");
static FOLLOWERS: Pass = Pass::named("followers");
static MERGE_SUMS: Pass = Pass::named("mergeSums");
static DEAD_STORES: Pass = Pass::named("dropDeadStores");
static CHAIN: Pass = Pass::named("chain");
pub static BUNDLE: Pass = Pass::named("bundle");
static PAIR_PRODUCTS: Pass = Pass::named("pairProducts");
pub static GATHER_WRITES: Pass = Pass::named("gatherWrites");

pub static PASSES: [&Pass; 9] = [
    &FUSE,
    &MERGE_SUMS,
    &DEAD_STORES,
    &CHAIN,
    &PAIR_PRODUCTS,
    &GATHER_WRITES,
    &EPILOGUES,
    &FOLLOWERS,
    &BUNDLE,
];

/// The passes that run when the tape is sent.
pub fn rewrite(steps: Vec<Step>) -> Vec<Step> {
    let after = |steps, pass: &Pass, run: fn(Vec<Step>) -> Vec<Step>| {
        if pass.is_on() { run(steps) } else { steps }
    };
    let steps = after(steps, &MERGE_SUMS, merge_sums::run);
    after(steps, &DEAD_STORES, dead_stores::run)
}

/// The steps at the start that share a launch, if any do.
#[inline]
pub fn first_chain(steps: &[Step], family: Family) -> Option<Chain<'_>> {
    let admits = |step: &Step| {
        // A failure spreads only to what depends on it.
        !step.accesses().iter().any(|access| access.buffer.is_lost())
            && (PAIR_PRODUCTS.is_on() || !step.link().is_some_and(|link| link.is_product))
    };
    let limits = if family == Family::Cpu { &chain::CPU_LIMITS } else { &chain::GPU_LIMITS };
    chain::first(steps, limits, admits).filter(|_| CHAIN.is_on())
}
