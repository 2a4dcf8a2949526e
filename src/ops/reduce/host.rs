//! Reductions on the host. Floats accumulate in double precision, and integers in 64 bits. A long
//! sum is cut into pieces by its shape alone, so the number of threads changes nothing.

use std::ops::Range;

use super::{Reduce, Total};
use crate::dtype::{DType, Element};
use crate::error::Result;
use crate::expr::Combine;
use crate::expr::fold::Folds;
use crate::expr::reductions::{Accumulator, Context};
use crate::host::{Array, BLOCK, Cursor, Disjoint, Feed, pool, read_all, vector, with_scratch};
use crate::layout::{Dims, Layout};
use crate::simd::{Run, WIDTH};
use crate::view::View;

/// The terms in a piece.
const PIECE: usize = 1 << 15;

/// The totals that advance together. They stay in the first-level cache.
const BAND: usize = 2048;

/// One operand or two, read in step.
struct Operands<'a, A, B> {
    first: Feed<'a, A>,
    second: Option<Feed<'a, B>>,
    /// Stands in for a missing second.
    nothing: Run<'a, B>,
}

impl<A: Element, B: Element> Operands<'_, A, B> {
    fn seek(&mut self, index: usize) {
        self.first.seek(index);
        self.second.iter_mut().for_each(|second| second.seek(index));
    }

    /// Passes the next `count` elements as runs, each with its range among them.
    #[inline]
    fn read(&mut self, count: usize, mut visit: impl FnMut(Run<A>, Run<B>, Range<usize>)) {
        let mut done = 0;
        while done < count {
            let len = self.second.as_ref().map_or(usize::MAX, Feed::limit);
            let len = len.min(self.first.limit()).min(count - done);
            let second = self.second.as_mut().map_or(self.nothing, |second| second.read(len));
            visit(self.first.read(len), second, done..done + len);
            done += len;
        }
    }
}

/// The order of the work, and its pieces.
struct Plan<'a> {
    terms: &'a Total<'a>,
    layouts: [Layout; 2],
    outputs: usize,
    /// The terms of each result, and how many of them make a piece.
    len: usize,
    piece: usize,
    /// Whether a step joins a term to each of many results, rather than many terms to one.
    is_across: bool,
}

impl<'a> Plan<'a> {
    fn new(terms: &'a Total<'a>, surviving: &[usize]) -> Self {
        let layout = &terms.inputs[0].layout;
        let (sizes, strides) = (layout.sizes(), layout.strides());
        let is_ordered = terms.reduction.combine == Combine::Product;
        let mut reduced: Dims =
            (0..layout.rank()).filter(|dim| sizes[*dim] > 1 && !surviving.contains(dim)).collect();
        if !is_ordered {
            reduced.sort_by_key(|&dim| std::cmp::Reverse(strides[dim].wrapping_sub(1)));
        }
        let outputs: usize = surviving.iter().map(|&dim| sizes[dim]).product();
        let len = layout.count() / outputs;
        let is_dense = |dims: &[usize]| dims.last().is_some_and(|&dim| strides[dim] == 1);
        let is_across = outputs >= 3 * WIDTH / 2 && (len < WIDTH || is_dense(surviving));
        let order = if is_across { [&reduced, surviving] } else { [surviving, &reduced] };
        let layouts = terms.inputs.map(|input| match outputs * len {
            1 => input.layout.clone(),
            _ => input.layout.permute(order.into_iter().flatten().copied()),
        });
        let piece = match is_across {
            _ if is_ordered => len,
            true => (PIECE / outputs).max(128),
            false => PIECE,
        };
        Self { terms, layouts, outputs, len, piece, is_across }
    }

    fn steps(&self, piece: usize) -> Range<usize> {
        piece * self.piece..self.len.min((piece + 1) * self.piece)
    }

    fn context(&self, position: usize) -> Context {
        Context { power: self.terms.power, position: position as f64 }
    }

    fn with_operands<A: Element, B: Element>(
        &self,
        body: impl FnOnce(&mut Operands<A, B>),
    ) -> Result<()> {
        let array = |i: usize| -> Array { self.terms.inputs[i].host().with(&self.layouts[i]) };
        let mut zeros = [B::default(); WIDTH];
        with_scratch(BLOCK, |room| {
            with_scratch(BLOCK, |second_room| {
                body(&mut Operands {
                    first: Feed::new(array(0), room),
                    second: self
                        .terms
                        .reduction
                        .is_binary
                        .then(|| Feed::new(array(1), second_room)),
                    nothing: Run::repeating(B::default(), &mut zeros),
                })
            })
        })?
    }

