//! One in-order command queue.

mod arguments;
mod exit;
mod timing;
mod transfers;
mod waits;

use std::ptr;
use std::sync::Arc;

use opencl3::command_queue::{self, CL_QUEUE_PROFILING_ENABLE};
use opencl3::context::context;
use opencl3::error_codes::CL_MEM_OBJECT_ALLOCATION_FAILURE;
use opencl3::event;
use opencl3::types::{cl_command_queue, cl_event, cl_int};

use super::owned::Owned;
use super::profile::{self, Section, Switch};
use super::{Check, Compiler, DeviceInfo, Kernel, Pool};
use crate::error::{Error, Result};
use crate::host::Memory;
pub use arguments::Arg;
pub use exit::is_busy;
use timing::Timed;
use waits::Lead;

/// Commands between flushes, which make a GPU start on them.
const FLUSH_EVERY: u64 = 16;

type Event = Owned;

/// `groups` work-groups of `group_size` work-items, in one dimension.
#[derive(Debug, Clone, Copy)]
pub struct Range {
    pub groups: usize,
    pub group_size: usize,
}

#[derive(Debug, Default, Clone, Copy)]
pub struct Stats {
    pub launches: u64,
    /// For the queue to drain.
    pub waits: u64,
    /// For the device to catch up, with work still queued behind.
    pub pauses: u64,
}

pub struct Queue {
    queue: Arc<Owned>,
    context: Arc<Owned>,
    pool: Arc<Pool>,
    info: &'static DeviceInfo,
    /// Whether `queue` times its commands. Some drivers charge each launch for that.
    profiled: bool,
    timed: Vec<Timed>,
    /// What non-blocking writes still read from.
    staged: Vec<Arc<Memory>>,
    staged_bytes: usize,
    /// With its bytes.
    scratch: Option<(Owned, usize)>,
    commands: u64,
    lead: Lead,
    pub stats: Stats,
}

fn create_context(info: &DeviceInfo) -> Result<Owned> {
    let raw = context::create_context(&[info.device.id()], ptr::null(), None, ptr::null_mut());
    // SAFETY: the new object is ours.
    Ok(unsafe { Owned::new(raw.check("clCreateContext")?, context::release_context) })
}

fn create_queue(context: &Owned, info: &DeviceInfo, profiled: bool) -> Result<Arc<Owned>> {
    let properties = if profiled { CL_QUEUE_PROFILING_ENABLE } else { 0 };
    // SAFETY: the device is the context's own, and the new object is ours.
    let queue = unsafe {
        command_queue::create_command_queue(context.get(), info.device.id(), properties)
            .map(|raw| Arc::new(Owned::new(raw, command_queue::release_command_queue)))
    };
    queue.check("clCreateCommandQueue").inspect(exit::register)
}

impl Queue {
    /// Opens a device.
    pub fn open(
        info: &'static DeviceInfo,
        memory_limit: Option<u64>,
    ) -> Result<(Self, Arc<Pool>, Compiler)> {
        let (context, profiled) = (Arc::new(create_context(info)?), Switch::Profiling.is_on());
        let pool = Arc::new(Pool::new(Arc::clone(&context), info, memory_limit));
        let queue = Self {
            queue: create_queue(&context, info, profiled)?,
            context: Arc::clone(&context),
            pool: Arc::clone(&pool),
            info,
            profiled,
            timed: Vec::new(),
            staged: Vec::new(),
            staged_bytes: 0,
            scratch: None,
            commands: 0,
            lead: Lead::new(info),
            stats: Stats::default(),
        };
        Ok((queue, pool, Compiler::new(context, info)))
    }

    /// Queues a command. Many GPUs find memory for a buffer only at its first use; when they cannot,
    /// finished work and the pool give theirs back, and the command gets a second try.
    fn submit(
        &mut self,
        call: &'static str,
        label: &str,
        bytes: usize,
        enqueue: impl Fn(cl_command_queue) -> std::result::Result<cl_event, cl_int>,
    ) -> Result<Arc<Event>> {
        let queued = self.profiled.then(std::time::Instant::now);
        let mut outcome = enqueue(self.queue.get());
        if outcome == Err(CL_MEM_OBJECT_ALLOCATION_FAILURE) {
            self.finish()?;
            self.pool.empty();
            outcome = enqueue(self.queue.get());
        }
        let event = match outcome.check(call) {
            // SAFETY: the new event is ours.
            Ok(raw) => Arc::new(unsafe { Owned::new(raw, event::release_event) }),
            Err(error) if outcome == Err(CL_MEM_OBJECT_ALLOCATION_FAILURE) => {
                let reason = format!("{error}, with {} bytes in use", self.pool.bytes_in_use());
                let (place, bytes) = (self.info.name.clone(), bytes as u128);
                return Err(Error::OutOfMemory { place, bytes, reason });
            }
            Err(error) => return Err(error),
        };
        self.timed.extend(queued.map(|queued| Timed::new(label, &event, queued)));
        Ok(event)
    }

    /// Passes on the outcome of a call that runs queued work. After a failure nothing that the work
    /// wrote can be trusted.
    fn awaited<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|_| self.pool.ledger.close_batch(false))
    }

    /// Whether anyone will see the label of a launch.
    #[inline]
    pub fn shows_labels(&self) -> bool {
        self.profiled || profile::is_watching()
    }

    /// Profiles show `label`. `work` is in multiply-adds, or None if nobody can tell.
    pub fn launch<'a>(
        &mut self,
        label: &str,
        kernel: &Kernel,
        (range, work): (Range, Option<u64>),
        args: impl Iterator<Item = Arg<'a>>,
    ) -> Result<()> {
        let watched = profile::is_watching();
        let detail = (watched && Switch::Detail.is_on()).then(|| format!("(launching {label})"));
        let _section = detail.as_deref().and_then(Section::open);
        let (mut bytes, mut table) = (0, None);
        for (index, arg) in (0..).zip(args) {
            self.set_arg(kernel, (index, arg), &mut table)?;
            if let Arg::Buffer(buffer) = arg {
                bytes += buffer.len() * buffer.dtype().bytes();
            }
        }
        let global = range.groups * range.group_size;
        // SAFETY: the sizes outlive the call, and the driver has copied the arguments. Kernels
        // stay inside the layouts they are given, which were checked against their buffers.
        let enqueue = |queue| unsafe {
            let (kernel, local) = (kernel.kernel.get(), &range.group_size);
            let (offset, waits) = (ptr::null(), ptr::null());
            command_queue::enqueue_nd_range_kernel(
                queue, kernel, 1, offset, &global, local, 0, waits,
            )
        };
        let event = self.submit("clEnqueueNDRangeKernel", label, bytes, enqueue)?;
        self.stats.launches += 1;
        kernel.has_run.store(true, std::sync::atomic::Ordering::Relaxed);
        self.queued(event, work)
    }

    fn queued(&mut self, event: Arc<Event>, work: Option<u64>) -> Result<()> {
        self.lead.add(event, work);
        self.commands += 1;
        if self.commands.is_multiple_of(FLUSH_EVERY) {
            self.awaited(command_queue::flush(self.queue.get()).check("clFlush"))?;
        }
        Ok(())
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if !exit::winds_down(&self.queue) {
            // The driver may still read them, and the process must know of the queue when it ends.
            std::mem::forget((std::mem::take(&mut self.staged), Arc::clone(&self.queue)));
        }
    }
}
