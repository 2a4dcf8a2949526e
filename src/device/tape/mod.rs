//! The tape: the only deferred work. Operations record steps. When the host needs a value, or enough
//! has gathered, passes rewrite the steps and they go to the queue.

mod group;
mod passes;
mod schedule;
mod step;
#[cfg(test)]
mod tests;

use super::settings::Fusion;
use super::{Device, Stream};
use crate::cl::Queue;
use crate::cl::profile::Switch;
use crate::error::Result;
pub use group::{Group, Instruction, Operation};
pub use passes::PASSES;
use passes::{FUSE, fuse};
pub use step::{Access, Lower, MAX_TERMS, Mode, Packed, Step, Sum, Work};

/// The steps, and the multiply-adds, that are recorded before the device gets to start on them.
const MAX_NEW_STEPS: usize = 64;
const MAX_NEW_WORK: u64 = 1 << 21;

/// One step on one element takes as long as about this many multiply-adds of a matrix product.
pub const ELEMENT_WORK: u64 = 32;

#[derive(Default)]
pub struct Tape {
    steps: Vec<Step>,
    /// Since the passes last ran.
    new_steps: usize,
    new_work: u64,
}

impl Tape {
    #[inline]
    fn count(&mut self, work: u64) {
        self.new_steps += 1;
        self.new_work = self.new_work.saturating_add(work);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flush {
    /// Steps that later ones may yet join stay on the tape, unless another step needs them.
    Due,
    All,
}

/// Work that failed, or that needs values which are lost, loses what it should have written.
fn send(device: &Device, step: &Step, queue: &mut Queue) -> Result<()> {
    // That failure has been raised already, and only spreads.
    let is_hopeless = step.reads().any(|access| access.buffer.is_lost());
    let outcome = if is_hopeless { Ok(()) } else { (step.lower)(device, step, queue) };
    for access in step.writes() {
        match is_hopeless || outcome.is_err() {
            true => access.buffer.mark_lost(),
            false => access.buffer.note_queued_write(access.replaces_buffer()),
        }
    }
    outcome
}

impl Stream {
    /// Puts a step on the tape, unless it needs values that are lost.
    #[inline]
    pub(super) fn append(&mut self, device: &Device, step: Step, work: u64) -> Result<()> {
        if step.accesses().iter().any(|access| access.buffer.is_lost()) {
            // A step on the tape may restore them. One that fails must not take this one along.
            self.flush(device, Flush::All)?;
            step.reads().try_for_each(|access| access.buffer.expect_intact())?;
        }
        step.writes().for_each(|access| access.buffer.note_change());
        self.tape.steps.push(step);
        self.tape.count(work);
        Ok(())
    }

    #[inline]
    fn append_map(&mut self, device: &Device, operation: &Operation, lower: Lower) -> Result<bool> {
        let (steps, room) = (&mut self.tape.steps, device.info.parameter_bytes);
        let work = operation.count as u64 * ELEMENT_WORK;
        let fuses = FUSE.is_on() && !operation.buffers().any(|buffer| buffer.is_lost());
        if !(fuses && fuse::join_last(steps, operation, room)) {
            let Some(lone) = Step::map(operation, lower) else { return Ok(false) };
            if !(fuses && fuse::join_earlier(steps, &lone, operation, room)) {
                return self.append(device, lone, work).map(|()| true);
            }
        }
        operation.out.0.note_change();
        self.tape.count(work);
        Ok(true)
    }

    #[inline]
    pub(super) fn flush_if_full(&mut self, device: &Device) -> Result<()> {
        if device.fusion == Fusion::Off {
            return self.flush(device, Flush::All);
        }
        let Tape { new_steps, new_work, .. } = self.tape;
        // No pass looks past a launch, so the device may as well start on it.
        let is_settled = matches!(self.tape.steps.last(), Some(Step { work: Work::Launch(_), .. }));
        let is_full = new_steps >= MAX_NEW_STEPS || new_work >= MAX_NEW_WORK;
        // Whoever watches the launches wants to see each beside the call that caused it.
        let is_watched = Switch::AddFinish.is_on() || Switch::Trace.is_on();
        if is_settled || is_full || is_watched { self.flush(device, Flush::Due) } else { Ok(()) }
    }

    /// Sends steps to the queue. After a failure the others still go, and the first is raised.
    pub(super) fn send(&mut self, device: &Device, flush: Flush) -> Result<()> {
        let Tape { mut steps, new_steps, .. } = std::mem::take(&mut self.tape);
        if new_steps > 0 && device.fusion != Fusion::Off {
            steps = passes::rewrite(steps);
        }
        let mut outcome = Ok(());
        schedule::drain(&mut steps, flush, |step| {
            let sent = send(device, step, &mut self.queue);
            if outcome.is_ok() {
                outcome = sent;
            }
        });
        self.tape.steps = steps;
        outcome
    }

    pub(super) fn flush(&mut self, device: &Device, flush: Flush) -> Result<()> {
        self.send(device, flush)?;
        self.queue.pace()
    }
}

impl Device {
    /// `work` is in multiply-adds.
    #[inline]
    pub fn record(&self, step: Step, work: u64) -> Result<()> {
        let stream = &mut *self.stream()?;
        stream.append(self, step, work)?;
        stream.flush_if_full(self)
    }

    /// False, and nothing is recorded, if no single loop nest serves the operands.
    #[inline]
    pub fn record_map(&self, operation: &Operation, lower: Lower) -> Result<bool> {
        let stream = &mut *self.stream()?;
        let is_recorded = stream.append_map(self, operation, lower)?;
        stream.flush_if_full(self).map(|()| is_recorded)
    }

    /// Sends the whole tape to the queue.
    pub fn flush(&self) -> Result<()> {
        self.stream()?.flush(self, Flush::All)
    }
}
