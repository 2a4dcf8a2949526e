//! Matrix products on a device.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::tuning::{CpuGemm, GPU_GEMMS, GpuGemm};
use super::{Array, Source, Stream, Words, reduce};
use crate::backend::{Backend, Scale};
use crate::cl::{Arg, Kernel, Range};
use crate::error::Result;
use crate::expr::{Input, Reduction, arithmetic};

static CPU: Source = Source {
    entry: "gemm",
    text: concat!(
        include_str!("../../kernels/gemm_common.cl"),
        include_str!("../../kernels/gemm_cpu.cl")
    ),
};
static GPU: Source = Source {
    entry: "gemm",
    text: concat!(
        include_str!("../../kernels/gemm_common.cl"),
        include_str!("../../kernels/gemm_gpu.cl")
    ),
};

/// Multiply-adds that repay handing a tile to another CPU thread.
const CPU_MIN_TILE_WORK: usize = 1 << 18;

#[derive(Clone, Copy)]
struct Sizes {
    batches: usize,
    m: usize,
    n: usize,
    k: usize,
}

/// A kernel, the rows and columns of its tile, and its work-group size.
type Choice = (Rc<Kernel>, [usize; 2], usize);

/// Tiles as large as the packed blocks allow, in a number that the cores share evenly.
fn cpu_tile(
    row: &CpuGemm,
    nr: usize,
    units: usize,
    Sizes { batches, m, n, k }: Sizes,
) -> [usize; 2] {
    let work = (batches * m * n).saturating_mul(k);
    let wanted = (work / CPU_MIN_TILE_WORK).clamp(1, units);
    let tile = |[down, across]: [usize; 2]| {
        [m.div_ceil(down).next_multiple_of(row.mr), n.div_ceil(across).next_multiple_of(nr)]
    };
    // Time for the busiest core: multiply-adds, and packing at about one float a cycle.
    let time = |&[rows, columns]: &[usize; 2]| {
        let tiles = batches * m.div_ceil(rows) * n.div_ceil(columns);
        tiles.div_ceil(wanted) * (rows * columns + nr * (rows + columns))
    };
    let least_across = n.div_ceil(row.nc);
    let cuts = (least_across..least_across + wanted)
        .flat_map(|across| (1..=wanted).map(move |down| [down, across]));
    cuts.map(tile).min_by_key(time).expect("there is one cut at least")
}

fn choose_cpu(stream: &Stream, row: &CpuGemm, sizes: Sizes) -> Result<Choice> {
    let CpuGemm { mr, nv, kc, mc, nc } = *row;
    let kernel = stream.kernel(&CPU, 0, || {
        [("MR", mr), ("NV", nv), ("KC", kc), ("MC", mc), ("NC", nc)]
            .map(|(name, value)| format!("{name} {value}"))
            .into()
    })?;
    Ok((kernel, cpu_tile(row, nv * stream.tuning.width, stream.tuning.units, sizes), 1))
}

/// The largest tile that the device can run, and that the product fills and repeats enough.
fn choose_gpu(stream: &Stream, Sizes { batches, m, n, .. }: Sizes) -> Result<Choice> {
    let runs = |row: &GpuGemm| {
        row.items() <= stream.tuning.max_team && row.local_bytes() <= stream.info.local_memory
    };
    let suits = |row: &GpuGemm| {
        let [rows, columns] = row.tile();
        let tiles = batches * m.div_ceil(rows) * n.div_ceil(columns);
        row.items() <= 64 || (m >= rows && n >= columns && tiles >= 2 * stream.tuning.units)
    };
    let last = GPU_GEMMS.len() - 1;
    for (variant, row) in
        GPU_GEMMS.iter().enumerate().filter(|&(i, row)| i == last || (runs(row) && suits(row)))
    {
        let GpuGemm { items_m, items_n, rm, rn, tk } = *row;
        let kernel = stream.kernel(&GPU, variant, || {
            let values =
                [("ITEMS_M", items_m), ("ITEMS_N", items_n), ("RM", rm), ("RN", rn), ("TK", tk)];
            values.map(|(name, value)| format!("{name} {value}")).into()
        })?;
        if row.items() <= kernel.max_group_size {
            return Ok((kernel, row.tile(), row.items()));
        }
    }
    unreachable!("the last row needs one work-item")
}

/// A single row or column of results is a reduction over batch x m x n x k.
fn by_reduction(
    stream: &Stream,
    out: Array,
    addend: Array,
    [a, b]: [Array; 2],
    scale: Scale,
) -> Result<()> {
    if scale.beta != 0.0
        && (!Rc::ptr_eq(out.buffer, addend.buffer) || out.layout.walk() != addend.layout.walk())
    {
        stream.map(&arithmetic::COPY, out, &[Input::Tensor(addend)])?;
    }
    let results = out.layout.clone().unsqueeze(3);
    let sizes = results.sizes_with(3, a.layout.sizes()[2]);
    let rows = a.layout.clone().unsqueeze(2).expand(&sizes)?;
    let columns = b.layout.clone().transpose(1, 2).unsqueeze(1).expand(&sizes)?;
    // The first operand decides the loop order, so it is the matrix.
    let operands = if sizes[2] == 1 {
        [a.with(&rows), b.with(&columns)]
    } else {
        [b.with(&columns), a.with(&rows)]
    };
    reduce::reduce(stream, Reduction::Dot, out.with(&results), operands, scale)
}

pub fn matmul(
    stream: &Stream,
    out: Array,
    addend: Array,
    factors: [Array; 2],
    scale: Scale,
) -> Result<()> {
    let &[batches, m, n] = out.layout.sizes() else { unreachable!("a batch of matrices") };
    if m == 1 || n == 1 {
        return by_reduction(stream, out, addend, factors, scale);
    }
    // The kernels store along rows, so a column-major result is computed as its transpose.
    let flip = out.layout.strides()[1] < out.layout.strides()[2];
    let [a, b] = if flip { [factors[1], factors[0]] } else { factors };
    let (m, n, k) = if flip { (n, m, a.layout.sizes()[1]) } else { (m, n, a.layout.sizes()[2]) };
    let sizes = Sizes { batches, m, n, k };

    let (kernel, [tile_m, tile_n], group_size) = match &stream.tuning.cpu_gemm {
        Some(row) => choose_cpu(stream, row, sizes)?,
        None => choose_gpu(stream, sizes)?,
    };
    let (tiles_m, tiles_n) = (m.div_ceil(tile_m), n.div_ceil(tile_n));
    let mut words = Words::default();
    words.sizes([m, n, k, tile_m, tile_n, tiles_m, tiles_n]).floats([scale.alpha, scale.beta]);
    for layout in [out, addend, a, b].map(|array| array.layout) {
        let &[batch, row, column] = layout.strides() else { unreachable!("a batch of matrices") };
        words.sizes([layout.offset(), batch]).sizes(if flip {
            [column, row]
        } else {
            [row, column]
        });
    }
    let addend = if scale.beta == 0.0 { a } else { addend };
    let mut args: SmallVec<[Arg; 6]> = smallvec![words.arg(), Arg::Out(out.buffer)];
    args.extend([addend, a, b].map(|array| Arg::In(array.buffer)));
    args.extend(stream.tuning.cpu_gemm.map(|row| Arg::Local(row.local_bytes())));
    stream.launch(&kernel, Range { groups: batches * tiles_m * tiles_n, group_size }, &args)
}
