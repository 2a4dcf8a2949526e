//! The device's own times for commands, while profiling is on.

use std::sync::Arc;
use std::time::{Duration, Instant};

use opencl3::event;

use super::{Event, Queue, create_queue};
use crate::cl::profile::Span;
use crate::error::Result;

/// A command whose times the device has yet to give.
pub struct Timed {
    label: Arc<str>,
    event: Arc<Event>,
    queued: Instant,
}

impl Timed {
    pub fn new(label: &str, event: &Arc<Event>, queued: Instant) -> Self {
        Self { label: label.into(), event: Arc::clone(event), queued }
    }
}

impl Queue {
    /// Changes to a queue that times its commands, or back. What was timed is recorded.
    pub fn set_profiled(&mut self, profiled: bool) -> Result<()> {
        if profiled != self.profiled {
            self.finish()?;
            self.queue = create_queue(&self.context, self.info, profiled)?;
            self.profiled = profiled;
        }
        Ok(())
    }

    /// All timed commands must have finished.
    #[cold]
    pub(super) fn record_timed(&mut self) {
        // The device has a clock of its own. Queueing is the one moment that both clocks see, and
        // one offset for all keeps the commands in order.
        let mut origin = None;
        // Apple's own GPUs count in ticks of the system's clock, where OpenCL asks for nanoseconds.
        let (nanoseconds, ticks) = if self.info.vendor == "Apple" { (125, 3) } else { (1, 1) };
        for Timed { label, event, queued } in self.timed.drain(..) {
            let time = |moment| event::get_event_profiling_info(event.get(), moment).map(u64::from);
            let (Ok(device_queued), Ok(start), Ok(end)) = (
                time(event::CL_PROFILING_COMMAND_QUEUED),
                time(event::CL_PROFILING_COMMAND_START),
                time(event::CL_PROFILING_COMMAND_END),
            ) else {
                continue;
            };
            let (host_origin, device_origin) = *origin.get_or_insert((queued, device_queued));
            let between = |from: u64, to: u64| {
                Duration::from_nanos(to.saturating_sub(from).saturating_mul(nanoseconds) / ticks)
            };
            let (track, length) = (Some(self.info.name.as_str()), between(start, end));
            Span { track, label, start: host_origin + between(device_origin, start), length }
                .record();
        }
    }
}
