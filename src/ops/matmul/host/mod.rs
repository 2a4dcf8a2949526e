//! Matrix products on the host, and the loops that its convolutions share with them.
//!
//! A `Product` of three matrices gets a `Plan`, which walks it in `blocks`. `transfer` packs those,
//! and `tiles` multiplies them in `vector` registers. This file shares products among threads.

mod blocks;
mod cuts;
mod matrix;
mod plan;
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
pub use cuts::{even_size, ranges, share};
pub use matrix::{Matrix, Table, cells};
pub use plan::Plan;
pub use product::Product;
pub use transfer::{transfer, transfer_cycles};
pub use vector::{Float, Job, MAX_LANES, Vector};

/// The elements of all the pieces of a sum.
const MAX_PARTIAL_SUMS: usize = 1 << 18;
/// The columns in one task's part of a large result.
const PART_COLUMNS: usize = 256;

pub(super) fn run(matmul: &Matmul) -> Result<()> {
    match matmul.out.dtype() {
        dtype if dtype.is_integer() => multiply_integers(matmul),
        dtype => with_float!(dtype, T => multiply::<T>(matmul)),
    }
}

fn matrix<T: Float>(view: &View, batch: usize) -> Matrix<'_, T> {
    let (sizes, strides) = (view.sizes(), view.layout.strides());
    let cells = &view.cells()[view.layout.offset() + batch * strides[0]..];
    Matrix::strided(cells, [sizes[1], sizes[2]], [strides[1], strides[2]])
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
    // The pool counts in about a third of a cycle.
    let work = (3.0 * plan.cycles * batches as f32) as usize;

    // A small result of a long depth is summed in pieces, whose number its shape fixes.
    let pieces = || (k / m.max(n) / 8).min(k / 512).min(MAX_PARTIAL_SUMS / (m * n)).min(16);
    let is_small = work < 2 * pool::GRAIN;
    if batches == 1 && (is_small || pieces() > 1) {
        if copies_addend {
            transfer(first.out, matrix(addend, 0), T::ZERO);
        }
        return if is_small { plan.run(&first) } else { sum_pieces(&first, pieces(), work) };
    }

    let [lanes, sums] = vector::registers::<T>();
    let (panel, threads) = (lanes * sums / 6, pool::threads_for(work).div_ceil(batches));
    let ([down, across], units) = if plan.turned {
        let [down, across] = grid([n, m], panel, threads);
        ([across, down], [panel, 1])
    } else {
        (grid([m, n], panel, threads), [1, panel])
    };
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
/// it is best much taller than wide.
fn grid([rows, columns]: [usize; 2], panel: usize, threads: usize) -> [usize; 2] {
    if threads == 1 {
        return [1, 1];
    }
    let panels = columns.div_ceil(panel);
    let down = |across: usize| (threads / across).min(rows);
    let cost = |&across: &usize| {
        (rows.div_ceil(down(across)) + 16) * (panels.div_ceil(across) * panel + 4)
    };
    let across = (1..=threads.min(panels)).min_by_key(cost).unwrap_or(1);
    // Smaller parts of a large result let the faster threads take more.
    let finer = if rows >= 128 { (columns / across / PART_COLUMNS).max(1) } else { 1 };
    [down(across), across * finer]
}

fn sum_pieces<T: Float>(product: &Product<T>, pieces: usize, work: usize) -> Result<()> {
    let [m, n, k] = product.sizes();
    with_scratch(pieces * m * n, |buffer| {
        let first = Matrix::dense(cells(buffer), [m, n], n);
        let sums = |piece: usize| first.shifted(piece * m * n);
        pool::try_run(pieces, work, |piece| {
            let terms = product.depth(share(k, MAX_LANES, piece, pieces));
            Product { out: sums(piece), beta: T::ZERO, ..terms }.run()
        })?;
        (1..pieces).for_each(|piece| transfer(first, sums(piece), T::ONE));
        transfer(product.out, first, product.beta);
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
