//! Lets Ctrl-C end a long wait. The interpreter owns the signal, so it is asked from time to time.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};

/// The longest that a wait goes without asking.
pub const PERIOD: Duration = Duration::from_millis(50);

/// Whether the user has pressed Ctrl-C. Each press is reported once.
pub type Probe = fn() -> bool;

static PROBE: OnceLock<Probe> = OnceLock::new();

pub fn set_probe(probe: Probe) {
    PROBE.get_or_init(|| probe);
}

pub fn check() -> Result<()> {
    if PROBE.get().is_some_and(|probe| probe()) { Err(Error::Interrupted) } else { Ok(()) }
}

pub fn sleep(duration: Duration) -> Result<()> {
    let start = Instant::now();
    while let Some(left) = duration.checked_sub(start.elapsed()) {
        std::thread::sleep(left.min(PERIOD));
        check()?;
    }
    Ok(())
}
