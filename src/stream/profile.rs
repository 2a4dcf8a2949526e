//! Turns the profiler's switches over all devices, and writes what it collected.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::Devices;
use crate::cl::profile::{self, Switch, Timeline, Track};
use crate::error::{Error, Result};

impl Devices {
    /// Open groups are launched first, since they were asked for under the old setting.
    pub fn set_switch(&self, switch: Switch, on: bool) -> Result<()> {
        for stream in self.opened() {
            stream.flush()?;
            if let Switch::Profiling = switch {
                stream.queue.set_profiled(on)?;
            }
        }
        switch.set(on);
        Ok(())
    }

    /// A command is recorded once it is known to have finished.
    fn collect_profile(&self) -> Result<()> {
        self.opened().iter().try_for_each(|stream| {
            stream.flush()?;
            stream.queue.finish()
        })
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

fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '\0'..' ' => format!("\\u{:04x}", u32::from(c)),
        _ => c.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn write_json(mut out: impl Write, timeline: &Timeline) -> io::Result<()> {
    write!(
        out,
        r#"{{"otherData":{{"droppedEvents":{}}},"traceEvents":[
{{"ph":"M","pid":1,"name":"process_name","args":{{"name":"cltorch"}}}}"#,
        timeline.dropped
    )?;
    let origin = timeline.spans.iter().map(|span| span.start).min();
    // Two devices of one model have equal names, at different addresses.
    let address = |track: Track| track.map(str::as_ptr);
    let mut tracks = Vec::new();
    for (span, origin) in timeline.spans.iter().zip(origin.into_iter().cycle()) {
        let known = tracks.iter().position(|&track| track == address(span.track));
        let thread = known.unwrap_or(tracks.len()) + 1;
        let event = format!(r#""pid":1,"tid":{thread},"name""#);
        if known.is_none() {
            tracks.push(address(span.track));
            let name = quoted(span.track.unwrap_or("host"));
            write!(
                out,
                ",\n{{\"ph\":\"M\",{event}:\"thread_name\",\"args\":{{\"name\":{name}}}}}"
            )?;
        }
        let [start, length] = [span.start - origin, span.length].map(|t| t.as_secs_f64() * 1e6);
        let label = quoted(&span.label);
        write!(out, ",\n{{\"ph\":\"X\",{event}:{label},\"ts\":{start:.3},\"dur\":{length:.3}}}")?;
    }
    writeln!(out, "\n]}}")?;
    out.flush()
}

#[cfg(test)]
mod tests {
    #[test]
    fn labels_are_escaped() {
        assert_eq!(super::quoted("a\"\\\né"), r#""a\u0022\u005c\u000aé""#);
    }
}
