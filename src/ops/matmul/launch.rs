//! Picks a GEMM kernel and its tiles for a sum of products, and launches it.

use smallvec::{SmallVec, smallvec};

use super::search;
use crate::cl::{Queue, Range};
use crate::device::kernel::{In, Launch, Local, Out, Scalar, Tasks, kernel, record};
use crate::device::tape::{MAX_TERMS, Mode, Step, Work};
pub use crate::device::tiles::Sizes;
use crate::device::tiles::{
    CpuGemm, Cutting, Fetch, GpuGemm, MIN_SPECIAL_WORK, PLAIN_FETCHES, Piece, Tiles,
};
use crate::device::{Array, Device, Tuning};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Layout;
use crate::view::View;

record! { Strides { batch: usize, row: usize, column: usize } }

impl Strides {
    pub fn of(layout: &Layout) -> Self {
        let strides = layout.strides();
        Self { batch: strides[0], row: strides[1], column: strides[2] }
    }
}

record! {
    /// What the tile loops need.
    Geometry {
        m: usize,
        n: usize,
        k: usize,
        /// `k` is cut into pieces, each of which has a batch of `out` to itself.
        splits: usize,
        piece: usize,
        /// The part of `out` for one work-group.
        tile_m: usize,
        tile_n: usize,
        tiles_m: usize,
        tiles_n: usize,
        out: Strides,
        addend: Strides,
        a: Strides,
        b: Strides,
        /// Zero leaves the addend unread.
        beta: Scalar,
    }
}

kernel! {
    /// With several terms, beta is 1 and the addend is `out`: each product is added in turn.
    Gemm<'a>: "gemm" in [
        "matmul/common.cl", "matmul/registers.cl", "matmul/block.cl", "copy/transpose8.cl",
        "matmul/cpu_strided.cl", "matmul/cpu.cl", "matmul/gpu_strided.cl", "matmul/gpu.cl",
        "matmul/gemm.cl"
    ];
    defines { tiles: Tiles, fetches: [Fetch; 2] }
    arguments {
        out: Out<'a>,
        addend: In<'a>,
        a: &'a [In<'a>],
        b: &'a [In<'a>],
        terms: usize,
        alphas: &'a [Scalar],
        geometry: Geometry,
        blocks: Local,
    }
}

/// The least depth of a piece, when a product is split along its depth.
const MIN_PIECE: usize = 256;
/// The most results for a GPU's work-item in a sum of several products, whose stores are in a loop.
const SUM_BLOCK: usize = 16;
/// On a CPU: the multiply-adds that repay a piece, and the tiles that keep most machines busy.
const CPU_MIN_PIECE_WORK: usize = 1 << 19;
const CPU_MOST_PIECES: usize = 16;

/// Tiles as large as the packed blocks allow. Packing moves about one float a cycle.
fn cpu_tile(tuning: &Tuning, row: CpuGemm, sizes: Sizes) -> [usize; 2] {
    let nr = row.nv * tuning.width;
    Cutting { unit: [row.mr, nr], most_columns: row.nc, overheads: [nr; 2] }
        .tile(sizes, tuning.units)
}

/// Whether the result fills a large tile, and repeats it enough to occupy the device.
fn suits(tuning: &Tuning, row: &GpuGemm, sizes: Sizes) -> bool {
    let [rows, columns] = row.tile();
    let enough = sizes.tiles(row.tile()) >= 2 * tuning.units;
    row.items() <= 64 || (sizes.m >= rows && sizes.n >= columns && enough)
}

