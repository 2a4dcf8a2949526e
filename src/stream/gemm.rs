//! Matrix products on a device.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::backlog::{Backlog, Sum, Term};
use super::tuning::{CpuGemm, GPU_GEMMS, GpuGemm};
use super::{Array, Source, Stream, Words, reduce};
use crate::backend::{Backend, Scale};
use crate::cl::{Arg, Buffer, Kernel, Range};
use crate::error::Result;
use crate::expr::{Input, Reduction, arithmetic};
use crate::layout::Layout;

static CPU: Source = Source {
    entry: "gemm",
    text: concat!(
        include_str!("../../kernels/gemm_common.cl"),
        include_str!("../../kernels/gemm_registers.cl"),
        include_str!("../../kernels/gemm_cpu.cl"),
        include_str!("../../kernels/gemm.cl"),
    ),
};
static GPU: Source = Source {
    entry: "gemm",
    text: concat!(
        include_str!("../../kernels/gemm_common.cl"),
        include_str!("../../kernels/gemm_gpu.cl"),
        include_str!("../../kernels/gemm.cl"),
    ),
};

/// Terms in one launch. Their parameters fit the 1,024 bytes that every device allows.
const MAX_TERMS: usize = 25;
/// Multiply-adds from which a product is worth a launch of its own.
const MAX_DEFERRED_WORK: usize = 1 << 25;
/// The depth up to which a vector is summed faster as one of many terms than as a reduction.
const MAX_DEFERRED_VECTOR_DEPTH: usize = 256;
/// Multiply-adds that repay handing a tile to another CPU thread.
const CPU_MIN_TILE_WORK: usize = 1 << 18;

#[derive(Clone, Copy)]
struct Sizes {
    batches: usize,
    m: usize,
    n: usize,
    k: usize,
}

struct Choice {
    kernel: Rc<Kernel>,
    /// Rows and columns.
    tile: [usize; 2],
    group_size: usize,
    local_bytes: usize,
}

/// One family's kernel for one row of its table, with room for `terms`.
fn kernel(
    stream: &Stream,
    source: &'static Source,
    row: usize,
    terms: usize,
    values: &[(&str, usize)],
) -> Result<Rc<Kernel>> {
    stream.kernel(source, 2 * row + usize::from(terms > 1), || {
        let factors: String = (0..2 * terms).map(|i| format!(" X({i})")).collect();
        let values = values.iter().map(|(name, value)| format!("{name} {value}"));
        values.chain([format!("MAX_TERMS {terms}"), format!("FACTORS(X){factors}")]).collect()
    })
}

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

fn choose_cpu(stream: &Stream, row: &CpuGemm, sizes: Sizes, terms: usize) -> Result<Choice> {
    let values = [("MR", row.mr), ("NV", row.nv), ("KC", row.kc), ("MC", row.mc)];
    let sizes = Sizes { k: sizes.k * terms, ..sizes };
    Ok(Choice {
        kernel: kernel(stream, &CPU, 0, terms, &values)?,
        tile: cpu_tile(row, row.nv * stream.tuning.width, stream.tuning.units, sizes),
        group_size: 1,
        local_bytes: row.local_bytes(),
    })
}

/// The largest tile that the device can run, and that the product fills and repeats enough.
fn choose_gpu(stream: &Stream, Sizes { batches, m, n, .. }: Sizes, terms: usize) -> Result<Choice> {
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
        let values =
            [("ITEMS_M", items_m), ("ITEMS_N", items_n), ("RM", rm), ("RN", rn), ("TK", tk)];
        let kernel = kernel(stream, &GPU, variant, terms, &values)?;
        if row.items() <= kernel.max_group_size {
            return Ok(Choice {
                kernel,
                tile: row.tile(),
                group_size: row.items(),
                local_bytes: row.local_bytes(),
            });
        }
    }
    unreachable!("the last row needs one work-item")
}

fn is_same(a: Array, b: Array) -> bool {
    Rc::ptr_eq(a.buffer, b.buffer) && a.layout.walk() == b.layout.walk()
}

