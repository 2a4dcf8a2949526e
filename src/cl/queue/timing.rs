//! The device's own times for commands, while profiling is on.

use std::rc::Rc;
use std::time::{Duration, Instant};

use opencl3::event;

use super::{Event, Queue, create_queue};
use crate::cl::Check;
use crate::cl::owned::Owned;
use crate::cl::profile::Span;
use crate::error::Result;

/// A command whose times the device has yet to give.
pub struct Timed {
    label: Rc<str>,
    event: Event,
    queued: Instant,
}

impl Queue {
    /// Changes to a queue that times its commands, or back. What was timed is recorded.
    pub fn set_profiled(&self, profiled: bool) -> Result<()> {
        if profiled != self.profiled.get() {
            self.finish()?;
            self.queue.replace(create_queue(&self.context, self.info, profiled)?);
            self.profiled.set(profiled);
        }
        Ok(())
    }

    /// Queues a command, and keeps its event while profiling.
    pub(super) fn timing(
        &self,
        label: &str,
        enqueue: impl FnOnce() -> Result<Event>,
    ) -> Result<Event> {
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
    pub(super) fn record_timed(&self) {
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
}
