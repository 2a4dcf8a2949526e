//! Contractions on a device: the launch that both families share, and the GPU family's tiles.

use super::cpu::{self, Blocks, CpuBlocks};
use super::{Bounds, Contract, Nest, OUT};
use crate::cl::Range;
use crate::device::kernel::{
    Activation, Followers, In, Local, Optional, Out, Scalar, Shape, Tasks, kernel,
};
use crate::device::tape::Mode;
use crate::device::tiles::{Fetch, GpuGemm, Sizes, Tiles, gpu};
use crate::device::{Device, Family, Tuning};
use crate::error::{Result, ensure};
use crate::expr::reductions;
use crate::layout::Layout;
use crate::ops::reduce::Reduce;
use crate::ops::{Primitive, Scale};
use crate::view::View;

kernel! {
    /// A shape's strides are those of `out`, `a` and `b`.
    Kernel<'a>: "contract" in [
        "matmul/common.cl", "matmul/registers.cl", "matmul/transpose.cl",
        "contract/common.cl", "contract/tables.cl", "contract/cpu.cl", "matmul/cpu.cl",
        "contract/gpu.cl", "matmul/gpu.cl", "followers.cl", "contract/contract.cl"
    ];
    defines { tiles: Tiles, fetches: [Fetch; 2], register_blocks: Blocks, bounded: usize }
    arguments {
        out: Out<'a>,
        a: In<'a>,
        b: In<'a>,
        bias: Optional<'a>,
        m: usize,
        n: usize,
        k: usize,
        /// The part of the product for one work-group.
        tile_m: usize,
        tile_n: usize,
        tile_k: usize,
        tiles_m: usize,
        tiles_n: usize,
        /// Each part of the depth goes to its own copy of `out`.
        parts: usize,
        part_stride: usize,
        starts: [usize; 3],
        /// For the CPU family: whether neighbours in `b` are neighbours in depth.
        b_along_depth: bool,
        /// Whether the results lie in runs of four along the columns.
        out_in_fours: bool,
        bias_by_row: bool,
        bias_batch_stride: usize,
        accumulate: bool,
        alpha: Scalar,
        activation: Activation,
        followers: Followers,
        bounds: Bounds,
        last_bounded_cell: usize,
        batch: Shape<'a>,
        rows: Shape<'a>,
        columns: Shape<'a>,
        depth: Shape<'a>,
        cpu: CpuBlocks,
        blocks: Local,
    }
}

/// For results of a few rows, such as an image's planes.
const FLAT_GPU_TILE: GpuGemm = gpu([1, 64, 4, 4, 4]);
/// The least depth that is worth a work-group of its own.
const MIN_PART_DEPTH: usize = 512;

pub struct Plan {
    pub tiles: Tiles,
    /// The columns that the tiles cover.
    pub n: usize,
    /// The rows and columns of one work-group.
    pub tile: [usize; 2],
    pub parts: usize,
    pub local_bytes: usize,
    pub blocks: Blocks,
    pub cpu: CpuBlocks,
}

impl Contract<'_> {
    pub(super) fn sizes(&self) -> Sizes {
        let loops = &self.loops;
        let [batches, m, n, k] =
            [&loops.batch, &loops.rows, &loops.columns, &loops.depth].map(Nest::count);
        Sizes { batches, m, n, k }
    }

    /// A few long sums may be cut into this many parts, which are then added up.
    pub(super) fn most_parts(&self) -> usize {
        let (out, Sizes { m, n, k, .. }) = (&self.operands[OUT].layout, self.sizes());
        let dense = self.loops.results() == out.extent() - out.offset();
        if dense && k > m.max(n) && self.bias.is_none() { (k / MIN_PART_DEPTH).max(1) } else { 1 }
    }

    /// The depth of one of `parts`.
    pub(super) fn part_depth(&self, parts: usize) -> usize {
        self.loops.depth.count().div_ceil(parts).next_multiple_of(16)
    }
}

/// A tile that the device can run, and that the product fills and repeats enough.
fn plan_gpu(contract: &Contract, device: &Device, tuning: &Tuning, row: GpuGemm) -> Option<Plan> {
    let (sizes, items, tile) = (contract.sizes(), row.items(), row.tile());
    let (edges, most_parts) = (tile[0] + tile[1], contract.most_parts());
    // Beside the tiles lie the biases, and two or three tables each for the edges and the depth.
    let entries = edges + row.depth_chunk() + row.tk;
    let tables = if contract.loops.bounds.is_some() { 3 } else { 2 };
    let local_bytes = tuning.scalar_bytes * (row.local_scalars() + edges) + 4 * tables * entries;
    let runs = items <= tuning.max_team
        && local_bytes + Followers::LOCAL_BYTES <= device.info.local_memory;
    let suits = match items {
        _ if row == FLAT_GPU_TILE => sizes.m <= 2 * tile[0] && sizes.n >= tile[1],
        _ if tuning.forced_tiles == Some(Tiles::Gpu(row)) => true,
        ..=64 => true,
        _ => {
            let enough = sizes.tiles(tile) * most_parts >= tuning.units;
            sizes.m >= tile[0] && sizes.n >= tile[1] && enough
        }
    };
    (items == 1 || (runs && suits)).then(|| Plan {
        tiles: Tiles::Gpu(row),
        n: sizes.n,
        tile,
        parts: tuning.busy_items().div_ceil(items * sizes.tiles(tile)).min(most_parts),
        local_bytes,
        blocks: Blocks(&[]),
        cpu: CpuBlocks::UNUSED,
    })
}

