//! Reductions on the host. Floats accumulate in double precision, and integers in 64 bits.

use super::{Reduce, Total};
use crate::error::Result;
use crate::expr::Combine;
use crate::expr::reductions::{Accumulator, Context, TermsFn};
use crate::host::{BLOCK, Cursor, blocks, read_all, vector};
use crate::layout::Dims;

/// Yields the terms of a reduction, a block at a time.
struct Terms<'a, T> {
    function: TermsFn<T>,
    power: f64,
    first: Cursor<'a>,
    second: Option<Cursor<'a>>,
    blocks: [Vec<T>; 2],
}

impl<T: Accumulator> Terms<'_, T> {
    /// The block starts at `position` among the reduced elements, and moves on by `step`.
    fn next(&mut self, len: usize, position: usize, step: usize) -> &[T] {
        let [terms, others] = self.blocks.each_mut().map(|block| &mut block[..len]);
        self.first.read(terms);
        if let Some(second) = &mut self.second {
            second.read(others);
        }
        (self.function)(
            terms,
            others,
            Context { power: self.power, position: position as f64, step: step as f64 },
        );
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

/// One result for each element of the dimensions `surviving`, in row-major order.
fn results<T: Accumulator>(
    &Total { reduction, inputs, power }: &Total,
    surviving: &[usize],
) -> Result<Vec<T>> {
    let (layout, combine) = (&inputs[0].layout, reduction.combine);
    let reduced: Dims = (0..layout.rank()).filter(|dim| !surviving.contains(dim)).collect();
    let outputs: usize = surviving.iter().map(|&dim| layout.sizes()[dim]).product();
    let len = layout.count() / outputs;

    // Follow memory: when the last dimension survives, sweep all results for each reduced step.
    let sweep = outputs >= 8 && surviving.last().is_some_and(|&dim| layout.strides()[dim] == 1);
    let order =
        if sweep { [&reduced[..], surviving].concat() } else { [surviving, &reduced[..]].concat() };
    let layouts = inputs.map(|input| input.layout.permute(order.iter().copied()));
    let cursor = |i: usize| Cursor::new(inputs[i].host().with(&layouts[i]));
    let mut terms = Terms {
        function: T::terms(reduction).expect("the reduction is defined for the type"),
        power,
        first: cursor(0),
        second: reduction.is_binary.then(|| cursor(1)),
        blocks: [0, 1].map(|_| vec![T::default(); BLOCK.min(layout.count())]),
    };

    let mut totals = vector(T::start(combine), outputs)?;
    if sweep {
        for step in 0..len {
            for chunk in totals.chunks_mut(BLOCK) {
                let block = terms.next(chunk.len(), step, 0);
                chunk.iter_mut().zip(block).for_each(|(sum, &term)| *sum = sum.join(combine, term));
            }
        }
    } else {
        for total in &mut totals {
            for (block, size) in blocks(len, BLOCK).enumerate() {
                let block = terms.next(size, block * BLOCK, 1);
                *total = fold(combine, *total, block);
            }
        }
    }
    Ok(totals)
}

fn reduce_as<T: Accumulator>(
    reduce @ &Reduce { out, scale, divisor, root, .. }: &Reduce,
) -> Result<()> {
    let surviving: Dims = (0..out.rank()).filter(|&dim| out.sizes()[dim] > 1).collect();
    let mut totals = results::<T>(&reduce.terms(), &surviving)?;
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

pub fn reduce(reduce: &Reduce) -> Result<()> {
    match reduce.inputs[0].dtype().is_integer() {
        true => reduce_as::<i64>(reduce),
        false => reduce_as::<f64>(reduce),
    }
}

pub fn total(total: &Total) -> Result<f64> {
    Ok(match total.inputs[0].dtype().is_integer() {
        true => results::<i64>(total, &[])?[0] as f64,
        false => results::<f64>(total, &[])?[0],
    })
}
