//! Matrix products on a device: launched now, deferred, split along their depth, or run as a
//! reduction.

mod backlog;
mod kept;
mod launch;
mod panels;
mod search;
mod tiles;

use std::cell::RefCell;
use std::rc::Rc;

use super::settings::Fusion;
use super::{Array, Stream, Tuning, reduce};
use crate::backend::{Backend, Scale};
use crate::cl::{Buffer, DeviceInfo};
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::{Input, Reduction, arithmetic};
use crate::layout::Layout;
use backlog::{Backlog, Sum, Term};
use launch::{Launch, MAX_TERMS, Sizes};
use tiles::Tiles;
pub use tiles::{CpuGemm, GpuGemm};

/// Multiply-adds from which a product is worth a launch of its own.
const MAX_DEFERRED_WORK: usize = 1 << 25;
/// The depth up to which a vector is summed faster as one of many terms than as a reduction.
const MAX_DEFERRED_VECTOR_DEPTH: usize = 256;

#[derive(Default)]
pub struct State {
    backlog: RefCell<Backlog<Buffer>>,
    held: RefCell<Option<kept::Product>>,
    winners: search::Winners,
    pub(super) panels: panels::Panels,
}

impl State {
    /// `tiles` names the ones to use for all products.
    pub fn new(tuning: &Tuning, info: &DeviceInfo, tiles: Option<&str>) -> Result<Self> {
        Ok(Self { winners: search::Winners::new(tuning, info, tiles)?, ..Self::default() })
    }
}

fn is_same(a: Array, b: Array) -> bool {
    Rc::ptr_eq(a.buffer, b.buffer) && a.layout.walk() == b.layout.walk()
}

/// A reduction adds to its own output, so the addend goes there first.
fn load_addend(stream: &Stream, out: Array, addend: Array, scale: Scale) -> Result<()> {
    if scale.beta == 0.0 || is_same(out, addend) {
        return Ok(());
    }
    stream.map(&arithmetic::COPY, out, &[Input::Tensor(addend)])
}

/// The product as a reduction over batch x m x n x k, which suits a single row or column.
fn by_reduction(stream: &Stream, out: Array, [a, b]: [Array; 2], scale: Scale) -> Result<()> {
    let results = out.layout.clone().unsqueeze(3);
    let sizes = results.sizes_with(3, a.layout.sizes()[2]);
    let rows = a.layout.clone().unsqueeze(2).expand(&sizes)?;
    let columns = b.layout.clone().transpose(1, 2).unsqueeze(1).expand(&sizes)?;
    // The first operand decides the loop order, so it is the matrix.
    let (a, b) = (a.with(&rows), b.with(&columns));
    let operands = if sizes[2] == 1 { [a, b] } else { [b, a] };
    reduce::reduce(stream, Reduction::Dot, out.with(&results), operands, scale)
}

/// A product in which `out` has dense rows, if it has dense rows or columns at all.
fn oriented(out: Array, [a, b]: [Array; 2], alpha: f64) -> (Sum<Buffer>, bool) {
    let (sizes, strides) = (out.layout.sizes(), out.layout.strides());
    let flip = sizes[2] == 1 || (sizes[1] > 1 && strides[1] < strides[2]);
    let [a, b] = if flip { [b, a] } else { [a, b] };
    let layouts = [turned(out, flip), turned(a, flip).at_offset(0), turned(b, flip).at_offset(0)];
    let factors = [a, b].map(|factor| Rc::clone(factor.buffer));
    let term = Term { factors, offsets: [a.layout.offset(), b.layout.offset()], alpha };
    (Sum { out: Rc::clone(out.buffer), layouts, terms: vec![term] }, flip)
}

fn turned(array: Array, flip: bool) -> Layout {
    if flip { array.layout.clone().transpose(1, 2) } else { array.layout.clone() }
}

