//! The GPU family's chains. A work-group takes a few rows through all stages, which suits only work
//! so small that its launches would take longer than its arithmetic.

use super::{Kind, Program, Stages, common_defines, map};
use crate::cl::Queue;
use crate::device::Device;
use crate::device::kernel::{Buffers, Constant, Define, Tasks, Types, kernel, macros};
use crate::device::tape::{Cut, GPU_LIMITS, MAX_BUFFERS};
use crate::dtype::DType;
use crate::error::Result;

/// With more, a kernel of the step's own has enough to do.
const MAX_ROWS: usize = 128;
const TEAM: usize = 256;
/// The rows and the columns that a work-item sums at once.
const BLOCK: usize = 4;
/// The work-items that share the terms of one result.
const DEPTH_LANES: usize = 16;
/// So many multiply-adds of a product count as one in the limits of a chain.
const PRODUCT_DISCOUNT: usize = 4;

/// The stages that the kernel has.
#[derive(Hash)]
struct Variant;

impl Define for Variant {
    fn text(&self, _: &str) -> String {
        let kinds = [Kind::Map, Kind::Product, Kind::Softmax, Kind::Likelihood];
        let scratch = TEAM * BLOCK * BLOCK + DEPTH_LANES;
        common_defines(|kind| kinds.contains(&kind))
            + &macros([
                ("BLOCK", BLOCK),
                ("DEPTH_LANES", DEPTH_LANES),
                ("SCRATCH_SCALARS", scratch),
            ])
            + &map::defines(DType::Float, true)
    }
}

kernel! {
    Kernel<'a>: "team_chain" in [
        "convert.cl", "chain/common.cl", "chain/gpu/product.cl", "lines.cl", "softmax/line.cl",
        "class_nll/common.cl", "chain/layers.cl", "map/functions.cl", "chain/gpu/map.cl",
        "chain/gpu/chain.cl"
    ];
    defines { variant: Variant }
    arguments {
        types: Types<Stages>,
        program: Constant<'a>,
        buffer: Buffers<'a, MAX_BUFFERS>,
        words: usize,
        rows_each: usize,
    }
}

/// Whether that much work, in `rows` equal parts, is small enough for a stage.
pub(super) fn takes(device: &Device, lane: DType, rows: usize, work: usize) -> bool {
    // OpenCL promises both of these, but not in its embedded profile.
    let has_room = device.info.local_memory >= 32 << 10 && device.info.parameter_bytes >= 1024;
    lane == DType::Float
        && has_room
        && rows <= MAX_ROWS
        && work as u64 <= rows as u64 * GPU_LIMITS.row_work
}

/// What one row of a product counts for, with the work-items that have nothing to do.
pub(super) fn product_row_work(columns: usize, depth: usize) -> usize {
    match depth {
        1 => columns * DEPTH_LANES,
        _ => {
            let width = BLOCK * TEAM / DEPTH_LANES;
            columns.next_multiple_of(width) * depth.next_multiple_of(DEPTH_LANES) / PRODUCT_DISCOUNT
        }
    }
}

/// Without a cut, one work-group runs all.
pub(super) fn send(
    program: &Program,
    (device, queue): (&Device, &mut Queue),
    cut: Option<Cut>,
    label: impl FnOnce() -> String,
) -> Result<()> {
    // Rows that go together share each reading of a product's second factor.
    let units = device.tuning(DType::Float).units;
    let [rows, rows_each] = cut
        .map(Cut::rows)
        .map_or([i32::MAX as usize; 2], |rows| [rows, rows.div_ceil(units).min(BLOCK)]);
    let spec = Kernel {
        variant: Variant,
        types: Types::default(),
        program: Constant(&program.words),
        buffer: Buffers(&program.buffers),
        words: program.words.len(),
        rows_each,
    };
    let tasks = Tasks::FullGroups { count: rows.div_ceil(rows_each), cost: TEAM, size: TEAM };
    let label = queue.shows_labels().then(label);
    device.prepare(DType::Float, tasks, &spec)?.send(queue, label.as_deref())
}
