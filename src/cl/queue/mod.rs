//! One in-order command queue.

mod arguments;
mod backlog;
mod events;
mod exit;
mod launch;
mod staging;
mod tables;
mod timing;
mod transfers;
mod waits;

use std::collections::VecDeque;
use std::ptr;
use std::sync::Arc;

use opencl3::command_queue::{self, CL_QUEUE_PROFILING_ENABLE};
use opencl3::context::context;
use opencl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY};
use opencl3::types::{cl_command_queue, cl_event, cl_int};

use super::owned::Owned;
use super::profile::{self, Switch};
use super::{Check, Compiler, DeviceInfo, DeviceType, Pool};
use crate::error::Result;
use crate::host::Memory;
pub use arguments::Arg;
use backlog::Backlog;
use events::{Event, adopt};
pub use exit::is_busy;
use launch::Pieces;
pub use launch::Range;
use staging::Staging;
use tables::Tables;
use timing::Timed;
use waits::Lead;

/// A GPU starts on commands only when they are flushed, and a flush costs as much as a few launches.
/// So it comes after this many commands, or after multiply-adds for each core that take longer.
const FLUSH_COMMANDS: u64 = 16;
const FLUSH_WORK_PER_CORE: u64 = 1 << 22;

type Status<T> = std::result::Result<T, cl_int>;

pub struct Options {
    pub memory_limit: Option<u64>,
    /// The most multiply-adds in one launch, in place of the device's own.
    pub launch_limit: Option<u64>,
    /// Whether uploads go through pinned memory.
    pub stages: bool,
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
    /// The host memory that non-blocking transfers still use.
    staged: Vec<Arc<Memory>>,
    staged_bytes: usize,
    staging: Option<Staging>,
    /// With its bytes.
    scratch: Option<(Owned, usize)>,
    /// None on a CPU.
    tables: Option<Tables>,
    pieces: Pieces,
    /// The commands, and their work, since the last flush.
    unflushed: (u64, u64),
    /// The events of commands that are not known to have succeeded, in order.
    unchecked: VecDeque<Arc<Event>>,
    backlog: Backlog,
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
        Options { memory_limit, launch_limit, stages }: Options,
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
            staging: stages.then(|| Staging::new(pool.limit(), info.is_integrated)),
            scratch: None,
            tables: (info.kind != DeviceType::Cpu).then(Tables::default),
            pieces: Pieces::new(info, launch_limit),
            unflushed: (0, 0),
            unchecked: VecDeque::new(),
            backlog: Backlog::default(),
            lead: Lead::new(info),
            stats: Stats::default(),
        };
        Ok((queue, pool, Compiler::new(context, info)))
    }

    /// As `check`, and tells a lack of memory for about `bytes` from other failures.
    #[inline]
    fn checked<T>(&self, outcome: Status<T>, call: &'static str, bytes: usize) -> Result<T> {
        let is_short =
            matches!(outcome, Err(CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY));
        outcome.check(call).map_err(|error| match is_short {
            true => self.pool.refusal(bytes as u128, &error),
            false => error,
        })
    }

    /// Queues a command, whose buffers hold `bytes`.
    fn submit(
        &mut self,
        call: &'static str,
        label: &str,
        bytes: usize,
        enqueue: impl FnOnce(cl_command_queue) -> Status<cl_event>,
    ) -> Result<Arc<Event>> {
        let queued = self.profiled.then(std::time::Instant::now);
        let event = adopt(self.checked(enqueue(self.queue.get()), call, bytes)?);
        self.timed.extend(queued.map(|queued| Timed::new(label, &event, queued)));
        self.unchecked.push_back(Arc::clone(&event));
        Ok(event)
    }

    /// Whether anyone will see the label of a launch.
    #[inline]
    pub fn shows_labels(&self) -> bool {
        self.profiled || profile::is_watching()
    }

    /// Call after submitting a command that does not block.
    fn queued(&mut self, event: Arc<Event>, work: Option<u64>) -> Result<()> {
        self.lead.add(event, work);
        let (commands, gathered) = self.unflushed;
        self.unflushed = (commands + 1, gathered.saturating_add(work.unwrap_or(u64::MAX)));
        let is_due = self.unflushed.0 >= FLUSH_COMMANDS
            || self.unflushed.1 >= FLUSH_WORK_PER_CORE * self.info.cores() as u64;
        if is_due { self.flush() } else { Ok(()) }
    }

    /// Makes the device start on what is queued.
    pub fn flush(&mut self) -> Result<()> {
        match std::mem::take(&mut self.unflushed) {
            (0, _) => Ok(()),
            _ => self.awaited(command_queue::flush(self.queue.get()).check("clFlush")),
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if !exit::winds_down(&self.queue) {
            // The driver may still read them, and the process must know of the queue when it ends.
            let memory = (std::mem::take(&mut self.staged), self.staging.take());
            std::mem::forget((memory, Arc::clone(&self.queue)));
        }
    }
}
