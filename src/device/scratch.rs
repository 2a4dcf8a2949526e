//! How large an operation's working buffers may be.

use super::Device;
use crate::dtype::DType;

/// Enough for every launch over it to fill a large GPU.
const AMPLE_BYTES: u64 = 128 << 20;
/// A few such buffers leave nearly all memory to the script.
const MEMORY_SHARE: u64 = 32;

impl Device {
    /// The most elements in one buffer.
    pub fn most_elements(&self, dtype: DType) -> usize {
        (self.info.max_allocation / dtype.bytes() as u64).min(i32::MAX as u64) as usize
    }

    /// The elements of a buffer for work that can be cut into pieces.
    pub fn scratch_elements(&self, dtype: DType) -> usize {
        let bytes = AMPLE_BYTES.min(self.memory_limit() / MEMORY_SHARE);
        self.most_elements(dtype).min(bytes as usize / dtype.bytes())
    }
}
