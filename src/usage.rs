//! Counts the bytes that tensors hold. Lua's collector sees only their small handles, so
//! collection is driven from this count.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// The least growth between two collections.
const MIN_GROWTH: usize = 64 << 20;

/// Runs a full collection and returns the size of the collector's own heap.
pub type Collector = fn() -> usize;

/// Not a thread's own, because a Lua state can be loaded on one thread and run on another.
static COLLECTOR: OnceLock<Collector> = OnceLock::new();

/// What all threads have allocated.
static TOTAL: AtomicUsize = AtomicUsize::new(0);

/// What one thread has allocated. Any thread may free it.
struct Account {
    live: AtomicUsize,
    collect_at: AtomicUsize,
}

thread_local! {
    /// Never freed, since memory outlives the thread that allocated it.
    static ACCOUNT: &'static Account =
        Box::leak(Box::new(Account { live: 0.into(), collect_at: MIN_GROWTH.into() }));
    static COLLECTING: Cell<bool> = const { Cell::new(false) };
    /// The least `TOTAL` that this thread has seen since it last collected.
    static LOW_WATER: Cell<usize> = const { Cell::new(usize::MAX) };
    /// The size of the collector's heap after that collection.
    static HEAP: Cell<usize> = const { Cell::new(0) };
}

fn account() -> &'static Account {
    ACCOUNT.with(|account| *account)
}

pub fn set_collector(collector: Collector) {
    COLLECTOR.get_or_init(|| collector);
}

/// How far `live` bytes may grow before a collection. That costs time in proportion to the heap, so
/// a large heap earns more growth.
fn limit_after(live: usize) -> usize {
    live.saturating_add(MIN_GROWTH.max(live / 2).max(HEAP.get().saturating_mul(4)))
}

/// Frees unreachable tensors. Finalizers run, so the caller must hold no lock and no borrow.
pub fn collect() {
    // A finalizer that allocates must not start another collection.
    if let Some(collector) = COLLECTOR.get()
        && !COLLECTING.replace(true)
    {
        HEAP.set(collector());
        COLLECTING.set(false);
        account().collect_at.store(limit_after(account().live.load(Relaxed)), Relaxed);
        LOW_WATER.set(TOTAL.load(Relaxed));
    }
}

/// Runs code that allocates under a lock, which a finalizer may want, without a collection.
#[inline]
pub fn without_collecting<T>(run: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            COLLECTING.set(self.0);
        }
    }
    let _restore = Restore(COLLECTING.replace(true));
    run()
}

/// Call before an allocation.
pub fn collect_if_due() {
    let Account { live, collect_at } = account();
    if live.load(Relaxed) > collect_at.load(Relaxed) {
        collect();
    }
}

/// Call before taking something from another thread. This thread's garbage may then hold memory
/// that is on the other's account.
pub fn collect_if_process_grew() {
    let total = TOTAL.load(Relaxed);
    LOW_WATER.set(LOW_WATER.get().min(total));
    if total > limit_after(LOW_WATER.get()) {
        collect();
    }
}

/// Keeps bytes counted for as long as it lives.
pub struct Counted(usize, &'static Account);

impl Counted {
    pub fn new(bytes: usize) -> Self {
        let account = account();
        account.live.fetch_add(bytes, Relaxed);
        TOTAL.fetch_add(bytes, Relaxed);
        Self(bytes, account)
    }

    pub fn bytes(&self) -> usize {
        self.0
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        let Self(bytes, account) = *self;
        TOTAL.fetch_sub(bytes, Relaxed);
        let live = account.live.fetch_sub(bytes, Relaxed) - bytes;
        // After a peak has passed, garbage must not be left to pile up to it again.
        let ceiling = live.saturating_mul(2).saturating_add(4 * MIN_GROWTH);
        if ceiling < account.collect_at.load(Relaxed) {
            account.collect_at.store(ceiling, Relaxed);
        }
    }
}
