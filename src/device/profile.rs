//! Turns the profiler's switches over all devices, and writes what it collected.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde_json::json;

use super::Devices;
use crate::cl::profile::{self, Switch, Timeline, Track};
use crate::error::{Error, Result};

impl Devices {
    /// The tapes are sent first, since their steps were asked for under the old setting.
    pub fn set_switch(&self, switch: Switch, on: bool) -> Result<()> {
        for device in self.used() {
            device.flush()?;
            if let Switch::Profiling = switch {
                device.stream()?.queue.set_profiled(on)?;
            }
        }
        switch.set(on);
        Ok(())
    }

    /// A command is recorded once it is known to have finished.
    fn collect_profile(&self) -> Result<()> {
        self.used().iter().try_for_each(|device| device.finish())
    }

    /// The devices' time for each kernel since the last report.
    pub fn profile_report(&self) -> Result<String> {
        self.collect_profile()?;
        Ok(report(true, "kernel", "setProfiling"))
    }

    /// Writes the timeline since the last one was written, as Chrome trace JSON.
    pub fn write_timeline(&self, path: &Path) -> Result<()> {
        self.collect_profile()?;
        profile::take_timeline(|timeline| write_json(BufWriter::new(File::create(path)?), timeline))
            .map_err(|error| Error::Invalid(format!("cannot write '{}': {error}", path.display())))
    }
}

/// The host's time for each call since the last report.
pub fn timing_report() -> String {
    report(false, "call", "setEnableTiming")
}

fn report(of_devices: bool, heading: &str, switch: &str) -> String {
    let totals = profile::take_totals(of_devices);
    if totals.is_empty() {
        return format!("nothing was recorded; cltorch.{switch}(1) starts recording");
    }
    let mut text = format!("{:>12} {:>9} {:>10}  {heading}", "total ms", "count", "mean us");
    for (label, total) in totals {
        let (milliseconds, count) = (total.time.as_secs_f64() * 1e3, total.count);
        let mean = 1e3 * milliseconds / count as f64;
        let _ = write!(text, "\n{milliseconds:12.3} {count:9} {mean:10.1}  {label}");
    }
    text
}

/// One event on each line, so that the whole document is never in memory.
fn write_json(mut out: impl Write, timeline: &Timeline) -> io::Result<()> {
    let about = json!({ "droppedEvents": timeline.dropped });
    let process =
        json!({ "ph": "M", "pid": 1, "name": "process_name", "args": { "name": "cltorch" } });
    write!(out, "{{\"otherData\":{about},\"traceEvents\":[\n{process}")?;
    let origin = timeline.spans.iter().map(|span| span.start).min();
    // Two devices of one model have equal names, at different addresses.
    let address = |track: Track| track.map(str::as_ptr);
    let mut tracks = Vec::new();
    for (span, origin) in timeline.spans.iter().zip(origin.into_iter().cycle()) {
        let known = tracks.iter().position(|&track| track == address(span.track));
        let thread = known.unwrap_or(tracks.len()) + 1;
        let mut emit = |mut event: serde_json::Value| {
            (event["pid"], event["tid"]) = (1.into(), thread.into());
            write!(out, ",\n{event}")
        };
        if known.is_none() {
            tracks.push(address(span.track));
            let name = span.track.unwrap_or("host");
            emit(json!({ "ph": "M", "name": "thread_name", "args": { "name": name } }))?;
        }
        let [start, length] = [span.start - origin, span.length].map(|t| t.as_nanos() as f64 / 1e3);
        emit(json!({ "ph": "X", "name": *span.label, "ts": start, "dur": length }))?;
    }
    writeln!(out, "\n]}}")?;
    out.flush()
}
