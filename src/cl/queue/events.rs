//! Whether commands ran. Some drivers report a failure only in the command's own event: the wait
//! succeeds, and so do the commands behind it. So every event is read.

use std::sync::Arc;

use opencl3::event::{self, CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS};
use opencl3::types::{cl_event, cl_int};

use super::Queue;
use crate::cl::Check;
use crate::cl::owned::Owned;
use crate::error::Result;

pub type Event = Owned;

/// Takes over the event that a command has just given.
pub fn adopt(raw: cl_event) -> Arc<Event> {
    // SAFETY: the new event is ours.
    Arc::new(unsafe { Owned::new(raw, event::release_event) })
}

/// Whether the command has ended; or its failure.
pub fn status(event: &Event) -> Result<bool> {
    let status = event::get_event_info(event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
    match cl_int::from(status.check("clGetEventInfo")?) {
        failure @ ..0 => Err(failure).check("a queued command"),
        status => Ok(status == CL_COMPLETE),
    }
}

/// A wait says only that the command failed, so the cause comes from its event.
pub fn wait_for(event: &Event) -> Result<()> {
    let waited = event::wait_for_events(&[event.get()]).check("clWaitForEvents");
    waited.map_err(|error| status(event).err().unwrap_or(error))
}

impl Queue {
    /// Passes on the outcome of a call that runs queued work. After a failure nothing that the work
    /// wrote can be trusted.
    pub(super) fn awaited<T>(&mut self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|_| {
            self.pool.ledger.close_batch(false);
            self.unchecked.clear();
        })
    }

    /// Reads the events of the commands that have ended.
    pub(super) fn check_events(&mut self) -> Result<()> {
        while let Some(has_ended) = self.unchecked.front().map(|event| status(event)) {
            if !self.awaited(has_ended)? {
                break;
            }
            self.unchecked.pop_front();
        }
        Ok(())
    }
}
