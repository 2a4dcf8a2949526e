//! Notices when every Lua state of the process waits for another, so that none ever will go on.

use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

/// Counts the events that may end a wait.
static EPOCH: AtomicU64 = AtomicU64::new(1);

struct Census {
    members: usize,
    /// How many members have found that they must go on waiting, in `epoch`.
    stuck: usize,
    epoch: u64,
}

static CENSUS: Mutex<Census> = Mutex::new(Census { members: 0, stuck: 0, epoch: 0 });

pub fn note_progress() {
    EPOCH.fetch_add(1, Ordering::SeqCst);
}

/// Stands for one Lua state.
pub struct Member(());

impl Member {
    pub fn join() -> Self {
        CENSUS.lock().members += 1;
        Self(())
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        note_progress();
        CENSUS.lock().members -= 1;
    }
}

/// One wait.
#[derive(Default)]
pub struct Waiter {
    counted_in: u64,
}

impl Waiter {
    /// Call with the lock held under which the wait was just found not to be over.
    pub fn is_deadlocked(&mut self) -> bool {
        let mut census = CENSUS.lock();
        let epoch = EPOCH.load(Ordering::SeqCst);
        if census.epoch != epoch {
            (census.epoch, census.stuck) = (epoch, 0);
        }
        census.stuck += usize::from(self.counted_in != epoch);
        self.counted_in = epoch;
        census.stuck >= census.members
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        note_progress();
    }
}
