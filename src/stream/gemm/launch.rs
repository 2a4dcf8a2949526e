//! Picks a GEMM kernel and its tiles for a sum of products, and launches it.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::backlog::Sum;
use super::tiles::{CpuGemm, GpuGemm, Tiles};
use crate::cl::{Arg, Buffer, Kernel, Range};
use crate::error::Result;
use crate::stream::{Array, Source, Stream, Words};

static CPU: Source = Source {
    entry: "gemm",
    text: concat!(
        include_str!("../../../kernels/gemm_common.cl"),
        include_str!("../../../kernels/gemm_registers.cl"),
        include_str!("../../../kernels/gemm_block.cl"),
        include_str!("../../../kernels/transpose8.cl"),
        include_str!("../../../kernels/gemm_cpu.cl"),
        include_str!("../../../kernels/gemm.cl"),
    ),
};
static GPU: Source = Source {
    entry: "gemm",
    text: concat!(
        include_str!("../../../kernels/gemm_common.cl"),
        include_str!("../../../kernels/gemm_gpu.cl"),
        include_str!("../../../kernels/gemm.cl"),
    ),
};

/// Terms in one launch. Their parameters fit the 1,024 bytes that every device allows.
pub const MAX_TERMS: usize = 25;
/// Multiply-adds that repay handing a tile to another CPU thread.
const CPU_MIN_TILE_WORK: usize = 1 << 18;
/// The least depth of a piece, when a product is split along its depth.
const MIN_PIECE: usize = 256;

#[derive(Clone, Copy)]
pub struct Sizes {
    pub batches: usize,
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

impl Sizes {
    pub fn of(sum: &Sum<Buffer>) -> Self {
        let (out, a) = (sum.layouts[0].sizes(), sum.layouts[1].sizes());
        Self { batches: out[0], m: out[1], n: out[2], k: a[2] }
    }

    /// Multiply-adds.
    pub fn work(self) -> usize {
        (self.batches * self.m * self.n).saturating_mul(self.k)
    }

    pub fn tiles(self, [rows, columns]: [usize; 2]) -> usize {
        self.batches * self.m.div_ceil(rows) * self.n.div_ceil(columns)
    }
}

/// Tiles as large as the packed blocks allow, in a number that the cores share evenly.
pub fn cpu_tile(stream: &Stream, row: CpuGemm, sizes: Sizes) -> [usize; 2] {
    let nr = row.nv * stream.tuning.width;
    let cores = (sizes.work() / CPU_MIN_TILE_WORK).clamp(1, stream.tuning.units);
    let tile = |[down, across]: [usize; 2]| {
        [
            sizes.m.div_ceil(down).next_multiple_of(row.mr),
            sizes.n.div_ceil(across).next_multiple_of(nr),
        ]
    };
    // Time for the busiest core: multiply-adds, and packing at about one float a cycle.
    let time = |&[rows, columns]: &[usize; 2]| {
        sizes.tiles([rows, columns]).div_ceil(cores) * (rows * columns + nr * (rows + columns))
    };
    let least = sizes.n.div_ceil(row.nc);
    // For each cut across, the cut down that fills the cores, and none.
    let cuts = (least..least + cores).flat_map(|across| {
        [1, cores.div_ceil(across * sizes.batches), cores].map(|down| [down, across])
    });
    cuts.map(tile).min_by_key(time).expect("there is one cut at least")
}

/// Whether the result fills a large tile, and repeats it enough to occupy the device.
fn suits(stream: &Stream, row: &GpuGemm, sizes: Sizes) -> bool {
    let [rows, columns] = row.tile();
    let enough = sizes.tiles(row.tile()) >= 2 * stream.tuning.units;
    row.items() <= 64 || (sizes.m >= rows && sizes.n >= columns && enough)
}

pub struct Launch<'a> {
    stream: &'a Stream,
    sum: &'a Sum<Buffer>,
    pub tiles: Tiles,
    kernel: Rc<Kernel>,
    /// The terms that the kernel has parameters for.
    room: usize,
    /// Piece `i` of batch `b` goes to batch `b * splits + i` of the output.
    splits: usize,
}

