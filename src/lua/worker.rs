//! A thread that runs code in a Lua state of its own, which the host's LuaJIT makes.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};

use mlua::ffi::{self, lua_State};

use super::stack::Stack;
use crate::error::{Error, Result, bail};
use crate::host::exit;
use crate::shared::census::Member;
use crate::shared::{IS_WORKER, Lock, Monitor};

/// What a main thread usually has. Kernel compilers need much of it.
const STACK_BYTES: usize = 8 << 20;

static RUNNING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The registry of this worker's state, which all its coroutines have in common.
    static REGISTRY: Cell<*const c_void> = const { Cell::new(ptr::null()) };
    static KEPT: RefCell<Vec<*mut dyn Any>> = const { RefCell::new(Vec::new()) };
}

fn registry(state: *mut lua_State) -> *const c_void {
    // SAFETY: both callers have a live state.
    unsafe { ffi::lua_topointer(state, ffi::LUA_REGISTRYINDEX) }
}

/// Whether the state is a worker's.
pub fn owns(stack: Stack) -> bool {
    registry(stack.raw()) == REGISTRY.get()
}

/// Keeps a value for as long as the state can call in, which finalizers do until it has closed.
/// Only a worker knows when that is, so other states keep it for good.
pub fn keep<T: Any>(stack: Stack, value: T) -> &'static T {
    let value = Box::into_raw(Box::new(value));
    if owns(stack) {
        KEPT.with_borrow_mut(|kept| kept.push(value));
    }
    // SAFETY: only this state's functions get the reference, and `run` frees it after them.
    unsafe { &*value }
}

/// Takes the address of a `&[u8]` of code.
unsafe extern "C-unwind" fn start(state: *mut lua_State) -> c_int {
    // SAFETY: `run` passes that address, and protects the call. Nothing here needs dropping.
    unsafe {
        let code = *ffi::lua_touserdata(state, 1).cast::<&[u8]>();
        ffi::luaL_openlibs(state);
        if ffi::luaL_loadbuffer(state, code.as_ptr().cast(), code.len(), c"=thread".as_ptr()) != 0 {
            ffi::lua_error(state);
        }
        ffi::lua_call(state, 0, 0);
    }
    0
}

fn run(mut code: &[u8]) -> Result<()> {
    // SAFETY: the state is used only on this thread, under `lua_cpcall`, and until it is closed.
    unsafe {
        let state = ffi::luaL_newstate();
        let Some(stack) = Stack::of(state) else { bail!("not enough memory for a Lua state") };
        REGISTRY.set(registry(state));
        let outcome = match ffi::lua_cpcall(state, start, (&raw mut code).cast()) {
            0 => Ok(()),
            _ => Err(Error::Invalid(String::from_utf8_lossy(&stack.bytes(-1)).into_owned())),
        };
        if outcome.is_err() {
            Lock::unlock_all();
        }
        ffi::lua_close(state);
        KEPT.take().into_iter().for_each(|value| drop(Box::from_raw(value)));
        outcome
    }
}

pub struct Worker {
    outcome: Arc<Monitor<Option<Result<()>>>>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    /// `report` is called on the new thread, if its code fails.
    pub fn spawn(code: Vec<u8>, report: impl FnOnce(&Error) + Send + 'static) -> Result<Self> {
        exit::guard();
        keep_freed_memory();
        let outcome = Arc::<Monitor<_>>::default();
        let (result, member) = (Arc::clone(&outcome), Member::join());
        RUNNING.fetch_add(1, Ordering::SeqCst);
        let body = move || {
            let _member = member;
            IS_WORKER.set(true);
            exit::guard();
            let outcome = run(&code).inspect_err(report);
            RUNNING.fetch_sub(1, Ordering::SeqCst);
            result.update(|result| *result = Some(outcome));
        };
        match thread::Builder::new().stack_size(STACK_BYTES).spawn(body) {
            Ok(thread) => Ok(Self { outcome, thread: Some(thread) }),
            Err(error) => {
                RUNNING.fetch_sub(1, Ordering::SeqCst);
                bail!("cannot start a thread: {error}")
            }
        }
    }

    /// Waits for the thread's end. The first call reports its error.
    pub fn join(&mut self) -> Result<()> {
        let outcome =
            self.outcome.wait(|outcome| outcome.as_mut().map(|o| std::mem::replace(o, Ok(()))))?;
        self.thread.take().map(JoinHandle::join);
        outcome
    }
}

/// A collection frees a worker's garbage all at once. glibc would return it to the system, and the
/// faults that bring it back cost a loader a fifth of its time, under a lock that all threads share.
fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these are numbers that steer later calls. Setting one stops glibc adapting the others.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TOP_PAD, 64 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 20);
    }
}

pub fn is_any_running() -> bool {
    RUNNING.load(Ordering::SeqCst) > 0
}
