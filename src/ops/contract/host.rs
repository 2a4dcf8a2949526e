//! Contractions on the host: bounded blocks are gathered and multiplied as matrices.

use std::cell::Cell;
use std::ops::Range;

use super::{A, B, Contract, Nest, OUT};
use crate::dtype::{Lane, with_float};
use crate::error::Result;
use crate::layout::Layout;
use crate::ops::{Scale, matmul};
use crate::view::View;

/// The most rows, columns or depth in a block.
const BLOCK: usize = 768;

/// One operand's cells for some steps of the loops, counted from `start`.
fn tabulate(nest: &Nest, operand: usize, steps: Range<usize>, start: usize) -> Vec<usize> {
    let cell = |mut step: usize| {
        nest.0.iter().fold(start, |cell, axis| {
            let place = step % axis.size;
            step /= axis.size;
            cell.wrapping_add(place.wrapping_mul(axis.strides[operand]))
        })
    };
    steps.map(cell).collect()
}

fn blocks(count: usize) -> impl Iterator<Item = Range<usize>> {
    let size = count.div_ceil(count.div_ceil(BLOCK));
    (0..count).step_by(size).map(move |start| start..count.min(start + size))
}

/// Calls `visit` with each cell of a dense block and the cell that it stands for.
fn pair<T>(
    block: &[Cell<T>],
    whole: &[Cell<T>],
    [rows, columns]: [&[usize]; 2],
    visit: impl Fn(&Cell<T>, &Cell<T>),
) {
    for (line, row) in block.chunks(columns.len()).zip(rows) {
        line.iter().zip(columns).for_each(|(cell, column)| visit(cell, &whole[row + column]));
    }
}

fn matrix(block: &View, rows: usize, columns: usize) -> Result<View> {
    Ok(block.with_layout(Layout::contiguous(&[1, rows, columns], 0)?))
}

/// Copies a matrix into `block`, reading along whichever way its cells lie closer.
fn gather<T: Lane>(block: &View, source: &View, [rows, columns]: [&[usize]; 2]) -> Result<View> {
    let step = |table: &[usize]| table.get(1).map_or(usize::MAX, |cell| cell.abs_diff(table[0]));
    let turned = step(rows) < step(columns);
    let tables = if turned { [columns, rows] } else { [rows, columns] };
    pair(block.cells::<T>(), source.cells(), tables, |to, from| to.set(from.get()));
    let dense = matrix(block, tables[0].len(), tables[1].len())?;
    Ok(if turned { dense.map_layout(|layout| layout.transpose(1, 2)) } else { dense })
}

fn run_as<T: Lane>(&Contract { loops, operands, alpha, accumulate }: &Contract) -> Result<()> {
    let [out, a, b] = operands;
    let offsets = [OUT, A, B].map(|i| operands[i].layout.offset() + loops.offsets[i]);
    let [m, n, k] = [&loops.rows, &loops.columns, &loops.depth].map(Nest::count);
    let block = |rows: usize, columns: usize| {
        View::temporary(&out.place(), &[rows.min(BLOCK), columns.min(BLOCK)])
    };
    let (out_block, a_block, b_block) = (block(m, n)?, block(m, k)?, block(k, n)?);
    for batch in 0..loops.batch.count() {
        let starts =
            [OUT, A, B].map(|i| tabulate(&loops.batch, i, batch..batch + 1, offsets[i])[0]);
        for (rows, columns) in blocks(m).flat_map(|rows| blocks(n).map(move |c| (rows.clone(), c)))
        {
            let sums = matrix(&out_block, rows.len(), columns.len())?;
            let a_rows = tabulate(&loops.rows, A, rows.clone(), 0);
            let b_columns = tabulate(&loops.columns, B, columns.clone(), 0);
            for depth in blocks(k) {
                let [a_depth, b_depth] =
                    [A, B].map(|i| tabulate(&loops.depth, i, depth.clone(), starts[i]));
                let left = gather::<T>(&a_block, a, [&a_rows, &a_depth])?;
                let right = gather::<T>(&b_block, b, [&b_depth, &b_columns])?;
                let scale = Scale { alpha, beta: f64::from(depth.start > 0) };
                matmul::multiply(&sums, &sums, [&left, &right], scale)?;
            }
            let rows = tabulate(&loops.rows, OUT, rows, starts[OUT]);
            let columns = tabulate(&loops.columns, OUT, columns, 0);
            pair(sums.cells::<T>(), out.cells(), [&rows, &columns], |sum, cell| {
                cell.set(if accumulate { cell.get().plus(sum.get()) } else { sum.get() });
            });
        }
    }
    Ok(())
}

pub fn run(contract: &Contract) -> Result<()> {
    with_float!(contract.operands[OUT].dtype(), T => run_as::<T>(contract))
}
