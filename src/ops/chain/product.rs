//! Small products, and products of a vector, as stages.

use super::{Kind, Program, gpu, link, serves};
use crate::device::kernel::{Scalar, macros, record, words_of};
use crate::device::tape::{Access, Link, Mode, Sum};
use crate::device::{Array, Device};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Layout;
use crate::ops::Scale;

record! { #[derive(Default)] Steps { batch: usize, row: usize, column: usize } }

record! {
    #[derive(Default)]
    ProductStage {
        batches: usize,
        m: usize,
        n: usize,
        k: usize,
        /// Whether the stage's rows are panels of columns.
        by_panels: bool,
        /// Whether `b` is a packed copy.
        is_packed: bool,
        /// Whether it adds an outer product to dense rows.
        is_outer: bool,
        /// The results in a row of a vector's product.
        piece: usize,
        out: Steps,
        addend: Steps,
        a: Steps,
        b: Steps,
        alpha: Scalar,
        /// Zero leaves the addend unread.
        beta: Scalar,
    }
}

const ADDING: Scale = Scale { alpha: 1.0, beta: 1.0 };
/// Rows in a register block.
const MR: usize = 6;
/// A panel of `b` stays in the nearest cache while all rows pass it.
const PANEL_BYTES: usize = 32 << 10;
const MAX_PIECE: usize = 2048;
/// Beyond this a product runs alone, and each core reads only its own columns of `b`.
const MAX_SHARED_ELEMENTS: usize = 1 << 18;

/// The register block: vectors in a row, and its columns and depth.
#[derive(Clone, Copy, Hash)]
pub struct Blocks {
    nv: usize,
    pub nr: usize,
    kc: usize,
}

impl Blocks {
    pub fn of(device: &Device, lane: DType) -> Self {
        let vector_bytes = device.tuning(lane).width * lane.bytes();
        // Four of AVX-512's 32 registers, or two of AVX2's 16.
        let row_bytes = if device.info.vector_width >= 16 { 256 } else { 64 };
        let kc = (PANEL_BYTES / row_bytes).min(256);
        Self { nv: row_bytes / vector_bytes, nr: row_bytes / lane.bytes(), kc }
    }

    pub(super) fn defines(self) -> String {
        macros([("MR", MR), ("NV", self.nv), ("KC", self.kc), ("MAX_PIECE", MAX_PIECE)])
    }
}

/// The layouts of `out`, the addend, `a` and `b`, each batch x rows x columns.
#[derive(Clone, Copy)]
pub struct Shapes<'a>(pub [&'a Layout; 4]);

