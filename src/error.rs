//! Everything that can go wrong. The Lua binding puts the operation's name in front.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("inconsistent tensor size: {0} and {1} differ in their number of elements")]
    CountMismatch(Shape, Shape),
    #[error("size mismatch: {what} is {found}, expected {expected}")]
    ShapeMismatch { what: &'static str, found: Shape, expected: Shape },
    /// `dim` counts from 1, as in Lua.
    #[error("dimension {dim} out of range for a {rank}D tensor")]
    Dimension { dim: i64, rank: usize },
    /// `index` counts from 1, as in Lua.
    #[error("index {index} out of range 1 to {size}")]
    Index { index: f64, size: usize },
    #[error("expected a {expected}, got a {found}")]
    Type { expected: String, found: String },
    #[error("the tensors are on devices {0} and {1}; move one with copy")]
    DeviceMismatch(usize, usize),
    #[error("not enough memory on {place} for {bytes} bytes: {reason}")]
    OutOfMemory { place: String, bytes: u128, reason: String },
    #[error("no OpenCL device: {0}")]
    NoDevice(String),
    #[error("{call} failed with {status}")]
    OpenCl { call: &'static str, status: String },
    #[error("kernel '{kernel}' does not build on {device}: {log}")]
    Build { kernel: String, device: String, log: String },
    /// In the words of LuaJIT's own error, which programs look for.
    #[error("interrupted!")]
    Interrupted,
    /// Found by a kernel, and reported by a later call.
    #[error("an earlier {op} on the device {cause}")]
    Fault { op: &'static str, cause: &'static str },
}

/// Sizes as Torch prints them.
#[derive(Debug, Clone)]
pub struct Shape(pub Vec<usize>);

impl From<&[usize]> for Shape {
    fn from(sizes: &[usize]) -> Self {
        Self(sizes.to_vec())
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes: Vec<String> = self.0.iter().map(usize::to_string).collect();
        write!(f, "[{}]", sizes.join(" x "))
    }
}

/// Returns `Error::Invalid` with a formatted message.
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::error::Error::Invalid(format!($($message)*)))
    };
}

/// Bails unless the condition holds. A comparison with NaN does not hold.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        match $condition {
            true => {}
            false => $crate::error::bail!($($message)*),
        }
    };
}

pub(crate) use {bail, ensure};
