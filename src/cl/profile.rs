//! Switches for watching the engine, and what they collect. They belong to the thread, and so cover
//! all of its devices.

use std::cell::{Cell, RefCell};
use std::ffi::CString;
use std::fmt;
use std::rc::Rc;
use std::time::{Duration, Instant};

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
    pub label: Rc<str>,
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
    host: FxHashMap<Rc<str>, Total>,
    devices: FxHashMap<Rc<str>, Total>,
    timeline: Timeline,
}

thread_local! {
    static SWITCHES: Cell<u8> = const { Cell::new(0) };
    static RECORDS: RefCell<Records> = RefCell::default();
}

/// The one test that is paid for while nothing is watched.
#[inline]
pub fn is_watching() -> bool {
    SWITCHES.get() != 0
}

impl Switch {
    #[inline]
    pub fn is_on(self) -> bool {
        SWITCHES.get() & 1 << self as u8 != 0
    }

    pub fn set(self, on: bool) {
        SWITCHES.set(SWITCHES.get() & !(1 << self as u8) | u8::from(on) << self as u8);
    }
}

impl Span {
    pub fn record(self) {
        // Finalizers can call in while the thread ends.
        let _ = RECORDS.try_with(|records| {
            let Records { host, devices, timeline } = &mut *records.borrow_mut();
            let totals = if self.track.is_some() { devices } else { host };
            let total = totals.entry(Rc::clone(&self.label)).or_default();
            *total = Total { count: total.count + 1, time: total.time + self.length };
            if self.track.is_none() && !Switch::Profiling.is_on() {
                return;
            }
            if timeline.spans.len() < MAX_SPANS {
                timeline.spans.push(self);
            } else {
                timeline.dropped += 1;
            }
        });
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
pub fn take_totals(of_devices: bool) -> Vec<(Rc<str>, Total)> {
    let mut totals: Vec<_> = RECORDS.with_borrow_mut(|records| {
        if of_devices { &mut records.devices } else { &mut records.host }.drain().collect()
    });
    totals.sort_by(|(a, first), (b, second)| second.time.cmp(&first.time).then(a.cmp(b)));
    totals
}

/// Starts a new timeline if `consume` succeeds.
pub fn take_timeline<E>(consume: impl FnOnce(&Timeline) -> Result<(), E>) -> Result<(), E> {
    RECORDS.with_borrow_mut(|records| {
        consume(&records.timeline)?;
        records.timeline = Timeline::default();
        Ok(())
    })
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
