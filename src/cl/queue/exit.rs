//! The end of the process. A driver's own teardown crashes if work is still running, so the queues
//! get a moment to finish first. Nobody will read their results, so they get no longer.

use std::sync::{Arc, Weak};
use std::time::Duration;

use opencl3::command_queue;
use parking_lot::Mutex;

use super::waits::in_background;
use crate::cl::owned::Owned;
use crate::cl::program::is_compiling;
use crate::cl::{Check, is_forked};
use crate::host::exit::CAN_SKIP_TEARDOWN;

const GRACE: Duration = if CAN_SKIP_TEARDOWN { Duration::from_millis(500) } else { Duration::MAX };

static QUEUES: Mutex<Vec<Weak<Owned>>> = Mutex::new(Vec::new());

pub fn register(queue: &Arc<Owned>) {
    let mut queues = QUEUES.lock();
    queues.retain(|queue| queue.strong_count() > 0);
    queues.push(Arc::downgrade(queue));
}

fn open_queues() -> Vec<Arc<Owned>> {
    QUEUES.lock().iter().filter_map(Weak::upgrade).collect()
}

/// Whether the queue has no work left, or comes to that in a moment.
pub fn winds_down(queue: &Arc<Owned>) -> bool {
    let queue = Arc::clone(queue);
    let finish = move || command_queue::finish(queue.get()).check("clFinish");
    !is_forked() && in_background(finish).recv_timeout(GRACE).is_ok()
}

/// Whether the driver must not be torn down. That is always so in a forked child.
pub fn is_busy() -> bool {
    while !CAN_SKIP_TEARDOWN && !is_forked() && is_compiling() {
        std::thread::sleep(Duration::from_millis(10));
    }
    is_forked() || is_compiling() || !open_queues().iter().all(winds_down)
}
