//! One in-order command queue. Nothing waits unless a value is read or the queue is very long.

mod arguments;
mod timing;
mod transfers;

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr;
use std::rc::{Rc, Weak};

use opencl3::command_queue::{self, CL_QUEUE_PROFILING_ENABLE};
use opencl3::context::context;
use opencl3::error_codes::CL_MEM_OBJECT_ALLOCATION_FAILURE;
use opencl3::event;
use opencl3::types::{cl_event, cl_int};

use super::owned::Owned;
use super::profile::{self, Section, Switch};
use super::{Check, Compiler, DeviceInfo, Kernel, Pool};
use crate::error::{Error, Result};
pub use arguments::Arg;
use arguments::set_arg;
use timing::Timed;

/// Commands between flushes, which make a GPU start on them.
const FLUSH_EVERY: u64 = 16;
/// Commands that the host may run ahead, give or take a factor of two. Each holds driver memory.
const MAX_AHEAD: u64 = 4096;
/// Timed commands whose events are kept before the queue is drained to read them.
const MAX_TIMED: usize = 4096;
const WAITING: &str = "(waiting for the device)";

type Event = Owned;

/// `groups` work-groups of `group_size` work-items, in one dimension.
#[derive(Debug, Clone, Copy)]
pub struct Range {
    pub groups: usize,
    pub group_size: usize,
}

pub struct Queue {
    queue: RefCell<Owned>,
    context: Rc<Owned>,
    pool: Rc<Pool>,
    info: &'static DeviceInfo,
    /// Whether `queue` times its commands. Some drivers charge each launch for that.
    profiled: Cell<bool>,
    timed: RefCell<Vec<Timed>>,
    /// What non-blocking writes still read from.
    staged: RefCell<Vec<Rc<Vec<f32>>>>,
    staged_bytes: Cell<usize>,
    milestone: Cell<Option<Event>>,
    commands: Cell<u64>,
    launches: Cell<u64>,
    waits: Cell<u64>,
}

/// Finishes the queues when the thread ends. `exit` runs this before the driver's own teardown,
/// which crashes if work is still running.
struct FinishAtExit(RefCell<Vec<Weak<Queue>>>);

impl Drop for FinishAtExit {
    fn drop(&mut self) {
        for queue in self.0.borrow().iter().filter_map(Weak::upgrade) {
            let _ = command_queue::finish(queue.raw());
        }
    }
}

thread_local! {
    static OPEN_QUEUES: FinishAtExit = const { FinishAtExit(RefCell::new(Vec::new())) };
}

fn create_context(info: &DeviceInfo) -> Result<Owned> {
    let raw = context::create_context(&[info.device.id()], ptr::null(), None, ptr::null_mut());
    // SAFETY: the new object is ours.
    Ok(unsafe { Owned::new(raw.check("clCreateContext")?, context::release_context) })
}

fn create_queue(context: &Owned, info: &DeviceInfo, profiled: bool) -> Result<Owned> {
    let properties = if profiled { CL_QUEUE_PROFILING_ENABLE } else { 0 };
    // SAFETY: the device is the context's own, and the new object is ours.
    let queue = unsafe {
        command_queue::create_command_queue(context.get(), info.device.id(), properties)
            .map(|raw| Owned::new(raw, command_queue::release_command_queue))
    };
    queue.check("clCreateCommandQueue")
}

impl Queue {
    /// Opens a device.
    pub fn open(
        info: &'static DeviceInfo,
        memory_limit: Option<u64>,
    ) -> Result<(Rc<Self>, Rc<Pool>, Compiler)> {
        let context = Rc::new(create_context(info)?);
        let pool = Pool::new(Rc::clone(&context), info, memory_limit);
        let queue = Rc::new(Self {
            queue: RefCell::new(create_queue(&context, info, Switch::Profiling.is_on())?),
            context: Rc::clone(&context),
            pool: Rc::clone(&pool),
            info,
            profiled: Cell::new(Switch::Profiling.is_on()),
            timed: RefCell::default(),
            staged: RefCell::default(),
            staged_bytes: Cell::new(0),
            milestone: Cell::new(None),
            commands: Cell::new(0),
            launches: Cell::new(0),
            waits: Cell::new(0),
        });
        // A finalizer can open a device while the thread ends.
        let _ = OPEN_QUEUES.try_with(|open| {
            let mut open = open.0.borrow_mut();
            open.retain(|queue| queue.strong_count() > 0);
            open.push(Rc::downgrade(&queue));
        });
        Ok((queue, pool, Compiler::new(context, info)))
    }

    fn raw(&self) -> *mut c_void {
        self.queue.borrow().get()
    }

