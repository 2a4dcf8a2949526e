//! The host's vector loops for a reduction, made from its row.

use super::Combine;
use super::reductions::{Accumulator, Context};
use crate::dtype::Element;
use crate::simd::{Run, WIDTH, vectorised};

/// A row of the table, for one type of accumulator.
pub trait Term<T> {
    const COMBINE: Combine;

    fn term(a: T, b: T, at: Context) -> T;
}

/// For totals of type `T`, and operands of types `A` and `B`.
#[derive(Clone, Copy)]
pub struct Folds<T, A, B> {
    /// Joins that many terms to one total.
    pub along: fn(T, Run<A>, Run<B>, usize, Context) -> T,
    /// Joins one term to each total. They all have the same position.
    pub across: fn(&mut [T], Run<A>, Run<B>, Context),
}

impl<T: Accumulator, A: Element, B: Element> Folds<T, A, B> {
    /// For types that cannot meet.
    pub const NONE: Self =
        Self { along: |_, _, _, _, _| unreachable!(), across: |_, _, _, _| unreachable!() };

    pub const fn of<R: Term<T>>() -> Self {
        Self {
            along: |total, a, b, len, at| vectorised!(along::<T, A, B, R>(total, a, b, len, at)),
            across: |totals, a, b, at| vectorised!(across::<T, A, B, R>(totals, a, b, at)),
        }
    }
}

/// Each lane has a total of its own. A product goes in order, since in another it could overflow
/// where Torch7's does not.
#[inline(always)]
fn along<T: Accumulator, A: Element, B: Element, R: Term<T>>(
    mut total: T,
    a: Run<A>,
    b: Run<B>,
    len: usize,
    at: Context,
) -> T {
    let chunks = if R::COMBINE == Combine::Product { 0 } else { len / WIDTH };
    if chunks > 0 {
        let (mut lanes, mut positions) = ([T::start(R::COMBINE); WIDTH], [at.position; WIDTH]);
        for (lane, position) in positions.iter_mut().enumerate() {
            *position += lane as f64;
        }
        let (a, b) = (a.chunks(chunks), b.chunks(chunks));
        for i in 0..chunks {
            let (a, b) = (a(i), b(i));
            for lane in 0..WIDTH {
                let at = Context { position: positions[lane], ..at };
                lanes[lane] =
                    lanes[lane].join(R::COMBINE, R::term(a[lane].cast(), b[lane].cast(), at));
                positions[lane] += WIDTH as f64;
            }
        }
        // Seen through, the tree below would have the loop above work on pairs, not whole vectors.
        let mut lanes = std::hint::black_box(lanes);
        for half in [8, 4, 2, 1] {
            for lane in 0..half {
                lanes[lane] = lanes[lane].join(R::COMBINE, lanes[lane + half]);
            }
        }
        total = total.join(R::COMBINE, lanes[0]);
    }
    for i in chunks * WIDTH..len {
        let at = Context { position: at.position + i as f64, ..at };
        total = total.join(R::COMBINE, R::term(a.get(i).cast(), b.get(i).cast(), at));
    }
    total
}

#[inline(always)]
fn across<T: Accumulator, A: Element, B: Element, R: Term<T>>(
    totals: &mut [T],
    a: Run<A>,
    b: Run<B>,
    at: Context,
) {
    let (chunks, rest) = totals.as_chunks_mut::<WIDTH>();
    let (count, start) = (chunks.len(), chunks.len() * WIDTH);
    let readers = (a.chunks(count), b.chunks(count));
    for (i, totals) in chunks.iter_mut().enumerate() {
        let (a, b, mut lanes) = (readers.0(i), readers.1(i), *totals);
        for lane in 0..WIDTH {
            lanes[lane] = lanes[lane].join(R::COMBINE, R::term(a[lane].cast(), b[lane].cast(), at));
        }
        *totals = lanes;
    }
    for (i, total) in (start..).zip(rest) {
        *total = total.join(R::COMBINE, R::term(a.get(i).cast(), b.get(i).cast(), at));
    }
}