    /// One result for each element of the surviving dimensions, in row-major order.
    fn results<T: Accumulator, A: Element, B: Element>(
        &self,
        folds: Folds<T, A, B>,
    ) -> Result<Vec<T>> {
        let (&Self { outputs, len, .. }, combine) = (self, self.terms.reduction.combine);
        let (pieces, work) = (len.div_ceil(self.piece), outputs * (len + 2) * 2);
        // A row of results for each piece.
        let mut totals = vector(T::start(combine), pieces * outputs)?;
        let shared = Disjoint::new(&mut totals);
        if self.is_across {
            let bands = outputs.div_ceil(BAND);
            pool::try_ranges(pieces * bands, work, |tasks| {
                self.with_operands(|operands| {
                    for (piece, start) in tasks.map(|task| (task / bands, task % bands * BAND)) {
                        let (first, width) = (piece * outputs + start, BAND.min(outputs - start));
                        // SAFETY: each band of each piece is one task's.
                        let totals = unsafe { shared.part(first..first + width) };
                        for step in self.steps(piece) {
                            operands.seek(step * outputs + start);
                            operands.read(width, |a, b, range| {
                                (folds.across)(&mut totals[range], a, b, self.context(step));
                            });
                        }
                    }
                })
            })?;
        } else {
            pool::try_ranges(outputs * pieces, work, |tasks| {
                self.with_operands(|operands| {
                    let (mut output, mut piece) = (tasks.start / pieces, tasks.start % pieces);
                    operands.seek(output * len + piece * self.piece);
                    for _ in tasks {
                        let (at, steps) = (piece * outputs + output, self.steps(piece));
                        // SAFETY: each piece of each result is one task's.
                        let total = unsafe { &mut shared.part(at..at + 1)[0] };
                        operands.read(steps.len(), |a, b, range| {
                            let at = self.context(steps.start + range.start);
                            *total = (folds.along)(*total, a, b, range.len(), at);
                        });
                        (output, piece) =
                            if piece + 1 < pieces { (output, piece + 1) } else { (output + 1, 0) };
                    }
                })
            })?;
        }
        let (results, later) = totals.split_at_mut(outputs);
        for piece in later.chunks(outputs) {
            results.iter_mut().zip(piece).for_each(|(sum, &part)| *sum = sum.join(combine, part));
        }
        totals.truncate(outputs);
        Ok(totals)
    }
}

/// Evaluates the body with the loops that suit the operands' types.
macro_rules! with_folds {
    ($terms:expr, $folds:ident => $body:expr) => {{
        let Total { reduction, inputs, .. } = $terms;
        match inputs.map(|input| input.dtype().lane()) {
            [DType::Long, _] => {
                let $folds = reduction.integer.expect("the reduction is defined for the type");
                $body
            }
            [DType::Float, DType::Double | DType::Long] if reduction.is_binary => {
                let $folds = reduction.mixed;
                $body
            }
            [DType::Float, _] => {
                let $folds = reduction.floats;
                $body
            }
            _ => {
                let $folds = reduction.doubles;
                $body
            }
        }
    }};
}

/// The results without a plan, when each is of one piece that lies in a row of contiguous operands.
#[inline]
fn of_rows<'a, T: Accumulator, A: Element, B: Element>(
    &Total { reduction, inputs: [a, b], power }: &Total<'a>,
    folds: Folds<T, A, B>,
    len: usize,
) -> Option<impl Iterator<Item = T> + use<'a, T, A, B>> {
    let is_plain = |x: &View, dtype| x.dtype() == dtype && x.layout.is_contiguous();
    (a.count() <= PIECE && is_plain(a, A::DTYPE) && is_plain(b, B::DTYPE)).then(|| {
        let (start, at) = (T::start(reduction.combine), Context { power, position: 0.0 });
        let rows = a.elements().chunks(len).zip(b.elements().chunks(len));
        rows.map(move |(a, b)| (folds.along)(start, Run::new(a), Run::new(b), len, at))
    })
}

fn deliver<T: Accumulator>(
    &Reduce { out, scale, divisor, root, .. }: &Reduce,
    mut totals: Vec<T>,
) -> Result<()> {
    let [alpha, beta] = [scale.alpha, scale.beta].map(T::from_f64);
    let mut change = |change: &dyn Fn(T) -> T| totals.iter_mut().for_each(|x| *x = change(*x));
    if divisor != 1.0 {
        change(&|total| T::from_f64(total.to_f64() / divisor));
    }
    if root {
        change(&|total| T::from_f64(total.to_f64().sqrt()));
    }
    if scale.alpha != 1.0 {
        change(&|total| total.times(alpha));
    }
    if scale.beta != 0.0 {
        for (total, old) in totals.iter_mut().zip(read_all::<T>(out.host())?) {
            *total = total.plus(old.times(beta));
        }
    }
    Cursor::new(out.host()).write(&mut totals);
    Ok(())
}

pub fn reduce(reduce @ &Reduce { out, .. }: &Reduce) -> Result<()> {
    let surviving: Dims = (0..out.rank()).filter(|&dim| out.sizes()[dim] > 1).collect();
    let (terms, sizes) = (reduce.terms(), reduce.inputs[0].sizes());
    let len = terms.inputs[0].count() / out.count();
    let is_of_rows = surviving.last().is_none_or(|&last| sizes[..=last] == out.sizes()[..=last]);
    with_folds!(terms, folds => match of_rows(&terms, folds, len).filter(|_| is_of_rows) {
        Some(totals) => deliver(reduce, totals.collect()),
        None => deliver(reduce, Plan::new(&terms, &surviving).results(folds)?),
    })
}

pub fn total(total: &Total) -> Result<f64> {
    with_folds!(total, folds => {
        Ok(match of_rows(total, folds, total.inputs[0].count()).and_then(|mut rows| rows.next()) {
            Some(only) => only.to_f64(),
            None => Plan::new(total, &[]).results(folds)?[0].to_f64(),
        })
    })
}