    /// Queues a command. Many GPUs find memory for a buffer only at its first use; when they cannot,
    /// finished work and the pool give theirs back, and the command gets a second try.
    fn submit(
        &self,
        call: &'static str,
        bytes: impl FnOnce() -> usize,
        enqueue: impl Fn() -> std::result::Result<cl_event, cl_int>,
    ) -> Result<Event> {
        let mut outcome = enqueue();
        if outcome == Err(CL_MEM_OBJECT_ALLOCATION_FAILURE) {
            self.finish()?;
            self.pool.empty();
            outcome = enqueue();
        }
        match outcome.check(call) {
            // SAFETY: the new event is ours.
            Ok(raw) => Ok(unsafe { Owned::new(raw, event::release_event) }),
            Err(error) if outcome == Err(CL_MEM_OBJECT_ALLOCATION_FAILURE) => {
                let reason = format!("{error}, with {} bytes in use", self.pool.bytes_in_use());
                let (place, bytes) = (self.info.name.clone(), bytes() as u128);
                Err(Error::OutOfMemory { place, bytes, reason })
            }
            Err(error) => Err(error),
        }
    }

    /// Passes on the outcome of a call that runs queued work. After a failure nothing that the work
    /// wrote can be trusted.
    fn awaited<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|_| self.pool.ledger.close_batch(false))
    }

    pub fn launches(&self) -> u64 {
        self.launches.get()
    }

    pub fn waits(&self) -> u64 {
        self.waits.get()
    }

    pub fn launch(&self, kernel: &Kernel, range: Range, args: &[Arg]) -> Result<()> {
        self.launch_as(&kernel.label, kernel, range, args)
    }

    /// For a kernel that serves several operations: profiles show `label`.
    pub fn launch_as(
        &self,
        label: &str,
        kernel: &Kernel,
        range: Range,
        args: &[Arg],
    ) -> Result<()> {
        if !profile::is_watching() {
            return self.pace(self.enqueue_kernel(kernel, range, args)?);
        }
        let detail = Switch::Detail.is_on().then(|| format!("(launching {label})"));
        let _section = detail.as_deref().and_then(Section::open);
        self.pace(self.timing(label, || self.enqueue_kernel(kernel, range, args))?)?;
        if Switch::AddFinish.is_on() { self.finish() } else { Ok(()) }
    }

    fn enqueue_kernel(&self, kernel: &Kernel, range: Range, args: &[Arg]) -> Result<Event> {
        for (index, arg) in args.iter().enumerate() {
            set_arg(kernel, index as u32, arg)?;
        }
        let global = range.groups * range.group_size;
        // SAFETY: the sizes outlive the call, and the driver has copied the arguments. Kernels
        // stay inside the layouts they are given, which were checked against their buffers.
        let enqueue = || unsafe {
            let (queue, kernel, local) = (self.raw(), kernel.kernel.get(), &range.group_size);
            let (offset, waits) = (ptr::null(), ptr::null());
            command_queue::enqueue_nd_range_kernel(
                queue, kernel, 1, offset, &global, local, 0, waits,
            )
        };
        let bytes = || args.iter().filter_map(Arg::buffer).map(|buffer| 4 * buffer.len()).sum();
        let event = self.submit("clEnqueueNDRangeKernel", bytes, enqueue)?;
        for arg in args {
            if let Arg::Out(buffer) = arg {
                buffer.note_write();
            }
        }
        self.launches.set(self.launches.get() + 1);
        Ok(event)
    }

    fn pace(&self, event: Event) -> Result<()> {
        let commands = self.commands.get() + 1;
        self.commands.set(commands);
        if commands.is_multiple_of(FLUSH_EVERY) {
            self.awaited(command_queue::flush(self.raw()).check("clFlush"))?;
            if self.timed.borrow().len() >= MAX_TIMED {
                return self.finish();
            }
        }
        if commands.is_multiple_of(MAX_AHEAD)
            && let Some(earlier) = self.milestone.replace(Some(event))
        {
            self.waits.set(self.waits.get() + 1);
            let _section = Section::open(WAITING);
            self.awaited(event::wait_for_events(&[earlier.get()]).check("clWaitForEvents"))?;
        }
        Ok(())
    }

    /// Notes that everything queued so far has finished.
    fn drained(&self) {
        self.pool.ledger.close_batch(true);
        self.waits.set(self.waits.get() + 1);
        self.staged.borrow_mut().clear();
        self.staged_bytes.set(0);
        self.milestone.take();
        if self.profiled.get() {
            self.record_timed();
        }
    }

    pub fn finish(&self) -> Result<()> {
        let _section = Section::open(WAITING);
        self.awaited(command_queue::finish(self.raw()).check("clFinish"))?;
        self.drained();
        Ok(())
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if command_queue::finish(self.raw()).is_err() {
            // The driver may still read them.
            std::mem::forget(self.staged.take());
        }
    }
}
