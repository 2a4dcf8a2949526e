//! The end of the process. Libraries crash if they are torn down under work that is still running,
//! so then the process ends before their handlers, after only ours.

use parking_lot::Mutex;

/// Without glibc's `on_exit` the status is unknown, so the process cannot be ended early.
pub const CAN_SKIP_TEARDOWN: bool = cfg!(all(target_os = "linux", target_env = "gnu"));

/// Whether some work is still running.
type Condition = fn() -> bool;

static HANDLERS: Mutex<Vec<extern "C" fn()>> = Mutex::new(Vec::new());
static CONDITIONS: Mutex<Vec<Condition>> = Mutex::new(Vec::new());

/// As C's `atexit`, and the handler also runs when the teardown is skipped.
pub fn at_exit(handler: extern "C" fn()) {
    HANDLERS.lock().push(handler);
    // SAFETY: the module is never unloaded.
    unsafe { libc::atexit(handler) };
}

pub fn skip_teardown_if(is_busy: Condition) {
    CONDITIONS.lock().push(is_busy);
}

/// In a forked child, a thread that is gone may have held the lock.
fn listed<T: Clone>(list: &Mutex<Vec<T>>) -> Vec<T> {
    list.try_lock().map_or_else(Vec::new, |list| list.clone())
}

fn is_busy() -> bool {
    listed(&CONDITIONS).iter().any(|is_busy| is_busy())
}

/// `exit` drops its thread's values before it runs any handler.
struct Guard;

impl Drop for Guard {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    fn drop(&mut self) {
        use std::ffi::{c_int, c_void};

        unsafe extern "C" {
            fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
        }
        extern "C" fn end_if_busy(status: c_int, _: *mut c_void) {
            if is_busy() {
                listed(&HANDLERS).iter().for_each(|handler| handler());
                // SAFETY: a null stream flushes all of them, which is what is left of `exit`'s job.
                unsafe {
                    libc::fflush(std::ptr::null_mut());
                    libc::_exit(status);
                }
            }
        }
        // SAFETY: the module is never unloaded. The last handler to be added is the first to run.
        unsafe { on_exit(end_if_busy, std::ptr::null_mut()) };
    }

    /// Asking gives the work its time to finish.
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    fn drop(&mut self) {
        is_busy();
    }
}

/// Call on each thread that runs Lua, since any of them may end the process.
pub fn guard() {
    thread_local!(static GUARD: Guard = const { Guard });
    // A finalizer can get here while the thread ends.
    let _ = GUARD.try_with(|_| ());
}
