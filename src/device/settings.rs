//! The environment variables that steer the engine. A misspelt value is an error, never ignored.

use std::env;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::tuning::Family;
use crate::error::{Result, bail};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fusion {
    Off,
    /// Compile a group once it recurs.
    Recurring,
    Always,
}

impl Fusion {
    /// The setting, unless `own_kernels` overrides it.
    #[inline]
    pub fn current(self) -> Self {
        let is_forced = self == Self::Recurring && PREFERENCES.own_kernels.load(Ordering::Relaxed);
        if is_forced { Self::Always } else { self }
    }
}

pub struct Settings {
    pub fusion: Fusion,
    pub family: Option<Family>,
    /// As `Tiles::describe` spells them.
    pub gemm_tiles: Option<String>,
    pub memory_limit: Option<u64>,
    pub launch_limit: Option<u64>,
    pub quiet: bool,
}

/// What a script can change while it runs, for the whole process.
pub struct Preferences {
    /// Demands bit-identical runs, so it overrides `benchmark`.
    pub deterministic: AtomicBool,
    /// Allows kernels to be chosen by timing them.
    pub benchmark: AtomicBool,
    pub winograd: AtomicBool,
    /// Gives each group its own kernel at once, which is how the self-test reaches those.
    pub own_kernels: AtomicBool,
    /// Takes Winograd's method wherever a device can, even where a direct sum is faster.
    pub winograd_always: AtomicBool,
    /// Lets a device draw its own random floats.
    pub device_random: AtomicBool,
}

pub static PREFERENCES: LazyLock<Preferences> = LazyLock::new(|| Preferences {
    deterministic: false.into(),
    benchmark: variable("CLTORCH_BENCHMARK").is_some_and(|value| value != "0").into(),
    winograd: true.into(),
    own_kernels: false.into(),
    winograd_always: false.into(),
    device_random: variable("CLTORCH_DEVICE_RANDOM").is_some_and(|value| value != "0").into(),
});

impl Preferences {
    pub fn allows_timing(&self) -> bool {
        self.benchmark.load(Ordering::Relaxed) && !self.deterministic.load(Ordering::Relaxed)
    }
}

pub fn variable(name: &str) -> Option<String> {
    env::var_os(name).map(|value| value.to_string_lossy().into_owned()).filter(|v| !v.is_empty())
}

fn parsed<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let Some(text) = variable(name) else { return Ok(None) };
    match parse(&text.trim().to_ascii_lowercase()) {
        None => bail!("{name} is '{text}', expected {expected}"),
        value => Ok(value),
    }
}

impl Settings {
    pub fn from_environment() -> Result<Self> {
        let fusion = parsed("CLTORCH_FUSION", "0, 1 or always", |text| match text {
            "0" => Some(Fusion::Off),
            "1" => Some(Fusion::Recurring),
            "always" => Some(Fusion::Always),
            _ => None,
        })?;
        let family = parsed("CLTORCH_KERNELS", "cpu or gpu", |text| match text {
            "cpu" => Some(Family::Cpu),
            "gpu" => Some(Family::Gpu),
            _ => None,
        })?;
        let memory_limit = parsed("CLTORCH_MEMORY_LIMIT_MB", "a positive whole number", |text| {
            text.parse::<u64>().ok().filter(|&mb| mb > 0).map(|mb| mb.saturating_mul(1 << 20))
        })?;
        let launch_limit = parsed("CLTORCH_LAUNCH_LIMIT", "a number from 1 up", |text| {
            text.parse::<f64>().ok().filter(|&work| work >= 1.0).map(|work| work as u64)
        })?;
        Ok(Self {
            fusion: fusion.unwrap_or(Fusion::Recurring),
            family,
            gemm_tiles: variable("CLTORCH_GEMM_TILES"),
            memory_limit,
            launch_limit,
            quiet: variable("CLTORCH_QUIET").is_some_and(|value| value != "0"),
        })
    }
}