impl Shapes<'_> {
    /// Whether it is a product of vectors that can be read in the order in which the matrix lies.
    pub fn is_of_vector(self) -> bool {
        let [_, _, a, b] = self.0;
        let has_dense_columns = b.strides()[1] == 1 && a.strides()[2] == 1;
        a.sizes()[1] == 1 && (has_dense_columns || b.strides()[2] == 1)
    }

    /// Whether a GPU should run it as a stage.
    pub fn suits_gpu(self, device: &Device, lane: DType) -> bool {
        let (&[batches, m, k], n) = (self.0[2].sizes(), self.0[0].sizes()[2]) else {
            unreachable!("a batch of matrices")
        };
        batches == 1 && gpu::takes(device, lane, m, m * gpu::product_row_work(n, k))
    }

    fn plan(self, device: &Device, lane: DType, scale: Scale) -> (Kind, ProductStage, Link) {
        let [out, addend, a, b] = self.0.map(|layout| {
            let strides = layout.strides();
            Steps { batch: strides[0], row: strides[1], column: strides[2] }
        });
        let (&[batches, m, k], n) = (self.0[2].sizes(), self.0[0].sizes()[2]) else {
            unreachable!("a batch of matrices")
        };
        let (units, nr) = (device.tuning(lane).units, Blocks::of(device, lane).nr);
        let (work, panels) = (batches * m * n * k, n.div_ceil(nr));
        let is_outer =
            k == 1 && scale.beta != 0.0 && [out, addend, b].iter().all(|x| x.column == 1);
        let by_panels =
            !is_outer && panels > m.div_ceil(2 * MR) && (k * n > MAX_SHARED_ELEMENTS || m < 2 * MR);
        // Moving a cell of `out` or of `b` takes as long as several multiply-adds.
        let cost = work.max(4 * batches * n * m.max(k));
        let cores = ((work >> 17) / batches).clamp(1, units);
        let piece = n.div_ceil(cores).next_multiple_of(nr).min(MAX_PIECE);
        let (kind, link) = match (self.is_of_vector(), by_panels) {
            _ if !serves(device, lane) => {
                let work = m * gpu::product_row_work(n, k);
                (Kind::Product, link(m, [out.row, addend.row, a.row], work))
            }
            (true, _) => (Kind::VectorProduct, link(batches * n.div_ceil(piece), [0; 3], cost)),
            (_, true) => (Kind::Product, link(panels, [0; 3], cost)),
            (_, false) => {
                let link = link(m, [out.row, addend.row, a.row], cost);
                // Where `b` needs no copy, the rows of `out` stay in the cache from term to term.
                let is_shallow = b.column == 1 && a.column >= a.row;
                let rows_at_once = if k <= 8 {
                    2 * MR
                } else if is_shallow {
                    8 * MR
                } else {
                    m
                };
                (Kind::Product, Link { rows_at_once, ..link })
            }
        };
        let (alpha, beta) = (Scalar(scale.alpha), Scalar(scale.beta));
        let is_packed = false;
        let stage = ProductStage {
            batches,
            m,
            n,
            k,
            by_panels,
            is_packed,
            is_outer,
            piece,
            out,
            addend,
            a,
            b,
            alpha,
            beta,
        };
        (kind, stage, Link { is_product: true, ..link })
    }

    /// For a term of a sum, whose accesses are `out`, `a` and `b`.
    pub fn link_of_term(self, device: &Device, lane: DType) -> Link {
        let (.., link) = self.plan(device, lane, ADDING);
        Link { pitches: [link.pitches[0], 0, 0], ..link }
    }
}

/// There is one batch, unless it `is_of_vector`. `panels` is a packed copy of `b`.
pub fn multiply(
    device: &Device,
    [out, addend, a, b]: [Array; 4],
    panels: Option<Array>,
    scale: Scale,
) -> Result<()> {
    let (addend, addend_mode) =
        if scale.beta == 0.0 { (out, Mode::Write) } else { (addend, Mode::Read) };
    let shapes = Shapes([out, addend, a, b].map(|array| array.layout));
    let (kind, stage, link) = shapes.plan(device, out.buffer.dtype(), scale);
    let accesses = [
        Access::new(out, Mode::Write),
        Access::new(addend, addend_mode),
        Access::new(a, Mode::Read),
        Access::new(panels.unwrap_or(b), Mode::Read),
    ];
    let label = if shapes.is_of_vector() { "gemv" } else { "gemm" };
    let stage = ProductStage { is_packed: panels.is_some(), ..stage };
    super::record_stage(device, (kind, label), link, accesses, &stage)
}

/// Fills `panels` with a packed copy of `b`.
pub fn pack(device: &Device, panels: Array, b: Array) -> Result<()> {
    let (&[_, k, n], strides) = (b.layout.sizes(), b.layout.strides()) else {
        unreachable!("a batch of matrices")
    };
    let nr = Blocks::of(device, b.buffer.dtype()).nr;
    let steps = Steps { batch: 0, row: strides[1], column: strides[2] };
    let stage = ProductStage { k, n, b: steps, ..ProductStage::default() };
    let accesses = [Access::new(panels, Mode::Write), Access::new(b, Mode::Read)];
    let link = link(n.div_ceil(nr), [k * nr, 0, 0], 16 * k * n);
    super::record_stage(device, (Kind::Pack, "pack_factor"), link, accesses, &stage)
}

pub(super) fn add_terms<'a>(
    program: &mut Program<'a>,
    device: &Device,
    Sum { layouts: [out, a, b], alphas, .. }: &Sum,
    accesses: &'a [Access],
) {
    let lane = accesses[0].buffer.dtype();
    let (kind, stage, _) = Shapes([out, out, a, b]).plan(device, lane, ADDING);
    for (factors, &alpha) in accesses[1..].chunks(2).zip(alphas) {
        let operands = [&accesses[0], &accesses[0], &factors[0], &factors[1]];
        let term = ProductStage { alpha: Scalar(alpha), ..stage };
        program.add(kind as u32, &operands, |program| words_of(&term, lane, &mut program.words));
    }
}
