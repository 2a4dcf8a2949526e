//! The OpenCL boundary: the library, devices, programs, buffers and the command queue.

mod arena;
mod buffer;
mod cache;
mod device;
mod environment;
mod ledger;
mod library;
mod owned;
mod pool;
pub mod profile;
mod program;
mod queue;
mod workers;

use opencl3::error_codes::{ClError, error_text};

use crate::error::{Error, Result};
pub use buffer::{Buffer, Mirror};
pub use cache::Cache;
pub use device::{DeviceInfo, DeviceType, devices, is_forked, survey};
pub use pool::{Allocation, Pool};
pub use program::{Compiler, FILLS_REGISTERS, Kernel};
pub use queue::{Arg, Options, Queue, Range, Stats, is_busy};

trait Check<T> {
    /// Names the failed call and OpenCL's status.
    fn check(self, call: &'static str) -> Result<T>;
}

impl<T, E: Into<ClError>> Check<T> for std::result::Result<T, E> {
    fn check(self, call: &'static str) -> Result<T> {
        self.map_err(|error| {
            let ClError(code) = error.into();
            Error::OpenCl { call, status: format!("{} ({code})", error_text(code)) }
        })
    }
}
