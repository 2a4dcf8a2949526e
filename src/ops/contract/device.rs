//! Contractions on a device: the choice of kernel and tiles.

use super::{A, B, Contract, Nest, OUT};
use crate::cl::Range;
use crate::device::kernel::{In, Local, Out, Scalar, Shape, Tasks, kernel};
use crate::device::tape::Mode;
use crate::device::tiles::{CpuGemm, GpuGemm, Tiles, gpu};
use crate::device::{Device, Tuning};
use crate::error::{Result, ensure};
use crate::expr::reductions;
use crate::layout::Layout;
use crate::ops::reduce::Reduce;
use crate::ops::{Primitive, Scale};

kernel! {
    /// A shape's strides are those of `out`, `a` and `b`.
    Kernel<'a>: "contract" in [
        "contract/common.cl", "matmul/registers.cl", "copy/transpose8.cl",
        "contract/cpu.cl", "contract/gpu.cl"
    ];
    defines { tiles: Tiles }
    arguments {
        out: Out<'a>,
        a: In<'a>,
        b: In<'a>,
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
        /// Whether neighbours in memory are neighbours in depth.
        a_along_depth: bool,
        b_along_depth: bool,
        accumulate: bool,
        alpha: Scalar,
        batch: Shape<'a>,
        rows: Shape<'a>,
        columns: Shape<'a>,
        depth: Shape<'a>,
        /// For the CPU family. A GPU's tiles are arrays of the kernel.
        blocks: Local,
    }
}

/// See `kernels/contract/gpu.cl`. Largest first; the last runs on any device.
const GPU_ROWS: [GpuGemm; 5] = [
    gpu([16, 16, 8, 8, 8]),
    gpu([16, 16, 4, 4, 16]),
    gpu([8, 8, 4, 4, 16]),
    gpu([1, 64, 4, 1, 16]),
    gpu([1, 1, 4, 4, 4]),
];

/// Multiply-adds that repay handing a tile to another CPU thread.
const CPU_MIN_TILE_WORK: usize = 1 << 18;
/// The least depth that is worth a work-group of its own.
const MIN_PART_DEPTH: usize = 512;

#[derive(Clone, Copy)]
struct Sizes {
    batches: usize,
    m: usize,
    n: usize,
    k: usize,
    /// Whether these are a few long sums, which are cut into parts and then added up.
    deep: bool,
}

struct Plan {
    tiles: Tiles,
    /// The rows and columns of one work-group.
    tile: [usize; 2],
    local_scalars: usize,
    /// The work-groups that would keep the device busy.
    wanted: usize,
}

fn plan_cpu(tuning: &Tuning, row: CpuGemm, Sizes { batches, m, n, k, deep }: Sizes) -> Plan {
    let (nr, work) = (row.nv * tuning.width, (batches * m * n).saturating_mul(k));
    let wanted = (work / CPU_MIN_TILE_WORK).clamp(1, tuning.units);
    // Cut into a number of tiles that the cores share evenly, unless the depth will be cut.
    let cuts = if deep { 1 } else { wanted.div_ceil(batches) };
    let [down, across] = match n.div_ceil(row.nc) {
        across if m > n && across < cuts => [cuts, across],
        across => [1, across.next_multiple_of(cuts)],
    };
    let tile = [m.div_ceil(down).next_multiple_of(row.mr), n.div_ceil(across).next_multiple_of(nr)];
    let wanted = if wanted > 1 { tuning.busy_items() } else { 1 };
    Plan { tiles: Tiles::Cpu(row), tile, local_scalars: row.local_scalars(), wanted }
}

/// A tile that the device can run, and that the product fills and repeats enough.
fn plan_gpu(
    device: &Device,
    tuning: &Tuning,
    row: GpuGemm,
    Sizes { batches, m, n, deep, .. }: Sizes,
) -> Option<Plan> {
    let (items, tile) = (row.items(), row.tile());
    let bytes = tuning.scalar_bytes * (row.tk + 1) * (tile[0] + tile[1] + 10);
    let runs = items <= tuning.max_team
        && bytes <= device.info.local_memory
        && row.fits_registers(tuning.scalar_bytes);
    let tiles = batches * m.div_ceil(tile[0]) * n.div_ceil(tile[1]);
    let suits = match items {
        ..=64 => row.items_m == 1 || m > row.items_m,
        _ => m >= tile[0] && n >= tile[1] && (deep || tiles >= tuning.units),
    };
    let wanted = tuning.busy_items().div_ceil(items);
    (items == 1 || (runs && suits)).then_some(Plan {
        tiles: Tiles::Gpu(row),
        tile,
        local_scalars: 4,
        wanted,
    })
}