pub fn run(contract: Contract) -> Result<()> {
    let (out, k) = (contract.operands[OUT], contract.loops.depth.count());
    let device = out.device().expect("the operands are on a device");
    let tuning = device.tuning(out.dtype());
    ensure!(k <= i32::MAX as usize, "the sums have {k} terms each, too many for a device");
    if let Some(row) = tuning.cpu_gemm {
        let (contract, plan) = cpu::plan(contract, tuning, row);
        return with_launch(&contract, device, &plan, Action::Record).map(drop);
    }
    let forced = tuning.forced_tiles.and_then(Tiles::gpu);
    let rows = forced.into_iter().chain([FLAT_GPU_TILE]).chain(tuning.gpu_gemms.iter().copied());
    let plan = device.first_accepted(out.dtype(), rows.map(Tiles::Gpu), |tiles| {
        match tiles.gpu().and_then(|row| plan_gpu(&contract, device, tuning, row)) {
            Some(plan) if with_launch(&contract, device, &plan, Action::Try)? => Ok(Some(plan)),
            _ => Ok(None),
        }
    })?;
    with_launch(&contract, device, &plan, Action::Record).map(drop)
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    /// Only says whether the device accepts the kernel.
    Try,
    Record,
}

fn with_launch(contract: &Contract, device: &Device, plan: &Plan, action: Action) -> Result<bool> {
    let &Contract { ref loops, operands: [out, a, b], bias, alpha, accumulate } = contract;
    let (dtype, results, [tile_m, tile_n]) = (out.dtype(), loops.results(), plan.tile);
    let sizes @ Sizes { m, n, k, .. } = Sizes { n: plan.n, ..contract.sizes() };
    let tile_k = contract.part_depth(plan.parts);
    let parts = k.div_ceil(tile_k);
    let is_idle = action == Action::Try;
    let is_cut = parts > 1 && !is_idle;
    let partial = is_cut.then(|| out.beside(dtype, &[parts, results])).transpose()?;

    let mode = if !accumulate && results == out.count() { Mode::Write } else { Mode::Update };
    let bounds = loops.bounds.unwrap_or_default();
    let bounded = &contract.operands[bounds.operand].layout;
    let is_gpu = device.tuning(dtype).family == Family::Gpu;
    let spec = Kernel {
        bounded: bounds.operand,
        tiles: plan.tiles,
        fetches: plan.tiles.gpu().map(|_| contract.fetches()).unwrap_or_default(),
        register_blocks: plan.blocks,
        out: partial.as_ref().map_or(out.access(mode), |partial| partial.write()),
        a: a.read(),
        b: b.read(),
        bias: View::optional(bias.filter(|_| !is_idle), Mode::Read),
        m: if is_idle { 0 } else { m },
        n,
        k: if is_idle { 0 } else { k },
        tile_m,
        tile_n,
        tile_k,
        tiles_m: m.div_ceil(tile_m),
        tiles_n: n.div_ceil(tile_n),
        parts,
        part_stride: results,
        starts: loops.offsets,
        b_along_depth: loops.b_is_along_depth(),
        out_in_fours: loops.columns.run(OUT).is_multiple_of(4),
        bias_by_row: loops.has_bias_by_row(),
        bias_batch_stride: bias.map_or(0, |bias| bias.layout.strides()[0] * bias.count())
            / sizes.batches,
        accumulate: accumulate && parts == 1,
        alpha: Scalar(alpha),
        activation: Activation,
        followers: Followers(is_gpu),
        bounds,
        last_bounded_cell: bounded.extent() - bounded.offset() - 1,
        batch: Shape(&loops.batch.0),
        rows: Shape(&loops.rows.0),
        columns: Shape(&loops.columns.0),
        depth: Shape(&loops.depth.0),
        cpu: plan.cpu,
        blocks: Local(plan.local_bytes),
    };
    let range = Range { groups: sizes.tiles(plan.tile) * parts, group_size: plan.tiles.items() };
    let launch = device.prepare(dtype, Tasks::Tiles { range, work: sizes.work() }, &spec)?;
    if is_idle {
        return device.accepts(&launch, None);
    }
    launch.record(device)?;

    let Some(partial) = &partial else { return Ok(true) };
    let sums = out.with_layout(Layout::contiguous(&[1, results], out.layout.offset())?);
    if is_gpu {
        return super::parts::add(device, &sums, partial, accumulate).map(|()| true);
    }
    let scale = Scale { alpha: 1.0, beta: f64::from(accumulate) };
    Reduce { scale, ..Reduce::of(&reductions::SUM, &sums, [partial; 2]) }.run().map(|()| true)
}
