//! Cuts long lines into chunks, so that a few lines still fill the device.

use super::{Family, Tuning};

/// Elements that repay a task of their own: on a CPU thread, and in a GPU work-group.
const CPU_CHUNK: usize = 32 << 10;
const GPU_CHUNK: usize = 2 << 10;
/// Work-groups that keep one GPU compute unit busy.
const GPU_GROUPS_PER_UNIT: usize = 8;
/// Each chunk may read a word of every other chunk of its line.
const MAX_CHUNKS: usize = 1024;

#[derive(Debug, Clone, Copy)]
pub struct Chunks {
    /// Elements in each but the last.
    pub size: usize,
    pub count: usize,
}

impl Chunks {
    /// About `wanted` chunks of `length`, whose size is a multiple of `unit`.
    pub fn new(length: usize, wanted: usize, unit: usize) -> Self {
        let size = length.div_ceil(wanted.clamp(1, MAX_CHUNKS)).next_multiple_of(unit);
        Self { size, count: length.div_ceil(size) }
    }

    /// For kernels in which a work-group takes a chunk of one of `lines`.
    pub fn for_groups(tuning: &Tuning, lines: usize, length: usize) -> Self {
        let (groups, unit) = match tuning.family {
            Family::Cpu => (tuning.busy_items(), CPU_CHUNK),
            Family::Gpu => (tuning.units * GPU_GROUPS_PER_UNIT, GPU_CHUNK),
        };
        let chunks = Self::new(length, groups / lines, unit);
        Self { size: chunks.size.min(length), ..chunks }
    }
}
