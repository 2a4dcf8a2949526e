//! The tape: the only deferred work. Operations record steps. When the host needs a value, or enough
//! has gathered, passes rewrite the steps and they go to the queue.

mod group;
mod link;
mod passes;
mod schedule;
mod step;
#[cfg(test)]
mod tests;

use super::settings::Fusion;
use super::upload::Upload;
use super::{Device, Stream};
use crate::cl::Queue;
use crate::cl::profile::Switch;
use crate::dtype::DType;
use crate::error::Result;
pub use group::{Group, Instruction, Loops, MAX_VIEWS, Operation};
pub use link::{Chain, Cut, Link, LowerChain, MAX_BUFFERS, PIECE, Stage};
pub use passes::bundle::BUNDLED;
pub use passes::chain::{GPU_LIMITS, TINY};
pub use passes::followers::Normalisation;
use passes::{BUNDLE, FUSE, bundle, epilogues, followers, fuse};
pub use passes::{GATHER_WRITES, PASSES};
pub use step::{Access, Lower, MAX_TERMS, Mode, Step, Sum, Work};

/// The steps, and the multiply-adds, that are recorded before the device gets to start on them.
const MAX_NEW_STEPS: usize = 64;
const MAX_NEW_WORK: u64 = 1 << 21;
/// So many times more work may gather in steps that can share a launch.
const CHAIN_PATIENCE: u64 = 4;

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
    pub(super) fn count_work(&mut self, work: u64, is_stage: bool) {
        let work = if is_stage { work / CHAIN_PATIENCE } else { work };
        self.new_work = self.new_work.saturating_add(work);
    }

    /// The uploads that nothing else has followed, the last first.
    #[inline]
    pub(super) fn last_uploads(&mut self) -> impl Iterator<Item = (&mut Upload, &mut Access)> {
        self.steps.iter_mut().rev().map_while(Step::as_upload)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flush {
    /// Steps that later ones may yet join stay on the tape, unless another step needs them.
    Due,
    All,
}

#[inline]
fn bundles(device: &Device) -> bool {
    // Whoever watches the launches wants to see each beside the call that caused it.
    device.runs_bundles() && BUNDLE.is_on() && !Switch::AddFinish.is_on() && !Switch::Trace.is_on()
}

/// Sends the first step, chain or bundle, and counts its steps. Work that failed, or that needs
/// values which are lost, loses what it should have written.
fn send_first(device: &Device, steps: &[Step], queue: &mut Queue) -> (usize, Result<()>) {
    let first = &steps[0];
    // That failure has been raised already, and only spreads.
    let is_hopeless = first.reads().any(|access| access.buffer.is_lost());
    let bundle = if bundles(device) { bundle::first(steps).unwrap_or_default() } else { &[] };
    let family = device.tuning(DType::Float).family;
    let (count, outcome) = match passes::first_chain(steps, family).zip(first.lower_chain()) {
        _ if is_hopeless => (1, Ok(())),
        chain if bundle.len() > chain.map_or(0, |(chain, _)| chain.steps.len()) => {
            (bundle.len(), super::bundle::send(device, bundle, queue))
        }
        Some((chain, lower)) => (chain.steps.len(), lower(device, chain, queue)),
        None => (1, (first.lower)(device, first, queue)),
    };
    for access in steps[..count].iter().flat_map(Step::writes) {
        match is_hopeless || outcome.is_err() {
            true => access.buffer.mark_lost(),
            false => access.buffer.note_queued_write(access.replaces_buffer()),
        }
    }
    (count, outcome)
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
        self.tape.count_work(work, step.lower_chain().is_some());
        self.tape.new_steps += 1;
        self.tape.steps.push(step);
        Ok(())
    }

    #[inline]
    fn append_map(&mut self, device: &Device, operation: &Operation, lower: Lower) -> Result<bool> {
        let (steps, room) = (&mut self.tape.steps, device.info.parameter_bytes);
        let work = operation.count as u64 * ELEMENT_WORK;
        if epilogues::join_last(steps, operation) || followers::join_last(steps, operation) {
            operation.out.0.note_change();
            return Ok(true);
        }
        let fuses = FUSE.is_on() && !operation.buffers().any(|buffer| buffer.is_lost());
        if !(fuses && fuse::join_last(steps, operation, room)) {
            let Some(lone) = Step::map(operation, lower) else { return Ok(false) };
            if !(fuses && fuse::join_earlier(steps, &lone, operation, room)) {
                return self.append(device, lone, work).map(|()| true);
            }
        }
        operation.out.0.note_change();
        self.tape.count_work(work, operation.lower_chain.is_some());
        Ok(true)
    }

    #[inline]
    pub(super) fn flush_if_full(&mut self, device: &Device) -> Result<()> {
        if device.fusion == Fusion::Off {
            return self.flush(device, Flush::All);
        }
        let Tape { new_steps, new_work, .. } = self.tape;
        // No pass looks past a launch, so the device may as well start on it. One that waited for an
        // activation is last but one.
        let is_settled =
            self.tape.steps.iter().rev().take(2).any(|step| matches!(step.work, Work::Launch(_)));
        let is_full = new_steps >= MAX_NEW_STEPS || new_work >= MAX_NEW_WORK;
        // Whoever watches the launches wants to see each beside the call that caused it.
        let is_watched = Switch::AddFinish.is_on() || Switch::Trace.is_on();
        if is_settled || is_full || is_watched { self.flush(device, Flush::Due) } else { Ok(()) }
    }

    /// Sends steps to the queue. After a failure the others still go, and the first is raised.
    pub(super) fn send(&mut self, device: &Device, flush: Flush) -> Result<()> {
        let Tape { mut steps, .. } = std::mem::take(&mut self.tape);
        if device.fusion != Fusion::Off {
            steps = passes::rewrite(steps);
        }
        let mut due = schedule::due(&mut steps, flush, bundles(device));
        passes::chain::hoist_uploads(&mut due);
        let (mut sent, mut outcome) = (0, Ok(()));
        while sent < due.len() {
            let (count, own_outcome) = send_first(device, &due[sent..], &mut self.queue);
            (sent, outcome) = (sent + count, outcome.and(own_outcome));
        }
        due.clear();
        // The longer list keeps its room for the next steps.
        self.tape.steps = if steps.capacity() == 0 { due } else { steps };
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
        self.sending(|stream| {
            stream.append(self, step, work)?;
            stream.flush_if_full(self)
        })
    }

    /// False, and nothing is recorded, if no single loop nest serves the operands.
    #[inline]
    pub fn record_map(&self, operation: &Operation, lower: Lower) -> Result<bool> {
        self.sending(|stream| {
            let is_recorded = stream.append_map(self, operation, lower)?;
            stream.flush_if_full(self).map(|()| is_recorded)
        })
    }

    /// False, and nothing is recorded, unless it can join the launch that makes its input.
    pub fn join_normalisation(&self, layer: &Normalisation) -> Result<bool> {
        self.sending(|stream| {
            if !followers::normalise_last(&mut stream.tape.steps, layer) {
                return Ok(false);
            }
            layer.out.buffer.note_change();
            stream.flush_if_full(self).map(|()| true)
        })
    }

    /// Sends the whole tape to the queue, and makes the device start on it.
    pub fn flush(&self) -> Result<()> {
        self.sending(|stream| stream.flush(self, Flush::All))?;
        self.stream()?.queue.flush()
    }
}
