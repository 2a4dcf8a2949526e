//! Which queued work is known to have run. A driver accepts a command long before running it, and a
//! failure shows only in a later wait, which does not say whose it was. So the commands between two
//! waits form a batch, and a failed wait discredits all that its batch wrote.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;

/// Batches count from 1, so this one never fails.
pub const NO_BATCH: u64 = 0;

#[derive(Default)]
pub struct Ledger {
    closed: AtomicU64,
    /// In order.
    failed: Mutex<Vec<u64>>,
    /// Spares the usual case the lock.
    any_failed: AtomicBool,
}

impl Ledger {
    pub fn open_batch(&self) -> u64 {
        self.closed.load(Relaxed) + 1
    }

    pub fn close_batch(&self, succeeded: bool) {
        if !succeeded {
            self.failed.lock().push(self.open_batch());
            self.any_failed.store(true, Relaxed);
        }
        self.closed.fetch_add(1, Relaxed);
    }

    #[inline]
    pub fn has_failed(&self, batch: u64) -> bool {
        self.any_failed.load(Relaxed) && self.failed.lock().binary_search(&batch).is_ok()
    }
}
