//! Contractions on a device: the choice of kernel and tiles.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::{A, B, Contraction, Nest, OUT};
use crate::backend::Scale;
use crate::cl::{Arg, Kernel, Range};
use crate::error::{Result, ensure};
use crate::expr::Reduction;
use crate::layout::Layout;
use crate::nn::operands::{buffer, defines};
use crate::stream::{Source, Stream, Words};
use crate::tensor::{View, reduce};

static CPU: Source = Source {
    entry: "contract",
    text: concat!(
        include_str!("../../../kernels/contract_common.cl"),
        include_str!("../../../kernels/gemm_registers.cl"),
        include_str!("../../../kernels/transpose8.cl"),
        include_str!("../../../kernels/contract_cpu.cl")
    ),
};
static GPU: Source = Source {
    entry: "contract",
    text: concat!(
        include_str!("../../../kernels/contract_common.cl"),
        include_str!("../../../kernels/contract_gpu.cl")
    ),
};

const GPU_NAMES: [&str; 5] = ["ITEMS_M", "ITEMS_N", "RM", "RN", "TK"];
/// See `kernels/contract_gpu.cl`. Largest first; the last runs on any device.
const GPU_ROWS: &[[usize; 5]] =
    &[[16, 16, 8, 8, 8], [16, 16, 4, 4, 16], [8, 8, 4, 4, 16], [1, 64, 4, 1, 16], [1, 1, 4, 4, 4]];

/// Multiply-adds that repay handing a tile to another CPU thread.
const CPU_MIN_TILE_WORK: usize = 1 << 18;
/// The least depth that is worth a work-group of its own.
const MIN_PART_DEPTH: usize = 512;

struct Plan {
    kernel: Rc<Kernel>,
    /// The rows and columns of one work-group.
    tile: [usize; 2],
    group_size: usize,
    local_bytes: Option<usize>,
    /// The work-groups that would keep the device busy.
    wanted: usize,
}

fn plan_cpu(stream: &Stream, [batches, m, n, k]: [usize; 4], deep: bool) -> Result<Option<Plan>> {
    let Some(row) = stream.tuning.cpu_gemm else { return Ok(None) };
    let kernel = stream.kernel(&CPU, 0, || {
        defines(["MR", "NV", "KC", "MC", "NC"], [row.mr, row.nv, row.kc, row.mc, row.nc])
    })?;
    let (nr, work) = (row.nv * stream.tuning.width, (batches * m * n).saturating_mul(k));
    let wanted = (work / CPU_MIN_TILE_WORK).clamp(1, stream.tuning.units);
    // Cut into a number of tiles that the cores share evenly, unless the depth will be cut.
    let cuts = if deep { 1 } else { wanted.div_ceil(batches) };
    let [down, across] = match n.div_ceil(row.nc) {
        across if m > n && across < cuts => [cuts, across],
        across => [1, across.next_multiple_of(cuts)],
    };
    let tile = [m.div_ceil(down).next_multiple_of(row.mr), n.div_ceil(across).next_multiple_of(nr)];
    let wanted = if wanted > 1 { stream.tuning.busy_items() } else { 1 };
    Ok(Some(Plan { kernel, tile, group_size: 1, local_bytes: Some(row.local_bytes()), wanted }))
}

/// The largest tile that the device can run, and that the product fills and repeats enough.
fn plan_gpu(stream: &Stream, [batches, m, n, _]: [usize; 4], deep: bool) -> Result<Plan> {
    for (variant, &row @ [items_m, items_n, rm, rn, tk]) in GPU_ROWS.iter().enumerate() {
        let (group_size, tile) = (items_m * items_n, [items_m * rm, items_n * rn]);
        let bytes = 4 * (tk + 1) * (tile[0] + tile[1] + 10);
        let runs = group_size <= stream.tuning.max_team && bytes <= stream.info.local_memory;
        let tiles = batches * m.div_ceil(tile[0]) * n.div_ceil(tile[1]);
        let suits = match group_size {
            ..=64 => items_m == 1 || m > items_m,
            _ => m >= tile[0] && n >= tile[1] && (deep || tiles >= stream.tuning.units),
        };
        if group_size == 1 || (runs && suits) {
            let kernel = stream.kernel(&GPU, variant, || defines(GPU_NAMES, row))?;
            if group_size <= kernel.max_group_size {
                let wanted = stream.tuning.busy_items().div_ceil(group_size);
                return Ok(Plan { kernel, tile, group_size, local_bytes: None, wanted });
            }
        }
    }
    unreachable!("the last row needs one work-item")
}

pub fn run(
    stream: &Stream,
    loops: &Contraction,
    [out, a, b]: [&View; 3],
    alpha: f64,
    accumulate: bool,
) -> Result<()> {
    let nests = [&loops.batch, &loops.rows, &loops.columns, &loops.depth];
    let sizes @ [batches, m, n, k] = nests.map(Nest::count);
    ensure!(k <= i32::MAX as usize, "the sums have {k} terms each, too many for a device");
    // A few long sums are cut into parts, which go to copies of `out` and are then added up.
    let results = batches * m * n;
    let dense = results == out.layout.extent() - out.layout.offset();
    let deep = dense && k >= 2 * MIN_PART_DEPTH && k > m.max(n);
    let plan = match plan_cpu(stream, sizes, deep)? {
        Some(plan) => plan,
        None => plan_gpu(stream, sizes, deep)?,
    };
    let [tiles_m, tiles_n] = [m.div_ceil(plan.tile[0]), n.div_ceil(plan.tile[1])];
    let tiles = batches * tiles_m * tiles_n;
    let parts = if deep { plan.wanted.div_ceil(tiles).min(k / MIN_PART_DEPTH) } else { 1 };
    let tile_k = k.div_ceil(parts).next_multiple_of(16);
    let parts = k.div_ceil(tile_k);
    let partial = (parts > 1).then(|| View::temporary(&out.place(), &[parts, results]));
    let partial = partial.transpose()?;

    let mut words = Words::default();
    words.sizes([m, n, k]).sizes(plan.tile).sizes([tile_k, tiles_m, tiles_n, parts, results]);
    words.sizes([
        if parts > 1 { 0 } else { loops.offsets[OUT] },
        loops.offsets[A],
        loops.offsets[B],
    ]);
    let along_depth = |across: &Nest, i| usize::from(loops.depth.step(i) < across.step(i));
    words.sizes([along_depth(&loops.rows, A), along_depth(&loops.columns, B)]);
    words.sizes([usize::from(accumulate && parts == 1)]).floats([alpha]);
    for nest in nests {
        words.shape(&nest.0)?;
    }
    let mut args: SmallVec<[Arg; 5]> = smallvec![
        words.arg(),
        Arg::Out(buffer(partial.as_ref().unwrap_or(out))),
        Arg::In(buffer(a)),
        Arg::In(buffer(b)),
    ];
    args.extend(plan.local_bytes.map(Arg::Local));
    let range = Range { groups: tiles * parts, group_size: plan.group_size };
    stream.launch(&plan.kernel, range, &args)?;

    let Some(partial) = &partial else { return Ok(()) };
    let sums = out.with_layout(Layout::contiguous(&[1, results], out.layout.offset())?);
    let scale = Scale { alpha: 1.0, beta: f64::from(accumulate) };
    reduce::into_view(Reduction::Sum, &sums, [partial; 2], scale)
}
