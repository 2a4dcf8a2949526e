//! One in-order command queue. Nothing waits unless a value is read or the queue is very long.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr;
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant};

use opencl3::command_queue::{self, CL_QUEUE_PROFILING_ENABLE};
use opencl3::context::context;
use opencl3::error_codes::CL_MEM_OBJECT_ALLOCATION_FAILURE;
use opencl3::event;
use opencl3::kernel::set_kernel_arg;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_event, cl_int};

use super::owned::Owned;
use super::profile::{self, Section, Span, Switch};
use super::{Buffer, Check, Compiler, DeviceInfo, Kernel, Pool};
use crate::error::{Error, Result};

/// Commands between flushes, which make a GPU start on them.
const FLUSH_EVERY: u64 = 16;
/// Commands that the host may run ahead, give or take a factor of two. Each holds driver memory.
const MAX_AHEAD: u64 = 4096;
const MAX_STAGED_BYTES: usize = 64 << 20;
/// Timed commands whose events are kept before the queue is drained to read them.
const MAX_TIMED: usize = 4096;
const WAITING: &str = "(waiting for the device)";

type Event = Owned;

pub enum Arg<'a> {
    In(&'a Buffer),
    Out(&'a Buffer),
    Uint(u32),
    Float(f32),
    /// Bytes of local memory.
    Local(usize),
    /// A struct of 32-bit fields, by value.
    Words(&'a [u32]),
}

impl Arg<'_> {
    /// A size, stride or offset. Buffers are small enough for these to fit.
    pub fn size(value: usize) -> Self {
        Self::Uint(value as u32)
    }

    fn buffer(&self) -> Option<&Buffer> {
        match self {
            Self::In(buffer) | Self::Out(buffer) => Some(buffer),
            _ => None,
        }
    }
}

/// `groups` work-groups of `group_size` work-items, in one dimension.
#[derive(Debug, Clone, Copy)]
pub struct Range {
    pub groups: usize,
    pub group_size: usize,
}

/// A command whose times the device has yet to give.
struct Timed {
    label: Rc<str>,
    event: Event,
    queued: Instant,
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

    /// Changes to a queue that times its commands, or back. What was timed is recorded.
    pub fn set_profiled(&self, profiled: bool) -> Result<()> {
        if profiled != self.profiled.get() {
            self.finish()?;
            self.queue.replace(create_queue(&self.context, self.info, profiled)?);
            self.profiled.set(profiled);
        }
        Ok(())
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

    /// Queues a command, and keeps its event while profiling.
    fn timing(&self, label: &str, enqueue: impl FnOnce() -> Result<Event>) -> Result<Event> {
        if !self.profiled.get() {
            return enqueue();
        }
        let (queued, event) = (Instant::now(), enqueue()?);
        // SAFETY: the event is live, and the second owner releases what is retained here.
        let kept = unsafe {
            event::retain_event(event.get()).check("clRetainEvent")?;
            Owned::new(event.get(), event::release_event)
        };
        let timed = Timed { label: label.into(), event: kept, queued };
        self.timed.borrow_mut().push(timed);
        Ok(event)
    }

    /// All timed commands must have finished.
    #[cold]
    fn record_timed(&self) {
        // The device has a clock of its own. Queueing is the one moment that both clocks see, and
        // one offset for all keeps the commands in order.
        let mut origin = None;
        for Timed { label, event, queued } in self.timed.take() {
            let time = |moment| event::get_event_profiling_info(event.get(), moment).map(u64::from);
            let (Ok(device_queued), Ok(start), Ok(end)) = (
                time(event::CL_PROFILING_COMMAND_QUEUED),
                time(event::CL_PROFILING_COMMAND_START),
                time(event::CL_PROFILING_COMMAND_END),
            ) else {
                continue;
            };
            let (host_origin, device_origin) = *origin.get_or_insert((queued, device_queued));
            let between = |from: u64, to: u64| Duration::from_nanos(to.saturating_sub(from));
            let (track, length) = (Some(self.info.name.as_str()), between(start, end));
            Span { track, label, start: host_origin + between(device_origin, start), length }
                .record();
        }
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

    /// Starts a write, and keeps `words` until it is known to have ended.
    pub fn write(&self, buffer: &Buffer, offset: usize, words: Rc<Vec<f32>>) -> Result<()> {
        if self.staged_bytes.get() > MAX_STAGED_BYTES {
            self.finish()?;
        }
        // SAFETY: `staged` keeps the words alive and unchanged until the queue has drained.
        let event = unsafe {
            self.enqueue_write(buffer, offset, words.as_ptr(), words.len(), CL_NON_BLOCKING)
        };
        // A floor on the size bounds the number of entries too.
        self.staged_bytes.set(self.staged_bytes.get() + (4 * words.len()).max(4096));
        self.staged.borrow_mut().push(words);
        self.pace(event?)
    }

    /// Writes without a copy, and waits.
    pub fn write_now(&self, buffer: &Buffer, offset: usize, cells: &[Cell<f32>]) -> Result<()> {
        let _section = Section::open(WAITING);
        // SAFETY: a blocking write has finished with the cells when it returns.
        self.awaited(unsafe {
            self.enqueue_write(buffer, offset, cells.as_ptr().cast(), cells.len(), CL_BLOCKING)
        })?;
        self.waits.set(self.waits.get() + 1);
        Ok(())
    }

    /// # Safety
    /// `words` must point to `len` values that stay unchanged until the write has ended.
    unsafe fn enqueue_write(
        &self,
        buffer: &Buffer,
        offset: usize,
        words: *const f32,
        len: usize,
        blocking: u32,
    ) -> Result<Event> {
        assert!(len > 0 && offset + len <= buffer.len(), "write outside the buffer");
        let (queue, memory) = (self.raw(), buffer.handle());
        profile::trace(format_args!("copying {} bytes to the device", 4 * len));
        // SAFETY: the range lies inside the buffer, and the caller vouches for `words`.
        let enqueue = || unsafe {
            command_queue::enqueue_write_buffer(
                queue,
                memory,
                blocking,
                4 * offset,
                4 * len,
                words.cast(),
                0,
                ptr::null(),
            )
        };
        let submit = || self.submit("clEnqueueWriteBuffer", || 4 * buffer.len(), enqueue);
        self.timing("(copy to device)", || submit().inspect(|_| buffer.note_write()))
    }

    /// Waits for the queue, and reads.
    pub fn read(&self, buffer: &Buffer, offset: usize, cells: &[Cell<f32>]) -> Result<()> {
        assert!(
            !cells.is_empty() && offset + cells.len() <= buffer.len(),
            "read outside the buffer"
        );
        let (queue, memory) = (self.raw(), buffer.handle());
        let (bytes, target) = (size_of_val(cells), cells.as_ptr().cast_mut().cast());
        profile::trace(format_args!("copying {bytes} bytes to the host"));
        let _section = Section::open(WAITING);
        // SAFETY: the range lies inside the buffer, cells allow writes, and a blocking read has
        // finished with them when it returns.
        let enqueue = || unsafe {
            command_queue::enqueue_read_buffer(
                queue,
                memory,
                CL_BLOCKING,
                4 * offset,
                bytes,
                target,
                0,
                ptr::null(),
            )
        };
        let submit = || self.submit("clEnqueueReadBuffer", || 4 * buffer.len(), enqueue);
        self.awaited(self.timing("(copy to host)", submit))?;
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

fn set_arg(kernel: &Kernel, index: u32, arg: &Arg) -> Result<()> {
    fn bytes_of<T: ?Sized>(value: &T) -> (usize, *const c_void) {
        (size_of_val(value), ptr::from_ref(value).cast())
    }
    let handle;
    let (size, value) = match arg {
        Arg::In(buffer) | Arg::Out(buffer) => {
            if matches!(arg, Arg::In(_)) {
                buffer.expect_intact()?;
            }
            handle = buffer.handle();
            bytes_of(&handle)
        }
        Arg::Uint(value) => bytes_of(value),
        Arg::Float(value) => bytes_of(value),
        Arg::Local(bytes) => (*bytes, ptr::null()),
        Arg::Words(words) => bytes_of(*words),
    };
    // SAFETY: `value` points to `size` live bytes, which the driver copies, or is null for local
    // memory.
    unsafe { set_kernel_arg(kernel.kernel.get(), index, size, value) }.check("clSetKernelArg")
}
