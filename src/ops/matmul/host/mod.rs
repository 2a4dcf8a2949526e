//! Matrix products on the host, and the loops that its convolutions share with them.

mod matrix;
mod product;
mod tiles;
mod transfer;
mod vector;

use super::Matmul;
use crate::dtype::{Lane, with_float};
use crate::error::Result;
use crate::expr::{Input, arithmetic};
use crate::host::{Cursor, pool, read_all, with_scratch};
use crate::ops::map::apply;
use crate::view::View;
pub use matrix::{Matrix, Table, cells, even_size, ranges};
use product::Plan;
pub use product::Product;
pub use transfer::transfer;
pub use vector::Float;

pub(super) fn run(matmul: &Matmul) -> Result<()> {
    match matmul.out.dtype() {
        dtype if dtype.is_integer() => multiply_integers(matmul),
        dtype => with_float!(dtype, T => multiply::<T>(matmul)),
    }
}

/// The pool's measure of the work in some cycles.
pub fn work(cycles: f32) -> usize {
    (cycles * 3.0) as usize
}

fn matrix<T: Float>(view: &View, batch: usize) -> Matrix<'_, T> {
    let (sizes, strides) = (view.sizes(), view.layout.strides());
    let cells = &view.cells()[view.layout.offset() + batch * strides[0]..];
    Matrix::strided(cells, [sizes[1], sizes[2]], [strides[1], strides[2]])
}

/// The `number`th of `count` nearly equal ranges of `0..len`, which start at multiples of `unit`.
pub fn share(len: usize, unit: usize, number: usize, count: usize) -> std::ops::Range<usize> {
    let bound = |number: usize| (len.div_ceil(unit) * number / count * unit).min(len);
    bound(number)..bound(number + 1)
}

fn multiply<T: Float>(matmul @ &Matmul { out, addend, factors, scale }: &Matmul) -> Result<()> {
    let (alpha, beta) = (T::from_f64(scale.alpha), T::from_f64(scale.beta));
    let (batches, copies_addend) = (out.sizes()[0], scale.beta != 0.0 && !matmul.adds_in_place());
    let product = |batch| {
        let [out, a, b] = [out, factors[0], factors[1]].map(|view| matrix::<T>(view, batch));
        Product { out, a, b, alpha, beta }
    };
    let first = product(0);
    let (plan, [m, n, k]) = (Plan::new(&first), first.sizes());
    let work = work(plan.cycles * batches as f32);

    // A small result of a long depth is summed in pieces, whose number its shape fixes.
    let pieces = (k / m.max(n) / 8).min(k / 512).min((1 << 18) / (m * n)).min(16);
    if batches == 1 && pieces > 1 && work >= 4 * pool::GRAIN {
        if copies_addend {
            transfer(first.out, matrix(addend, 0), T::ZERO);
        }
        return sum_pieces(first.out, beta, pieces, work, |piece, out| {
            Product { out, beta: T::ZERO, ..first.depth(share(k, 16, piece, pieces)) }.run()
        });
    }

    let [down, across] = grid::<T>(&plan, [m, n], pool::threads_for(work).div_ceil(batches));
    let units = if plan.turned { [plan.width::<T>(), 1] } else { [1, plan.width::<T>()] };
    pool::try_run(batches * down * across, work, |task| {
        let batch = task / (down * across);
        let rows = share(m, units[0], task % down, down);
        let columns = share(n, units[1], task / down % across, across);
        let part = product(batch).rows(rows.clone()).columns(columns.clone());
        if copies_addend {
            transfer(part.out, matrix(addend, batch).rows(rows).columns(columns), T::ZERO);
        }
        plan.run(&part)
    })
}

/// How many parts to cut a result's rows and columns into. Each packs its own columns of `b`, so
/// those are cut first, until the parts are much taller than wide.
fn grid<T: Float>(plan: &Plan, [m, n]: [usize; 2], threads: usize) -> [usize; 2] {
    if threads == 1 {
        return [1, 1];
    }
    let [rows, columns] = if plan.turned { [n, m] } else { [m, n] };
    let panels = columns.div_ceil(plan.width::<T>());
    let cost = |&across: &usize| {
        let down = (threads / across).min(rows);
        (rows.div_ceil(down) + 16) * (panels.div_ceil(across) * plan.width::<T>() + 4)
    };
    let across = (1..=threads.min(panels)).min_by_key(cost).unwrap_or(1);
    let down = (threads / across).min(rows);
    if plan.turned { [across, down] } else { [down, across] }
}

/// `out = beta * out` plus the matrices that `piece` writes, in their order.
fn sum_pieces<T: Float>(
    out: Matrix<T>,
    beta: T,
    pieces: usize,
    work: usize,
    piece: impl Fn(usize, Matrix<T>) -> Result<()> + Sync,
) -> Result<()> {
    let [rows, columns] = out.sizes();
    with_scratch(pieces * rows * columns, |buffer| {
        let first = Matrix::dense(cells(buffer), [rows, columns], columns);
        let sums = |number: usize| first.shifted(number * rows * columns);
        pool::try_run(pieces, work, |number| piece(number, sums(number)))?;
        (1..pieces).for_each(|number| transfer(first, sums(number), T::ONE));
        transfer(out, first, beta);
        Ok(())
    })?
}

fn multiply_integers(matmul @ &Matmul { out, addend, factors, scale }: &Matmul) -> Result<()> {
    if scale.beta == 0.0 {
        out.fill(0.0)?;
    } else if scale.beta != 1.0 || !matmul.adds_in_place() {
        apply(&arithmetic::MUL, out, &[Input::Tensor(addend), Input::Number(scale.beta)])?;
    }
    let alpha: i64 = out.dtype().rounded(scale.alpha);
    let (columns, depth) = (out.sizes()[2], factors[0].sizes()[2]);
    for batch in 0..out.sizes()[0] {
        let [out, a, b] = [out, factors[0], factors[1]]
            .map(|view| view.map_layout(|layout| layout.select(0, batch)));
        let (mut sums, a, b) =
            (read_all::<i64>(out.host())?, read_all::<i64>(a.host())?, read_all::<i64>(b.host())?);
        for (row, weights) in sums.chunks_mut(columns).zip(a.chunks(depth)) {
            for (&weight, values) in weights.iter().zip(b.chunks(columns)) {
                let weight = weight.times(alpha);
                row.iter_mut().zip(values).for_each(|(sum, &x)| *sum = sum.plus(weight.times(x)));
            }
        }
        Cursor::new(out.host()).write(&mut sums);
    }
    Ok(())
}
