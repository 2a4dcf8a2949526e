//! Switches for watching the engine, and what they collect. They belong to the process, as the
//! devices do.

use std::ffi::CString;
use std::fmt;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// A program that never writes its timeline must not fill memory with it.
const MAX_SPANS: usize = 1 << 20;

#[derive(Debug, Clone, Copy)]
pub enum Switch {
    /// The device times each command.
    Profiling,
    /// The host times each call.
    Timing,
    /// Timing covers each launch too.
    Detail,
    /// Allocations and transfers are printed.
    Trace,
    /// Each launch waits until it has finished.
    AddFinish,
}

/// The time under one label.
#[derive(Debug, Default, Clone, Copy)]
pub struct Total {
    pub count: u64,
    pub time: Duration,
}

/// Where time is spent: on the host, or on the device of this name.
pub type Track = Option<&'static str>;

pub struct Span {
    pub track: Track,
    pub label: Arc<str>,
    pub start: Instant,
    pub length: Duration,
}

#[derive(Default)]
pub struct Timeline {
    pub spans: Vec<Span>,
    /// Those that came after the limit.
    pub dropped: u64,
}

#[derive(Default)]
struct Records {
    host: FxHashMap<Arc<str>, Total>,
    devices: FxHashMap<Arc<str>, Total>,
    timeline: Timeline,
}

static SWITCHES: AtomicU8 = AtomicU8::new(0);
static RECORDS: LazyLock<Mutex<Records>> = LazyLock::new(Mutex::default);

/// The one test that is paid for while nothing is watched.
#[inline]
pub fn is_watching() -> bool {
    SWITCHES.load(Relaxed) != 0
}

impl Switch {
    #[inline]
    pub fn is_on(self) -> bool {
        SWITCHES.load(Relaxed) & 1 << self as u8 != 0
    }

    pub fn set(self, on: bool) {
        let bit = 1 << self as u8;
        let _ =
            if on { SWITCHES.fetch_or(bit, Relaxed) } else { SWITCHES.fetch_and(!bit, Relaxed) };
    }
}

impl Span {
    pub fn record(self) {
        let Records { host, devices, timeline } = &mut *RECORDS.lock();
        let totals = if self.track.is_some() { devices } else { host };
        let total = totals.entry(Arc::clone(&self.label)).or_default();
        *total = Total { count: total.count + 1, time: total.time + self.length };
        if self.track.is_none() && !Switch::Profiling.is_on() {
            return;
        }
        if timeline.spans.len() < MAX_SPANS {
            timeline.spans.push(self);
        } else {
            timeline.dropped += 1;
        }
    }
}

/// Times the host until it is dropped.
pub struct Section<'a> {
    label: &'a str,
    start: Instant,
}

impl<'a> Section<'a> {
    #[inline]
    pub fn open(label: &'a str) -> Option<Self> {
        Switch::Timing.is_on().then(|| Self { label, start: Instant::now() })
    }
}

impl Drop for Section<'_> {
    #[cold]
    fn drop(&mut self) {
        let length = self.start.elapsed();
        Span { track: None, label: self.label.into(), start: self.start, length }.record();
    }
}

/// The totals since they were last taken, longest first.
pub fn take_totals(of_devices: bool) -> Vec<(Arc<str>, Total)> {
    let Records { host, devices, .. } = &mut *RECORDS.lock();
    let mut totals: Vec<_> = if of_devices { devices } else { host }.drain().collect();
    totals.sort_by(|(a, first), (b, second)| second.time.cmp(&first.time).then(a.cmp(b)));
    totals
}

/// Starts a new timeline if `consume` succeeds.
pub fn take_timeline<E>(consume: impl FnOnce(&Timeline) -> Result<(), E>) -> Result<(), E> {
    let timeline = &mut RECORDS.lock().timeline;
    consume(timeline)?;
    *timeline = Timeline::default();
    Ok(())
}

/// Prints a line through C's stdout, where it keeps its place among Lua's `print`s.
pub fn say(line: &str) {
    let line = CString::new(line).unwrap_or_default();
    // SAFETY: the string ends in a zero byte, and outlives the call.
    unsafe { libc::puts(line.as_ptr()) };
}

#[inline]
pub fn trace(event: fmt::Arguments) {
    if Switch::Trace.is_on() {
        say(&format!("cltorch: {event}"));
    }
}
