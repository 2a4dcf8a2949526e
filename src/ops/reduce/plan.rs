//! How a reduction's loops are laid over a device.

use crate::device::kernel::{MAX_AXES, Tasks};
use crate::device::{Family, Tuning};
use crate::layout::{Axes, Axis, Dims, Layout, merge_axes};

/// Vectors of outputs in one task of a CPU.
const CPU_STRIP: usize = 512;
/// The same where the outputs' operands lie apart, so that their rows stay in the cache.
const CPU_SPARSE_STRIP: usize = 8;
/// The fewest elements that earn a task of their own, and a second pass.
const CPU_MIN_TASK: usize = 1 << 16;
/// The same, for each work-item of a GPU.
const GPU_MIN_TASK: usize = 16;
/// Shorter rows do not fill the vectors, or the group, that would go along them.
const CPU_SHORT_ROW: usize = 20;
const GPU_SHORT_ROW: usize = 32;
/// The longest run that one float sums, so that counts stay exact.
const MAX_PIECE: usize = 1 << 22;

/// Axes over the output and the two operands.
pub struct Plan<'a> {
    tuning: &'a Tuning,
    pub surviving: Axes<3>,
    pub folded: Axes<3>,
    pub along_rows: bool,
    pub outputs: usize,
    pub reduced: usize,
}

impl<'a> Plan<'a> {
    pub fn new(tuning: &'a Tuning, out: &Layout, inputs: [&Layout; 2]) -> Self {
        let axes = |survives: bool| {
            let mut dims: Dims =
                (0..out.rank()).rev().filter(|&dim| (out.sizes()[dim] > 1) == survives).collect();
            // Any order gives the same sums, so follow memory.
            dims.sort_by_key(|&dim| inputs[0].strides()[dim].wrapping_sub(1));
            merge_axes(dims.into_iter().map(|dim| {
                let Axis { size, strides: [a, b] } = Axis::of(inputs, dim);
                Axis { size, strides: [if survives { out.strides()[dim] } else { 0 }, a, b] }
            }))
        };
        let (surviving, folded) = (axes(true), axes(false));
        let (outputs, (across, down)) = (out.count(), (surviving[0], folded[0]));
        let short = if tuning.family == Family::Cpu { CPU_SHORT_ROW } else { GPU_SHORT_ROW };
        let denser = down.strides[1].wrapping_sub(1) <= across.strides[1].wrapping_sub(1);
        let along_rows = match (down.size < short, across.size < 4) {
            (true, narrow) => outputs == 1 || (narrow && down.size >= 4),
            (false, narrow) => denser || narrow,
        };
        Self {
            tuning,
            surviving,
            folded,
            along_rows,
            outputs,
            reduced: inputs[0].count() / outputs,
        }
    }

    /// For a second pass. Few outputs have many partial results, so on a GPU a group takes each.
    pub fn for_partials(self) -> Self {
        let is_long = self.tuning.family == Family::Gpu && self.reduced >= GPU_SHORT_ROW;
        Self { along_rows: self.along_rows || is_long, ..self }
    }

    /// Whether a kernel has room for the loops, also when partial results go to contiguous memory.
    pub fn fits(&self, out: &Layout) -> bool {
        let surviving_dims = out.sizes().iter().filter(|&&size| size > 1).count();
        self.folded.len().max(surviving_dims) <= MAX_AXES
    }

    pub fn max_strip(&self) -> usize {
        if self.tuning.family == Family::Cpu { CPU_STRIP } else { 1 }
    }

    pub fn strip(&self) -> usize {
        let is_sparse = self.surviving[0].strides[1] > 1;
        self.max_strip().min(if is_sparse { CPU_SPARSE_STRIP } else { CPU_STRIP })
    }

    /// Tasks for each split, and the outputs in each.
    fn tasks_of_split(&self) -> (usize, usize) {
        let (row, strip) = (self.surviving[0].size, self.strip() * self.tuning.width);
        if self.along_rows {
            (self.outputs, 1)
        } else {
            (self.outputs / row * row.div_ceil(strip), row.min(strip))
        }
    }

    /// The pieces to cut each output's elements into, to keep the device busy.
    pub fn splits(&self) -> usize {
        let (tuning, (tasks, outputs)) = (self.tuning, self.tasks_of_split());
        let team = if self.along_rows { tuning.max_team } else { 1 };
        let least = if tuning.family == Family::Cpu { CPU_MIN_TASK } else { GPU_MIN_TASK * team };
        let wanted = (tuning.busy_items() / (tasks * team)).min(self.reduced * outputs / least);
        let piece = self.reduced.div_ceil(wanted.max(1)).min(MAX_PIECE);
        self.reduced.div_ceil(piece)
    }

    pub fn tasks(&self, splits: usize) -> Tasks {
        let (tasks, outputs) = self.tasks_of_split();
        let (count, cost) = (tasks * splits, self.reduced.div_ceil(splits) * outputs);
        if self.along_rows { Tasks::Groups { count, cost } } else { Tasks::Items { count, cost } }
    }
}
