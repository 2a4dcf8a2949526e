//! Reductions on the host. Floats accumulate in double precision, and integers in 64 bits.

use super::cursor::{BLOCK, blocks, vector};
use super::map::as_element;
use super::{Array, Cursor, Lane, read_all};
use crate::backend::Scale;
use crate::error::Result;
use crate::expr::{Combine, Reduction};
use crate::layout::Dims;

trait Accumulator: Lane {
    fn start(combine: Combine) -> Self;
    fn join(self, combine: Combine, other: Self) -> Self;
}

impl Accumulator for f64 {
    fn start(combine: Combine) -> Self {
        combine.identity()
    }

    #[inline]
    fn join(self, combine: Combine, other: Self) -> Self {
        combine.apply(self, other)
    }
}

impl Accumulator for i64 {
    fn start(combine: Combine) -> Self {
        // The infinities saturate to the extreme integers.
        combine.identity() as i64
    }

    #[inline]
    fn join(self, combine: Combine, other: Self) -> Self {
        match combine {
            Combine::Sum => self.plus(other),
            Combine::Product => self.times(other),
            Combine::Min => self.min(other),
            Combine::Max => self.max(other),
        }
    }
}

/// Yields the terms of a reduction, a block at a time.
struct Terms<'a, T> {
    reduction: Reduction,
    cursors: [Cursor<'a>; 2],
    blocks: [Vec<T>; 2],
}

impl<T: Accumulator> Terms<'_, T> {
    /// `position(i)` is the place of the block's element `i` among the reduced ones.
    fn next(&mut self, len: usize, position: impl Fn(usize) -> usize) -> &[T] {
        let [terms, others] = &mut self.blocks;
        let (terms, others) = (&mut terms[..len], &mut others[..len]);
        self.cursors[0].read(terms);
        let truth = |condition: bool| T::from_i64(i64::from(condition));
        macro_rules! each {
            (|$a:ident| $term:expr) => {
                for term in terms.iter_mut() {
                    let $a = *term;
                    *term = $term;
                }
            };
            (|$i:pat_param, $a:ident, $b:ident| $term:expr) => {{
                self.cursors[1].read(others);
                for ($i, (term, &$b)) in terms.iter_mut().zip(&*others).enumerate() {
                    let $a = *term;
                    *term = $term;
                }
            }};
        }
        match self.reduction {
            Reduction::Sum | Reduction::Product | Reduction::Min | Reduction::Max => {}
            Reduction::AbsSum | Reduction::AbsMax => each!(|a| T::from_f64(a.to_f64().abs())),
            Reduction::PowerSum(p) => each!(|a| T::from_f64(a.to_f64().abs().powf(p))),
            Reduction::NonZeros => each!(|a| truth(a != T::default())),
            Reduction::Dot => each!(|_, a, b| a.times(b)),
            Reduction::SquaredDistance => {
                each!(|_, a, b| T::from_f64((a.to_f64() - b.to_f64()).powi(2)));
            }
            Reduction::Differences => each!(|_, a, b| truth(a != b)),
            Reduction::FirstMatch => each!(|i, a, b| match a == b || a.to_f64().is_nan() {
                true => T::from_i64(position(i) as i64),
                false => T::start(Combine::Min),
            }),
        }
        terms
    }
}

/// Joins `terms` to `total`. With four running results, an addition need not wait for the one
/// before. A product goes in order, since in another it could overflow where Torch7's does not.
fn fold<T: Accumulator>(combine: Combine, total: T, terms: &[T]) -> T {
    if matches!(combine, Combine::Product) {
        return terms.iter().fold(total, |total, &term| total.times(term));
    }
    let mut lanes = [T::start(combine); 4];
    for chunk in terms.chunks(lanes.len()) {
        for (lane, &term) in lanes.iter_mut().zip(chunk) {
            *lane = lane.join(combine, term);
        }
    }
    let block = lanes.into_iter().fold(T::start(combine), |sum, lane| sum.join(combine, lane));
    total.join(combine, block)
}

/// One result for each element of the dimensions `kept`, in row-major order.
fn results<T: Accumulator>(
    reduction: Reduction,
    inputs: [Array; 2],
    kept: &[usize],
) -> Result<Vec<T>> {
    let (layout, combine) = (inputs[0].layout, reduction.combine());
    let reduced: Dims = (0..layout.rank()).filter(|dim| !kept.contains(dim)).collect();
    let outputs: usize = kept.iter().map(|&dim| layout.sizes()[dim]).product();
    let len = layout.count() / outputs;

    // Follow memory: when the last dimension is kept, sweep all results for each reduced step.
    let sweep = outputs >= 8 && kept.last().is_some_and(|&dim| layout.strides()[dim] == 1);
    let order = if sweep { [&reduced[..], kept].concat() } else { [kept, &reduced[..]].concat() };
    let layouts = inputs.map(|input| input.layout.permute(order.iter().copied()));
    let mut terms = Terms {
        reduction,
        cursors: [0, 1].map(|i| Cursor::new(inputs[i].with(&layouts[i]))),
        blocks: [0, 1].map(|_| vec![T::default(); BLOCK.min(layout.count())]),
    };

    let mut totals = vector(T::start(combine), outputs)?;
    if sweep {
        for step in 0..len {
            for chunk in totals.chunks_mut(BLOCK) {
                let block = terms.next(chunk.len(), |_| step);
                chunk.iter_mut().zip(block).for_each(|(sum, &term)| *sum = sum.join(combine, term));
            }
        }
    } else {
        for total in &mut totals {
            for (block, size) in blocks(len, BLOCK).enumerate() {
                let block = terms.next(size, |i| block * BLOCK + i);
                *total = fold(combine, *total, block);
            }
        }
    }
    Ok(totals)
}

fn reduce_as<T: Accumulator>(
    kind: Reduction,
    out: Array,
    inputs: [Array; 2],
    scale: Scale,
) -> Result<()> {
    let kept: Dims = (0..out.layout.rank()).filter(|&dim| out.layout.sizes()[dim] > 1).collect();
    let mut totals = results::<T>(kind, inputs, &kept)?;
    let [alpha, beta] = [scale.alpha, scale.beta].map(|x| as_element::<T>(T::DTYPE, x));
    if scale.alpha != 1.0 {
        totals.iter_mut().for_each(|total| *total = total.times(alpha));
    }
    if scale.beta != 0.0 {
        for (total, old) in totals.iter_mut().zip(read_all::<T>(out)?) {
            *total = total.plus(old.times(beta));
        }
    }
    Cursor::new(out).write(&mut totals);
    Ok(())
}

pub fn reduce(reduction: Reduction, out: Array, inputs: [Array; 2], scale: Scale) -> Result<()> {
    match inputs[0].buffer.dtype().is_integer() {
        true => reduce_as::<i64>(reduction, out, inputs, scale),
        false => reduce_as::<f64>(reduction, out, inputs, scale),
    }
}

pub fn total(reduction: Reduction, inputs: [Array; 2]) -> Result<f64> {
    Ok(match inputs[0].buffer.dtype().is_integer() {
        true => results::<i64>(reduction, inputs, &[])?[0] as f64,
        false => results::<f64>(reduction, inputs, &[])?[0],
    })
}
