//! The mutex and the condition variable that scripts use.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::thread::{self, ThreadId};

use super::Monitor;
use crate::error::{Result, ensure};

/// Holds the thread that locked it. Any thread may unlock it, as scripts do to send a signal.
#[derive(Default)]
pub struct Lock(Monitor<Option<ThreadId>>);

thread_local! {
    /// What this thread has locked, and may still hold.
    static TAKEN: RefCell<Vec<Weak<Lock>>> = const { RefCell::new(Vec::new()) };
}

impl Lock {
    fn is_mine(&self) -> bool {
        self.0.inspect(|holder| *holder == Some(thread::current().id()))
    }

    pub fn lock(self: &Arc<Self>) -> Result<()> {
        let me = thread::current().id();
        self.0.wait(|holder| holder.is_none().then(|| *holder = Some(me)))?;
        self.forget();
        TAKEN.with_borrow_mut(|taken| taken.push(Arc::downgrade(self)));
        Ok(())
    }

    pub fn unlock(&self) -> Result<()> {
        ensure!(self.0.update(Option::take).is_some(), "the mutex is not locked");
        self.forget();
        Ok(())
    }

    fn forget(&self) {
        let stays =
            |lock: &Weak<Self>| lock.strong_count() > 0 && !std::ptr::eq(lock.as_ptr(), self);
        TAKEN.with_borrow_mut(|taken| taken.retain(stays));
    }

    /// Unlocks what this thread holds, after an error has skipped the code that would have.
    pub fn unlock_all() {
        for lock in TAKEN.take().iter().filter_map(Weak::upgrade).filter(|lock| lock.is_mine()) {
            lock.0.update(Option::take);
        }
    }
}

/// The threads that wait for a signal, in the order in which they came.
#[derive(Default)]
pub struct Condition(Monitor<VecDeque<ThreadId>>);

impl Condition {
    pub fn signal(&self) {
        self.0.update(VecDeque::pop_front);
    }

    /// A wait that fails leaves the mutex unlocked.
    pub fn wait(&self, lock: &Arc<Lock>) -> Result<()> {
        let me = thread::current().id();
        self.0.update(|waiting| waiting.push_back(me));
        let signalled = lock
            .unlock()
            .and_then(|()| self.0.wait(|waiting| (!waiting.contains(&me)).then_some(())));
        if signalled.is_err() {
            self.0.update(|waiting| waiting.retain(|thread| *thread != me));
        }
        signalled.and_then(|()| lock.lock())
    }
}