impl<'a> Launch<'a> {
    /// With the tiles that a search found, or else the best default that the device runs.
    pub fn new(stream: &'a Stream, sum: &'a Sum<Buffer>, splits: usize) -> Result<Self> {
        let sizes = Sizes::of(sum);
        let suitable = stream.tuning.gpu_gemms.iter().filter(|row| suits(stream, row, sizes));
        let found = stream.products.winners.find(stream, sum);
        let cpu = stream.tuning.cpu_gemm.map(Tiles::Cpu);
        for tiles in found.into_iter().chain(cpu).chain(suitable.copied().map(Tiles::Gpu)) {
            if let Some(launch) = Self::with(stream, sum, tiles)? {
                return Ok(Self { splits, ..launch });
            }
        }
        unreachable!("the smallest tile runs anywhere")
    }

    /// None when the device cannot run these tiles.
    pub fn with(stream: &'a Stream, sum: &'a Sum<Buffer>, tiles: Tiles) -> Result<Option<Self>> {
        let fits = tiles.items() <= stream.tuning.max_team
            && tiles.local_bytes() <= stream.info.local_memory;
        if !fits && tiles.items() > 1 {
            return Ok(None);
        }
        let room = if sum.terms.len() == 1 { 1 } else { MAX_TERMS };
        let source = if matches!(tiles, Tiles::Cpu(_)) { &CPU } else { &GPU };
        let kernel = stream.kernel(source, tiles.variant(room), || {
            let terms: String = (0..room).map(|i| format!(" X({i})")).collect();
            tiles.macros([format!("MAX_TERMS {room}"), format!("TERMS(X){terms}")])
        })?;
        Ok((tiles.items() <= kernel.max_group_size).then_some(Self {
            stream,
            sum,
            tiles,
            kernel,
            room,
            splits: 1,
        }))
    }

    /// The pieces to cut the depth into, so that there is a tile for each part of the device.
    pub fn splits(&self) -> usize {
        let (sizes, tuning) = (Sizes::of(self.sum), &self.stream.tuning);
        let (smallest, wanted) = match self.tiles {
            Tiles::Cpu(row) => ([2 * row.mr, row.nv * tuning.width], tuning.units),
            Tiles::Gpu(row) => (row.tile(), tuning.busy_items() / row.items().max(64) / 2),
        };
        let splits = (wanted / sizes.tiles(smallest)).clamp(1, sizes.k.div_ceil(MIN_PIECE));
        sizes.k.div_ceil(piece(sizes.k, splits))
    }

    /// `addend` comes with its beta.
    pub fn run(
        &self,
        addend: Option<(Array, f64)>,
        submit: impl FnOnce(&Kernel, Range, &[Arg]) -> Result<()>,
    ) -> Result<()> {
        let (sum, whole) = (self.sum, Sizes::of(self.sum));
        let piece = piece(whole.k, self.splits);
        let sizes =
            Sizes { batches: whole.batches * self.splits, k: piece * sum.terms.len(), ..whole };
        let tile = match self.tiles {
            Tiles::Cpu(row) => cpu_tile(self.stream, row, sizes),
            Tiles::Gpu(row) => row.tile(),
        };
        let [out, a, b] = &sum.layouts;
        let (addend, beta) = addend.unwrap_or((Array::new(&sum.terms[0].factors[0], out), 0.0));

        let mut words = Words::default();
        words.sizes([whole.m, whole.n, whole.k, self.splits, piece]).sizes(tile);
        words.sizes([whole.m.div_ceil(tile[0]), whole.n.div_ceil(tile[1])]);
        words.sizes([out.offset(), addend.layout.offset(), sum.terms.len()]).floats([beta]);
        for layout in [out, addend.layout, a, b] {
            words.sizes(layout.strides().iter().copied());
        }
        // The first term fills the unused places.
        let terms = || sum.terms.iter().chain(std::iter::repeat(&sum.terms[0])).take(self.room);
        terms().for_each(|term| _ = words.sizes(term.offsets).floats([term.alpha]));

        let mut args: SmallVec<[Arg; 6]> =
            smallvec![words.arg(), Arg::Out(&sum.out), Arg::In(addend.buffer)];
        args.extend(terms().flat_map(|term| &term.factors).map(|factor| Arg::In(factor)));
        args.push(Arg::Local(self.tiles.local_bytes()));
        submit(
            &self.kernel,
            Range { groups: sizes.tiles(tile), group_size: self.tiles.items() },
            &args,
        )
    }
}

/// A multiple of 16, which keeps each piece as well aligned as the first.
fn piece(depth: usize, splits: usize) -> usize {
    depth.div_ceil(splits).next_multiple_of(16)
}
