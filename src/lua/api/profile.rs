//! Profiling, timings and traces.

use std::path::Path;

use super::{CLTORCH, Call, Group, Reply, structure};
use crate::cl::profile::{Switch, say};
use crate::device::profile::timing_report;
use crate::error::Result;

fn turn(call: &Call, switch: Switch) -> Result<()> {
    call.context.devices.set_switch(switch, call.flag(0))
}

fn print(text: Result<String>) -> Result<()> {
    text.map(|text| say(&text))
}

fn state() -> Reply {
    let switches = [
        ("profiling", Switch::Profiling),
        ("timing", Switch::Timing),
        ("detailedTimings", Switch::Detail),
        ("trace", Switch::Trace),
        ("addFinish", Switch::AddFinish),
    ];
    Reply::Record(switches.map(|(name, switch)| (name, switch.is_on().into())).into())
}

/// Opens no device, and works without OpenCL.
fn about(call: &Call) -> String {
    let devices = &call.context.devices;
    let mut lines =
        vec![format!("cltorch {}: {}", env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_DESCRIPTION"))];
    lines.extend((1..=devices.count().max(1)).map(|number| match devices.info(number as i64) {
        Ok(info) => {
            let (name, kind, platform) = (&info.name, info.kind.name(), &info.platform_name);
            format!("device {number}: {name} ({kind}, {platform})")
        }
        Err(error) => error.to_string(),
    }));
    lines.join("\n")
}

pub(super) const GROUPS: &[Group] = &[structure(
    CLTORCH,
    rows! {
        "setProfiling", "value", |c| turn(c, Switch::Profiling);
        "setEnableTiming|setTiming", "value", |c| turn(c, Switch::Timing);
        "setDetailedTimings", "value", |c| turn(c, Switch::Detail);
        "setTrace", "value", |c| turn(c, Switch::Trace);
        "setAddFinish", "value", |c| turn(c, Switch::AddFinish);
        "getState", "", |_| Ok(state());
        "dumpProfiling", "", |c| print(c.context.devices.profile_report());
        "dumpTimings", "", |_| print(Ok(timing_report()));
        "dumpTrace", "text", |c| c.context.devices.write_timeline(Path::new(&c.text(0)));
        "about", "", |c| print(Ok(about(c)));
    },
)];
