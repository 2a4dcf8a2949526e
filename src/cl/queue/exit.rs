//! The end of the process. A driver's own teardown crashes if work is still running, so the queues
//! get a moment to finish first. Nobody will read their results, so they get no longer.

use std::sync::{Arc, Weak};
use std::time::Duration;

use opencl3::command_queue;
use parking_lot::Mutex;

use super::waits::in_background;
use crate::cl::owned::Owned;
use crate::cl::{Check, is_forked};

const GRACE: Duration = Duration::from_millis(500);

static QUEUES: Mutex<Vec<Weak<Owned>>> = Mutex::new(Vec::new());

static HANDLERS: Mutex<Vec<extern "C" fn()>> = Mutex::new(Vec::new());

/// As C's `atexit`, and the handler also runs when the driver's teardown is skipped.
pub fn at_exit(handler: extern "C" fn()) {
    HANDLERS.lock().push(handler);
    // SAFETY: the module is never unloaded.
    unsafe { libc::atexit(handler) };
}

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

/// `exit` drops its thread's values before it runs any handler, and so before the driver's.
struct Guard;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
impl Drop for Guard {
    fn drop(&mut self) {
        use std::ffi::{c_int, c_void};

        unsafe extern "C" {
            fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
        }
        extern "C" fn skip_teardown_if_busy(status: c_int, _: *mut c_void) {
            if is_forked() || !open_queues().iter().all(winds_down) {
                // In a forked child, another thread may have held the lock.
                HANDLERS.try_lock().iter().flat_map(|all| all.iter()).for_each(|handler| handler());
                // SAFETY: a null stream flushes all of them, which is what is left of `exit`'s job.
                unsafe {
                    libc::fflush(std::ptr::null_mut());
                    libc::_exit(status);
                }
            }
        }
        // SAFETY: the module is never unloaded. The last handler to be added is the first to run.
        unsafe { on_exit(skip_teardown_if_busy, std::ptr::null_mut()) };
    }
}

/// Without `on_exit` the status is unknown, so the process cannot be ended early.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
impl Drop for Guard {
    fn drop(&mut self) {
        if !is_forked() {
            open_queues().iter().for_each(|queue| _ = command_queue::finish(queue.get()));
        }
    }
}

/// Call on each thread that uses a device, since any of them may end the process.
pub fn guard_exit() {
    thread_local!(static GUARD: Guard = const { Guard });
    // A finalizer can open a device while the thread ends.
    let _ = GUARD.try_with(|_| ());
}
