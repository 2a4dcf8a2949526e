//! How a batch normalisation is laid over a device.

use crate::cl::Range;
use crate::device::kernel::{Tasks, record};
use crate::device::tape::ELEMENT_WORK;
use crate::device::{Chunks, Device, Tuning};
use crate::dtype::DType;

record! {
    /// A GPU's work-group: see `kernels/batch_norm/gpu.cl`.
    #[derive(Default)]
    Team {
        lines: usize,
        /// The neighbouring work-items that take one line.
        run: usize,
        /// Of a whole line.
        units: usize,
    }
}

/// The fewest samples worth a CPU's work-item, when it takes whole vectors of planes.
const MIN_ITEM_STEPS: usize = 16;
/// The neighbouring cells that fill a GPU's memory transaction.
const GPU_RUN: usize = 32;
/// The units of a GPU's work-item: enough to repay its start, as many as take the time of a launch,
/// and as many as a plain sum adds accurately.
const MIN_STEPS: usize = 4;
const LAUNCH_STEPS: usize = 16;
const MAX_STEPS: usize = 1024;

pub struct Plan {
    /// Of a line: in elements on a CPU, and in units on a GPU.
    pub chunks: Chunks,
    pub tasks: Tasks,
    pub team: Team,
    pub local_bytes: usize,
}

/// Cuts the planes into chunks, until there are enough tasks for the device.
pub fn for_cpu(tuning: &Tuning, [batch, planes, inner]: [usize; 3]) -> Plan {
    let (length, across) = (batch * inner, inner == 1);
    let lines = if across { planes.div_ceil(tuning.width) } else { planes };
    // Each work-item reads the sums of all chunks, which must not outweigh its share of one.
    let wanted = Chunks::for_groups(tuning, lines, length).count.min(length.isqrt());
    let chunks = Chunks::new(length, wanted, MIN_ITEM_STEPS);
    let (count, cost) = (lines * chunks.count, 2 * chunks.size);
    let tasks = match across {
        true => Tasks::Items { count, cost: cost * tuning.width },
        false => Tasks::Groups { count, cost },
    };
    Plan { chunks, tasks, team: Team::default(), local_bytes: 0 }
}

/// What a GPU's plan depends on.
pub struct Shape {
    pub dtype: DType,
    /// The batch, the planes, and the elements of a plane.
    pub sizes: [usize; 3],
    /// The cells that a work-item takes at a time.
    pub unit: usize,
    pub needs_sums: bool,
}

/// For groups of up to `most_items`, which is a power of two.
pub fn for_gpu(device: &Device, shape: &Shape, most_items: usize) -> Plan {
    let &Shape { dtype, sizes: [batch, planes, inner], unit, needs_sums } = shape;
    let line_planes = if inner == 1 { unit } else { 1 };
    let item_bytes = dtype.bytes() * (1 + 2 * line_planes);
    let items = most_items.min(1 << (device.info.local_memory / 2 / item_bytes).max(1).ilog2());
    let (all_lines, row) = (planes / line_planes, inner * line_planes / unit);
    let units = batch * row;

    let lines = GPU_RUN.div_ceil(row * unit).max(items * MIN_STEPS / units.next_power_of_two());
    let lines = lines.min(all_lines).next_power_of_two().min(items);
    let (lanes, bands) = (items / lines, all_lines.div_ceil(lines));
    let (steps, busy) = (units.div_ceil(lanes), device.tuning(dtype).busy_items() / items);
    let wanted = match needs_sums {
        false => steps / (2 * MIN_STEPS),
        true if 2 * bands > busy || steps <= LAUNCH_STEPS => 1,
        // Each group reads the sums of all chunks, which must not outweigh its share of one.
        true => (2 * busy / bands).min(steps / MIN_STEPS).min(units.isqrt()),
    };
    let size = steps.div_ceil(wanted.max(1)).min(MAX_STEPS) * lanes;
    let chunks = Chunks { size, count: units.div_ceil(size) };
    let range = Range { groups: bands * chunks.count, group_size: items };
    let work = (batch * planes * inner).saturating_mul(2 * ELEMENT_WORK as usize);
    Plan {
        chunks,
        tasks: Tasks::Tiles { range, work },
        team: Team { lines, run: row.next_power_of_two().min(lanes), units },
        local_bytes: items * item_bytes,
    }
}