/// No choice here depends on whether fusion is on, or the results would.
pub fn matmul(
    stream: &Stream,
    out: Array,
    addend: Array,
    factors: [Array; 2],
    scale: Scale,
) -> Result<()> {
    let (mut sum, flip) = oriented(out, factors, scale.alpha);
    let sizes = Sizes::of(&sum);
    let apart = factors.iter().all(|factor| !Rc::ptr_eq(factor.buffer, out.buffer));
    let can_wait =
        scale.beta == 1.0 && sizes.work() <= MAX_DEFERRED_WORK && apart && is_same(out, addend);

    let along_rows = sizes.n > 1 && sum.layouts[2].strides()[2] == 1;
    if sizes.m == 1 && !(can_wait && along_rows && sizes.k <= MAX_DEFERRED_VECTOR_DEPTH) {
        load_addend(stream, out, addend, scale)?;
        return by_reduction(stream, out, factors, scale);
    }
    search::ensure_searched(stream, &sum)?;
    let launch = Launch::new(stream, &sum, 1)?;
    let splits = launch.splits();
    if splits > 1 {
        load_addend(stream, out, addend, scale)?;
        return in_pieces(stream, sum, splits, scale.beta);
    }
    if can_wait && stream.fusion() != Fusion::Off {
        let term = sum.terms.pop().expect("a product has one term");
        return stream.defer_term(&sum.out, sum.layouts, term);
    }
    let layout = turned(addend, flip);
    let addend = (scale.beta != 0.0).then_some((addend.with(&layout), scale.beta));
    if let Tiles::Cpu(row) = launch.tiles
        && let Some(product) = kept::Product::new(stream, &sum, addend, row)?
    {
        return stream.hold(product);
    }
    launch.run(addend, |kernel, range, args| stream.launch(kernel, range, args))
}

/// A small result of a deep product would leave most of the device idle, so pieces of the depth
/// are multiplied side by side, and then added.
fn in_pieces(stream: &Stream, mut sum: Sum<Buffer>, splits: usize, beta: f64) -> Result<()> {
    let Sizes { batches, m, n, .. } = Sizes::of(&sum);
    let pieces = Layout::contiguous(&[batches, splits, m, n], 0)?;
    let buffer = stream.allocate(DType::Float, pieces.count())?;
    let out = std::mem::replace(&mut sum.out, Rc::clone(&buffer));
    let layout = std::mem::replace(&mut sum.layouts[0], Layout::contiguous(&[batches, m, n], 0)?)
        .unsqueeze(1);
    Launch::new(stream, &sum, splits)?
        .run(None, |kernel, range, args| stream.launch(kernel, range, args))?;
    let pieces = [Array::new(&buffer, &pieces); 2];
    reduce::reduce(
        stream,
        Reduction::Sum,
        Array::new(&out, &layout),
        pieces,
        Scale { alpha: 1.0, beta },
    )
}

impl Stream {
    fn defer_term(&self, out: &Rc<Buffer>, layouts: [Layout; 3], term: Term<Buffer>) -> Result<()> {
        self.flush_held()?;
        self.run_sums(|backlog| backlog.take_blocking_term(out, &layouts, &term))?;
        term.factors.iter().chain([out]).try_for_each(|buffer| buffer.expect_intact())?;
        out.set_mirror(None);
        let mut full = self.products.backlog.borrow_mut().add(out, layouts, term, MAX_TERMS);
        self.run_sums(|_| full.take())
    }

    /// Launches the deferred products that must come before a read or write of `buffer`.
    #[inline]
    pub(super) fn await_products(&self, buffer: &Buffer, writes: bool) -> Result<()> {
        if self.products.held.borrow().as_ref().is_some_and(|held| held.blocks(buffer, writes)) {
            self.flush_held()?;
        }
        self.run_sums(|backlog| backlog.take_blocking(buffer, writes))
    }

    pub(super) fn flush_sums(&self) -> Result<()> {
        self.run_sums(Backlog::take_any)
    }

    #[inline]
    fn run_sums(
        &self,
        mut take: impl FnMut(&mut Backlog<Buffer>) -> Option<Sum<Buffer>>,
    ) -> Result<()> {
        loop {
            let Some(sum) = take(&mut self.products.backlog.borrow_mut()) else { return Ok(()) };
            self.run_sum(&sum).inspect_err(|_| sum.out.set_lost(true))?;
        }
    }

    fn run_sum(&self, sum: &Sum<Buffer>) -> Result<()> {
        // The open group may write the factors. Other sums do not, so this goes straight to the queue.
        self.flush_group()?;
        let mut operands = sum.terms.iter().flat_map(|term| &term.factors).chain([&sum.out]);
        if operands.any(|buffer| buffer.is_lost()) {
            // That failure has been raised already, and only spreads.
            sum.out.set_lost(true);
            return Ok(());
        }
        let addend = (Array::new(&sum.out, &sum.layouts[0]), 1.0);
        Launch::new(self, sum, 1)?
            .run(Some(addend), |kernel, range, args| self.queue.launch(kernel, range, args))
    }
}