/// A sum of products whose factors differ only in their offsets.
pub struct Product<'a> {
    pub out: Array<'a>,
    pub addend: Array<'a>,
    pub factors: SmallVec<[[Array<'a>; 2]; 1]>,
    pub alphas: &'a [f64],
    pub beta: f64,
    /// Piece `i` of batch `b` goes to batch `b * splits + i` of the output.
    pub splits: usize,
}

impl<'a> Product<'a> {
    pub fn new(
        out: &'a View,
        addend: &'a View,
        factors: [&'a View; 2],
        alphas: &'a [f64],
        beta: f64,
    ) -> Self {
        let factors = smallvec![factors.map(View::array)];
        Self { out: out.array(), addend: addend.array(), factors, alphas, beta, splits: 1 }
    }

    pub fn dtype(&self) -> DType {
        self.out.buffer.dtype()
    }

    pub fn sizes(&self) -> Sizes {
        let [a, b] = self.factors[0].map(|factor| factor.layout.sizes());
        Sizes { batches: a[0], m: a[1], n: b[2], k: a[2] }
    }

    /// The tiles that a search found, or else the best default that the device runs. A caller that
    /// holds the queue passes it.
    pub fn tiles(&self, device: &Device, mut queue: Option<&mut Queue>) -> Result<Tiles> {
        let (tuning, sizes) = (device.tuning(self.dtype()), self.sizes());
        let found = tuning.forced_tiles.or_else(|| search::winner(device, self));
        if let Some(tiles @ Tiles::Cpu(_)) = found.or(tuning.cpu_gemm.map(Tiles::Cpu)) {
            return Ok(tiles);
        }
        let suitable = tuning.gpu_gemms.iter().filter(|row| suits(tuning, row, sizes));
        // A GPU's tiles all sum in one order, so this changes no bits.
        let has_room = |tiles: &Tiles| {
            self.factors.len() == 1 || tiles.gpu().is_some_and(|row| row.rm * row.rn <= SUM_BLOCK)
        };
        let candidates = found.into_iter().chain(suitable.copied().map(Tiles::Gpu));
        device.first_accepted(self.dtype(), candidates.filter(has_room), |tiles| {
            Ok(self.can_run(device, tiles, queue.as_deref_mut())?.then_some(tiles))
        })
    }

    pub fn can_run(
        &self,
        device: &Device,
        tiles: Tiles,
        queue: Option<&mut Queue>,
    ) -> Result<bool> {
        let tuning = device.tuning(self.dtype());
        let fits_device = tiles.items() <= tuning.max_team
            && tiles.local_scalars() * tuning.scalar_bytes <= device.info.local_memory;
        Ok((fits_device || tiles.items() == 1)
            && self.with_launch(device, tiles, true, |launch| device.accepts(launch, queue))?)
    }

    /// The pieces to cut the depth into, so that there is a tile for each part of the device.
    pub fn splits(&self, device: &Device, tiles: Tiles) -> usize {
        let (sizes, tuning) = (self.sizes(), device.tuning(self.dtype()));
        let (smallest, wanted) = match tiles {
            // The number of cores plays no part in this, or the results would depend on it.
            Tiles::Cpu(row) => {
                let wanted = (sizes.work() / CPU_MIN_PIECE_WORK).min(CPU_MOST_PIECES);
                ([2 * row.mr, row.nv * tuning.width], wanted)
            }
            Tiles::Gpu(row) => (row.tile(), tuning.busy_items() / row.items().max(64) / 2),
        };
        let splits = (wanted / sizes.tiles(smallest)).clamp(1, sizes.k.div_ceil(MIN_PIECE));
        sizes.k.div_ceil(piece(sizes.k, splits))
    }

    /// Vectors serve only if they serve both factors, which keeps the kernels few.
    fn fetches(&self) -> [Fetch; 2] {
        let is_huge = self.factors[0].into_iter().any(Fetch::is_huge);
        if self.sizes().work() < MIN_SPECIAL_WORK && !is_huge {
            return PLAIN_FETCHES;
        }
        // Side 0 has its depth in dimension 2, and side 1 in dimension 1.
        let ways = [0, 1].map(|side| {
            let strides = self.factors[0][side].layout.strides();
            strides[2 - side] < strides[1 + side]
        });
        let is_aligned = |side: usize, layout: &Layout| {
            let dense = if ways[side] { 2 - side } else { 1 + side };
            let fits = |dim: usize| match (layout.sizes()[dim], layout.strides()[dim]) {
                (size, stride) if dim == dense => stride == 1 && size.is_multiple_of(4),
                (size, stride) => size == 1 || stride.is_multiple_of(4),
            };
            layout.offset().is_multiple_of(4) && (0..3).all(fits)
        };
        let aligned =
            self.factors.iter().all(|[a, b]| is_aligned(0, a.layout) && is_aligned(1, b.layout));
        let piece = if aligned { Piece::AlignedFour } else { Piece::Cell };
        ways.map(|along_depth| Fetch { along_depth, piece, is_huge })
    }

    /// Calls `finish` with the launch.
    pub fn prepared<T>(
        &self,
        device: &Device,
        tiles: Tiles,
        finish: impl FnOnce(&Launch) -> Result<T>,
    ) -> Result<T> {
        self.with_launch(device, tiles, false, finish)
    }

    /// An idle launch has no rows and no depth.
    fn with_launch<T>(
        &self,
        device: &Device,
        tiles: Tiles,
        is_idle: bool,
        finish: impl FnOnce(&Launch) -> Result<T>,
    ) -> Result<T> {
        let Self { out, beta, splits, .. } = *self;
        let (tuning, terms) = (device.tuning(self.dtype()), self.factors.len());
        let whole @ Sizes { m, n, k, .. } = self.sizes();
        let piece = piece(k, splits);
        let sizes = Sizes { batches: whole.batches * splits, k: piece * terms, ..whole };
        let tile @ [tile_m, tile_n] = match tiles {
            Tiles::Cpu(row) => cpu_tile(tuning, row, sizes),
            Tiles::Gpu(row) => row.tile(),
        };
        // Two kernels serve all numbers of terms. The first term fills the unused places.
        let places =
            || (0..if terms == 1 { 1 } else { MAX_TERMS }).map(|i| if i < terms { i } else { 0 });
        let [a, b]: [SmallVec<[In; MAX_TERMS]>; 2] =
            [0, 1].map(|side| places().map(|i| In(self.factors[i][side])).collect());
        let alphas: SmallVec<[Scalar; MAX_TERMS]> =
            places().map(|i| Scalar(self.alphas[i])).collect();
        let geometry = Geometry {
            m: if is_idle { 0 } else { m },
            n,
            k: if is_idle { 0 } else { k },
            splits,
            piece,
            tile_m,
            tile_n,
            tiles_m: m.div_ceil(tile_m),
            tiles_n: n.div_ceil(tile_n),
            out: Strides::of(out.layout),
            addend: Strides::of(if beta == 0.0 { out } else { self.addend }.layout),
            a: Strides::of(a[0].0.layout),
            b: Strides::of(b[0].0.layout),
            beta: Scalar(beta),
        };
        let spec = Gemm {
            tiles,
            fetches: tiles.gpu().map(|_| self.fetches()).unwrap_or_default(),
            out: Out(out, Mode::Write),
            addend: if beta == 0.0 { a[0] } else { In(self.addend) },
            a: &a,
            b: &b,
            terms,
            alphas: &alphas,
            geometry,
            blocks: Local(tiles.local_scalars() * tuning.scalar_bytes),
        };
        let range = Range { groups: sizes.tiles(tile), group_size: tiles.items() };
        finish(&device.prepare(self.dtype(), Tasks::Tiles { range, work: sizes.work() }, &spec)?)
    }
}

pub fn lower_sum(device: &Device, step: &Step, queue: &mut Queue) -> Result<()> {
    let (Work::Sum(sum), [out, factors @ ..]) = (&step.work, step.accesses()) else {
        unreachable!("a sum")
    };
    let layouts: Vec<Layout> = std::iter::zip(factors, sum.layouts[1..].iter().cycle())
        .map(|(factor, layout)| layout.clone().at_offset(factor.cells.offset))
        .collect();
    let array = |i: usize| Array::new(&factors[i].buffer, &layouts[i]);
    let factors =
        (0..sum.alphas.len()).map(|term| [array(2 * term), array(2 * term + 1)]).collect();
    let out = Array::new(&out.buffer, &sum.layouts[0]);
    let product = Product { out, addend: out, factors, alphas: &sum.alphas, beta: 1.0, splits: 1 };
    product.prepared(device, product.tiles(device, Some(queue))?, |launch| launch.send(queue, None))
}

/// A multiple of 16, which keeps each piece as well aligned as the first.
fn piece(depth: usize, splits: usize) -> usize {
    depth.div_ceil(splits).next_multiple_of(16)
}