pub fn run(contract @ &Contract { loops, operands, .. }: &Contract, device: &Device) -> Result<()> {
    let [batches, m, n, k] =
        [&loops.batch, &loops.rows, &loops.columns, &loops.depth].map(Nest::count);
    ensure!(k <= i32::MAX as usize, "the sums have {k} terms each, too many for a device");
    let (out, tuning) = (&operands[OUT].layout, device.tuning(operands[OUT].dtype()));
    let dense = loops.results() == out.extent() - out.offset();
    let sizes = Sizes { batches, m, n, k, deep: dense && k >= 2 * MIN_PART_DEPTH && k > m.max(n) };
    let cpu = tuning.cpu_gemm.map(|row| plan_cpu(tuning, row, sizes));
    let gpu = GPU_ROWS.into_iter().filter_map(|row| plan_gpu(device, tuning, row, sizes));
    for plan in cpu.into_iter().chain(gpu) {
        if try_plan(contract, device, &plan, sizes)? {
            return Ok(());
        }
    }
    unreachable!("the last row needs one work-item")
}

/// Returns false, having done nothing, if the kernel cannot run in groups of the plan's size.
fn try_plan(
    &Contract { loops, operands: [out, a, b], alpha, accumulate }: &Contract,
    device: &Device,
    plan: &Plan,
    Sizes { batches, m, n, k, deep }: Sizes,
) -> Result<bool> {
    let (dtype, results, [tile_m, tile_n]) = (out.dtype(), loops.results(), plan.tile);
    let [tiles_m, tiles_n] = [m.div_ceil(tile_m), n.div_ceil(tile_n)];
    let tiles = batches * tiles_m * tiles_n;
    let parts = if deep { plan.wanted.div_ceil(tiles).min(k / MIN_PART_DEPTH) } else { 1 };
    let tile_k = k.div_ceil(parts).next_multiple_of(16);
    let parts = k.div_ceil(tile_k);
    let partial = (parts > 1).then(|| out.beside(dtype, &[parts, results])).transpose()?;

    let along_depth = |across: &Nest, i| loops.depth.step(i) < across.step(i);
    let mode = if !accumulate && results == out.count() { Mode::Write } else { Mode::Update };
    let spec = Kernel {
        tiles: plan.tiles,
        out: partial.as_ref().map_or(out.access(mode), |partial| partial.write()),
        a: a.read(),
        b: b.read(),
        m,
        n,
        k,
        tile_m,
        tile_n,
        tile_k,
        tiles_m,
        tiles_n,
        parts,
        part_stride: results,
        starts: loops.offsets,
        a_along_depth: along_depth(&loops.rows, A),
        b_along_depth: along_depth(&loops.columns, B),
        accumulate: accumulate && parts == 1,
        alpha: Scalar(alpha),
        batch: Shape(&loops.batch.0),
        rows: Shape(&loops.rows.0),
        columns: Shape(&loops.columns.0),
        depth: Shape(&loops.depth.0),
        blocks: Local(plan.local_scalars * dtype.bytes()),
    };
    let range = Range { groups: tiles * parts, group_size: plan.tiles.items() };
    let launch =
        device.prepare(dtype, Tasks::Tiles { range, work: results.saturating_mul(k) }, &spec)?;
    if !launch.fits() {
        return Ok(false);
    }
    launch.record(device)?;

    let Some(partial) = &partial else { return Ok(true) };
    let sums = out.with_layout(Layout::contiguous(&[1, results], out.layout.offset())?);
    let scale = Scale { alpha: 1.0, beta: f64::from(accumulate) };
    Reduce { scale, ..Reduce::of(&reductions::SUM, &sums, [partial; 2]) }.run().map(|()| true)
}
