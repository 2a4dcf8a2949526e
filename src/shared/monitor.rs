//! The one way in which threads wait for each other. Ctrl-C or a deadlock ends a wait with an error.

use std::cell::Cell;

use parking_lot::{Condvar, Mutex};

use super::census::{self, Waiter};
use crate::error::{Result, ensure};
use crate::host::Process;
use crate::interrupt;

thread_local! {
    /// A deadlock is reported to the main script, whose workers go on waiting.
    pub static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

pub struct Monitor<T> {
    state: Mutex<T>,
    changed: Condvar,
    process: Process,
}

impl<T: Default> Default for Monitor<T> {
    fn default() -> Self {
        Self { state: Mutex::default(), changed: Condvar::new(), process: Process::current() }
    }
}

impl<T> Monitor<T> {
    pub fn inspect<R>(&self, body: impl FnOnce(&T) -> R) -> R {
        body(&self.state.lock())
    }

    pub fn update<R>(&self, body: impl FnOnce(&mut T) -> R) -> R {
        let mut state = self.state.lock();
        census::note_progress();
        self.changed.notify_all();
        body(&mut state)
    }

    /// Repeats `attempt`, which changes nothing unless it succeeds.
    pub fn wait<R>(&self, mut attempt: impl FnMut(&mut T) -> Option<R>) -> Result<R> {
        ensure!(self.process.is_current(), "a forked process has none of its parent's threads");
        let mut state = self.state.lock();
        // Dropped before the lock, which records a success as progress.
        let mut waiter = Waiter::default();
        let mut is_slow = false;
        loop {
            if let Some(result) = attempt(&mut state) {
                self.changed.notify_all();
                return Ok(result);
            }
            interrupt::check()?;
            let is_deadlocked = is_slow && waiter.is_deadlocked();
            ensure!(!is_deadlocked || IS_WORKER.get(), "deadlock: every thread waits for another");
            is_slow = self.changed.wait_for(&mut state, interrupt::PERIOD).timed_out();
        }
    }
}
