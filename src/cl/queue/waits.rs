//! Waiting for the device. The host may run only so far ahead, so that an error or the end of the
//! script leaves little to wait for, and Ctrl-C ends any wait that could be long.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;

use opencl3::command_queue;

use super::events::wait_for;
use super::{Event, Queue};
use crate::cl::profile::{Section, Switch};
use crate::cl::{Check, DeviceInfo};
use crate::error::{Error, Result};
use crate::interrupt;

/// Multiply-adds between two milestones, for each compute unit: some tens of milliseconds.
const WORK_PER_UNIT: u64 = 1 << 30;
/// The most commands between two milestones. Each holds driver memory.
const MAX_COMMANDS: u64 = 4096;
/// The same, for commands whose work nobody can tell.
const MAX_UNKNOWN: u64 = 64;
/// Timed commands whose events are held before the queue is drained to read them.
const MAX_TIMED: usize = 4096;
const MAX_STAGED_BYTES: usize = 64 << 20;
pub const WAITING: &str = "(waiting for the device)";

/// Commands in a row.
#[derive(Default)]
struct Stretch {
    last: Option<Arc<Event>>,
    work: u64,
    has_unknown: bool,
}

/// How far the host is ahead. When the open stretch is full, the host waits for the one before, so
/// the device always has one left to work on.
pub struct Lead {
    budget: u64,
    open: Stretch,
    earlier: Stretch,
    /// The outcome of a wait that Ctrl-C ended.
    abandoned: Option<Receiver<Result<()>>>,
}

impl Lead {
    pub fn new(info: &DeviceInfo) -> Self {
        let (open, earlier) = Default::default();
        Self { budget: WORK_PER_UNIT * info.compute_units as u64, open, earlier, abandoned: None }
    }

    pub fn add(&mut self, event: Arc<Event>, work: Option<u64>) {
        let counted = work.unwrap_or(self.budget / MAX_UNKNOWN).max(self.budget / MAX_COMMANDS);
        self.open.work = self.open.work.saturating_add(counted);
        self.open.has_unknown |= work.is_none();
        self.open.last = Some(event);
    }

    fn may_be_long(&self) -> bool {
        let is_long = |stretch: &Stretch| stretch.has_unknown || stretch.work >= self.budget;
        self.abandoned.is_some() || is_long(&self.open) || is_long(&self.earlier)
    }
}

/// Makes a call on a thread of its own, because no signal ends a driver's wait.
pub fn in_background(call: impl FnOnce() -> Result<()> + Send + 'static) -> Receiver<Result<()>> {
    let (sender, receiver) = mpsc::channel();
    let unstarted = sender.clone();
    if let Err(error) = thread::Builder::new().spawn(move || sender.send(call())) {
        let _ = unstarted.send(Err(Error::Invalid(format!("cannot start a thread: {error}"))));
    }
    receiver
}

impl Queue {
    /// Takes the outcome of the wait in the background, if there is one.
    fn join(&mut self) -> Result<()> {
        while let Some(receiver) = &self.lead.abandoned {
            match receiver.recv_timeout(interrupt::PERIOD) {
                Err(RecvTimeoutError::Timeout) => interrupt::check()?,
                outcome => {
                    self.lead.abandoned = None;
                    return self.awaited(outcome.expect("a wait does not panic"));
                }
            }
        }
        Ok(())
    }

    fn wait(&mut self, call: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        let _section = Section::open(WAITING);
        if !self.lead.may_be_long() {
            return self.awaited(call());
        }
        self.join()?;
        self.lead.abandoned = Some(in_background(call));
        self.join()
    }

    fn drain(&mut self) -> Result<()> {
        let queue = Arc::clone(&self.queue);
        self.wait(move || command_queue::finish(queue.get()).check("clFinish"))?;
        (self.lead.open, self.lead.earlier) = Default::default();
        Ok(())
    }

    /// Call before a blocking command, which Ctrl-C cannot end.
    pub fn shorten(&mut self) -> Result<()> {
        if self.lead.may_be_long() { self.drain() } else { Ok(()) }
    }

    /// Notes that everything queued so far has finished.
    pub(super) fn drained(&mut self) -> Result<()> {
        let checked = self.check_events();
        if checked.is_ok() && !self.is_stalled() {
            self.pool.ledger.close_batch(true);
        }
        self.unflushed = (0, 0);
        self.stats.waits += 1;
        self.staged.clear();
        self.staged_bytes = 0;
        (self.lead.open, self.lead.earlier) = Default::default();
        if self.profiled {
            self.record_timed();
        }
        checked
    }

    /// Waits for the commands that the driver has.
    pub(super) fn settle(&mut self) -> Result<()> {
        self.drain().and_then(|()| self.drained())
    }

    pub fn finish(&mut self) -> Result<()> {
        if self.is_stalled() {
            self.resume()?;
        }
        self.settle()
    }

    /// Lets the device catch up if the host is too far ahead. Call it after some commands.
    #[inline]
    pub fn pace(&mut self) -> Result<()> {
        if self.timed.len() >= MAX_TIMED
            || self.staged_bytes > MAX_STAGED_BYTES
            || (Switch::AddFinish.is_on() && self.lead.open.last.is_some())
        {
            return self.settle();
        }
        if self.lead.open.work < self.lead.budget {
            return Ok(());
        }
        if let Some(milestone) = self.lead.earlier.last.clone() {
            self.stats.pauses += 1;
            // Not every driver starts the commands behind the one that is awaited.
            self.flush()?;
            self.wait(move || wait_for(&milestone))?;
            self.check_events()?;
        }
        self.lead.earlier = std::mem::take(&mut self.lead.open);
        Ok(())
    }
}
