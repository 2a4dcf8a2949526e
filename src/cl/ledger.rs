//! Which queued work is known to have run. A driver accepts a command long before running it, and a
//! failure shows only in a later wait, which does not say whose it was. So the commands between two
//! waits form a batch, and a failed wait discredits all that its batch wrote.

use std::cell::{Cell, RefCell};

/// The default is a batch that never fails.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Batch(u64);

#[derive(Default)]
pub struct Ledger {
    closed: Cell<u64>,
    /// In order.
    failed: RefCell<Vec<Batch>>,
}

impl Ledger {
    pub fn open_batch(&self) -> Batch {
        Batch(self.closed.get() + 1)
    }

    pub fn close_batch(&self, succeeded: bool) {
        if !succeeded {
            self.failed.borrow_mut().push(self.open_batch());
        }
        self.closed.set(self.closed.get() + 1);
    }

    #[inline]
    pub fn has_failed(&self, batch: Batch) -> bool {
        self.failed.borrow().binary_search(&batch).is_ok()
    }
}