/// A single row or column of results is a reduction over batch x m x n x k.
fn by_reduction(
    stream: &Stream,
    out: Array,
    addend: Array,
    [a, b]: [Array; 2],
    scale: Scale,
) -> Result<()> {
    if scale.beta != 0.0 && !is_same(out, addend) {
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
    [a, b]: [Array; 2],
    scale: Scale,
) -> Result<()> {
    let (&[_, m, n], k) = (out.layout.sizes(), a.layout.sizes()[2]) else {
        unreachable!("a batch of matrices")
    };
    let apart = |factor: Array| !Rc::ptr_eq(factor.buffer, out.buffer);
    let small = out.layout.count().saturating_mul(k) <= MAX_DEFERRED_WORK;
    let can_wait = scale.beta == 1.0 && small && is_same(out, addend) && apart(a) && apart(b);

    // The kernels store along rows, so a column-major result is computed as its transpose.
    let flip = n == 1 || (m > 1 && out.layout.strides()[1] < out.layout.strides()[2]);
    let turned = |array: Array| {
        if flip { array.layout.clone().transpose(1, 2) } else { array.layout.clone() }
    };
    let factors = if flip { [b, a] } else { [a, b] };
    let layouts = [turned(out), turned(factors[0]).at_offset(0), turned(factors[1]).at_offset(0)];

    // The choice must not depend on whether fusion is on, or the results would.
    let along_rows = m * n > 1 && layouts[2].strides()[2] == 1 && k <= MAX_DEFERRED_VECTOR_DEPTH;
    if (m == 1 || n == 1) && !(can_wait && along_rows) {
        return by_reduction(stream, out, addend, [a, b], scale);
    }
    let term = Term {
        factors: factors.map(|factor| Rc::clone(factor.buffer)),
        offsets: factors.map(|factor| factor.layout.offset()),
        alpha: scale.alpha,
    };
    if can_wait && stream.fuses() {
        return stream.defer_term(out.buffer, layouts, term);
    }
    let sum = Sum { out: Rc::clone(out.buffer), layouts, terms: vec![term] };
    let addend_layout = turned(addend);
    let addend = (scale.beta != 0.0).then_some((addend.with(&addend_layout), scale.beta));
    launch(stream, &sum, addend, |kernel, range, args| stream.launch(kernel, range, args))
}

fn launch(
    stream: &Stream,
    sum: &Sum<Buffer>,
    addend: Option<(Array, f64)>,
    submit: impl FnOnce(&Kernel, Range, &[Arg]) -> Result<()>,
) -> Result<()> {
    let [out, a, b] = &sum.layouts;
    let (&[batches, m, n], k) = (out.sizes(), a.sizes()[2]) else {
        unreachable!("a batch of matrices")
    };
    let (sizes, room) =
        (Sizes { batches, m, n, k }, if sum.terms.len() == 1 { 1 } else { MAX_TERMS });
    let Choice { kernel, tile: [tile_m, tile_n], group_size, local_bytes } =
        match &stream.tuning.cpu_gemm {
            Some(row) => choose_cpu(stream, row, sizes, room)?,
            None => choose_gpu(stream, sizes, room)?,
        };
    let (tiles_m, tiles_n) = (m.div_ceil(tile_m), n.div_ceil(tile_n));
    let (addend, beta) = addend.unwrap_or((Array::new(&sum.terms[0].factors[0], out), 0.0));

    let mut words = Words::default();
    words.sizes([m, n, k, tile_m, tile_n, tiles_m, tiles_n]);
    words.sizes([out.offset(), addend.layout.offset(), sum.terms.len()]).floats([beta]);
    for layout in [out, addend.layout, a, b] {
        words.sizes(layout.strides().iter().copied());
    }
    // The first term fills the unused places.
    let terms = || sum.terms.iter().chain(std::iter::repeat(&sum.terms[0])).take(room);
    terms().for_each(|term| _ = words.sizes(term.offsets).floats([term.alpha]));

    let mut args: SmallVec<[Arg; 6]> =
        smallvec![words.arg(), Arg::Out(&sum.out), Arg::In(addend.buffer)];
    args.extend(terms().flat_map(|term| &term.factors).map(|factor| Arg::In(factor)));
    args.push(Arg::Local(local_bytes));
    submit(&kernel, Range { groups: batches * tiles_m * tiles_n, group_size }, &args)
}

impl Stream {
    fn defer_term(&self, out: &Rc<Buffer>, layouts: [Layout; 3], term: Term<Buffer>) -> Result<()> {
        self.run_sums(|backlog| backlog.take_blocking_term(out, &layouts, &term))?;
        term.factors.iter().chain([out]).try_for_each(|buffer| buffer.expect_intact())?;
        out.set_mirror(None);
        let mut full = self.backlog.borrow_mut().add(out, layouts, term, MAX_TERMS);
        self.run_sums(|_| full.take())
    }

    /// Launches the sums that `take` gives, after the open group, which may write their factors.
    #[inline]
    pub(super) fn run_sums(
        &self,
        mut take: impl FnMut(&mut Backlog<Buffer>) -> Option<Sum<Buffer>>,
    ) -> Result<()> {
        loop {
            let Some(sum) = take(&mut self.backlog.borrow_mut()) else { return Ok(()) };
            self.run_sum(&sum).inspect_err(|_| sum.out.set_lost(true))?;
        }
    }

    fn run_sum(&self, sum: &Sum<Buffer>) -> Result<()> {
        self.flush_group()?;
        let addend = (Array::new(&sum.out, &sum.layouts[0]), 1.0);
        // It depends on no other sum, so it goes straight to the queue.
        launch(self, sum, Some(addend), |kernel, range, args| {
            self.queue.launch(kernel, range, args)
        })
    }
}
