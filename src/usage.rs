//! Counts the bytes that tensors hold. Lua's collector sees only their small handles, so
//! collection is driven from this count.

use std::cell::Cell;
use std::sync::OnceLock;

/// The least growth between two collections.
const MIN_GROWTH: usize = 64 << 20;

/// Runs a full collection and returns the size of the collector's own heap.
pub type Collector = fn() -> usize;

/// Not a thread's own, because a Lua state can be loaded on one thread and run on another.
static COLLECTOR: OnceLock<Collector> = OnceLock::new();

thread_local! {
    static LIVE: Cell<usize> = const { Cell::new(0) };
    static COLLECT_AT: Cell<usize> = const { Cell::new(MIN_GROWTH) };
    static COLLECTING: Cell<bool> = const { Cell::new(false) };
}

pub fn set_collector(collector: Collector) {
    COLLECTOR.get_or_init(|| collector);
}

/// Frees unreachable tensors. Finalizers run, so the caller must hold no `RefCell` borrow.
pub fn collect() {
    // A finalizer that allocates must not start another collection.
    if let Some(collector) = COLLECTOR.get()
        && !COLLECTING.replace(true)
    {
        let heap = collector();
        COLLECTING.set(false);
        // A collection costs time in proportion to the heap, so a large heap earns more growth.
        let growth = MIN_GROWTH.max(LIVE.get() / 2).max(heap.saturating_mul(4));
        COLLECT_AT.set(LIVE.get().saturating_add(growth));
    }
}

/// Call before an allocation.
pub fn collect_if_due() {
    if LIVE.get() > COLLECT_AT.get() {
        collect();
    }
}

/// Keeps bytes counted for as long as it lives.
pub struct Counted(usize);

impl Counted {
    pub fn new(bytes: usize) -> Self {
        LIVE.set(LIVE.get().saturating_add(bytes));
        Self(bytes)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        let live = LIVE.get().saturating_sub(self.0);
        LIVE.set(live);
        // After a peak has passed, garbage must not be left to pile up to it again.
        let ceiling = live.saturating_mul(2).saturating_add(4 * MIN_GROWTH);
        COLLECT_AT.set(COLLECT_AT.get().min(ceiling));
    }
}
