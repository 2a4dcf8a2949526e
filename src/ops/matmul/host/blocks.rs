//! One thread's walk through a product, in blocks that stay in the caches.

use std::cell::Cell;

use smallvec::SmallVec;

use super::matrix::{Matrix, Steps, cells};
use super::plan::{BLOCK_BYTES, LONG_RUN, Method, Plan, SMALL_BYTES, STARVED_ROWS};
use super::product::Product;
use super::tiles::{Dots, Panels, Tiles, tile_shape};
use super::transfer::transfer;
use super::vector::{Float, registers};
use super::{even_size, ranges};
use crate::error::Result;
use crate::host::with_scratch;

/// Rows that whole tiles of every height fill, and whole vectors.
const ROW_UNIT: usize = 48;
/// Long rows of `b` are packed from end to end, this many at a time.
const PACKED_ROWS: usize = 32;
/// How far down a packed panel is prefetched.
const STEPS_AHEAD: usize = 8;

type DepthTable = SmallVec<[[usize; 2]; 256]>;

/// The sizes and the buffers of a product's blocks.
struct Blocks<'a, T> {
    plan: &'a Plan,
    height: usize,
    width: usize,
    /// The columns in a panel.
    panel: usize,
    a: &'a [Cell<T>],
    b: &'a [Cell<T>],
    out: &'a [Cell<T>],
}

impl Plan {
    pub(super) fn run_dots<T: Float>(&self, product: &Product<T>) -> Result<()> {
        let [_, n, k] = product.sizes();
        let run = |buffer: &mut [T]| {
            for depth in ranges(k, self.depth) {
                let mut part = product.depth(depth);
                if self.packs_b {
                    let packed = Matrix::strided(cells(buffer), part.b.sizes(), [1, self.depth]);
                    transfer(packed, part.b, T::ZERO);
                    part.b = packed;
                }
                T::dispatch(Dots(&part));
            }
        };
        if self.packs_b {
            return with_scratch(n * self.depth, run);
        }
        run(&mut []);
        Ok(())
    }

    pub(super) fn run_tiles<T: Float>(&self, product: &Product<T>) -> Result<()> {
        let ([lanes, sums], [m, n, _]) = (registers::<T>(), product.sizes());
        let run = if self.packs_b { n } else { product.b.columns.run() };
        let [tile_rows, vectors] = tile_shape(sums, m, run.div_ceil(lanes));
        let panel = vectors * lanes;
        let most = match self.method {
            // The tiles below the first find `b` in the first-level cache.
            Method::Streamed if m > tile_rows => 2 * panel,
            _ => BLOCK_BYTES / size_of::<T>() / self.depth,
        };
        let width = even_size(run, if self.is_staged { most.min(LONG_RUN) } else { most }, panel);
        let height = m.min(match (self.packs_a, self.is_staged) {
            (true, _) => ROW_UNIT,
            (_, true) => (SMALL_BYTES / size_of::<T>() / width).next_multiple_of(ROW_UNIT),
            _ => m,
        });
        let b_len = self.depth * if self.packs_b { width } else { panel };
        let out_len = if self.is_staged { height * width } else { 0 };
        let a_len = if self.packs_a { height * self.depth } else { 0 };
        with_scratch(b_len + out_len + a_len, |buffer| {
            let (b, rest) = cells(buffer).split_at(b_len);
            let (out, a) = rest.split_at(out_len);
            Blocks { plan: self, height, width, panel, a, b, out }.run(product);
        })
    }
}

impl<T: Float> Blocks<'_, T> {
    fn run(&self, product: &Product<T>) {
        let (&Self { plan, panel, .. }, [m, n, k]) = (self, product.sizes());
        let ([lanes, _], unbroken) = (registers::<T>(), Steps::even(n, 1));
        let out_runs = if plan.is_staged { &unbroken } else { &product.out.columns };
        let b_runs = if plan.packs_b { &unbroken } else { &product.b.columns };
        let ahead = match plan.method {
            Method::Streamed if m <= STARVED_ROWS => 2 * panel,
            Method::Streamed => plan.depth * product.b.rows.stride(),
            _ => panel,
        };
        let (mut table, mut spare_table) = (DepthTable::new(), DepthTable::new());
        for depth in ranges(k, plan.depth) {
            let product = product.depth(depth);
            self.tabulate(&mut table, &product, plan.packs_b);
            for mut columns in out_runs.runs(b_runs, self.width) {
                if plan.packs_b {
                    self.multiply_packed(&product.columns(columns), &table);
                    continue;
                }
                // The last vector is read whole, so it must not be the end of the memory.
                if product.b.slack < lanes && columns.len() % lanes != 0 {
                    let rest = columns.end - columns.len() % panel..columns.end;
                    columns.end = rest.start;
                    self.tabulate(&mut spare_table, &product, true);
                    self.multiply_packed(&product.columns(rest), &spare_table);
                }
                if !columns.is_empty() {
                    let part = product.columns(columns);
                    let start = part.b.transposed().row(0);
                    self.multiply(
                        &part,
                        Panels { start, width: panel, step: panel, ahead },
                        &table,
                    );
                }
            }
        }
    }

    fn tabulate(&self, table: &mut DepthTable, Product { a, b, .. }: &Product<T>, packs_b: bool) {
        let in_a = if self.plan.packs_a { Steps::even(b.rows.len, self.height) } else { a.columns };
        let in_b = if packs_b { Steps::even(b.rows.len, self.panel) } else { b.rows };
        table.clear();
        table.extend((0..b.rows.len).map(|step| [in_a.at(step), in_b.at(step)]));
    }

    fn multiply_packed(&self, product @ Product { b, .. }: &Product<T>, table: &[[usize; 2]]) {
        let ([depth, n], width) = (b.sizes(), self.panel);
        for rows in ranges(depth, if b.columns.run() > width { PACKED_ROWS } else { depth }) {
            for columns in ranges(n, width) {
                let from = b.rows(rows.clone()).columns(columns.clone());
                let cells = &self.b[columns.start * depth + rows.start * width..];
                transfer(Matrix::dense(cells, from.sizes(), width), from, T::ZERO);
            }
        }
        let (start, step) = (self.b.as_ptr().cast(), width * depth);
        self.multiply(product, Panels { start, width, step, ahead: STEPS_AHEAD * width }, table);
    }

    fn multiply(&self, product: &Product<T>, b: Panels<T>, depth: &[[usize; 2]]) {
        for rows in ranges(product.out.rows.len, self.height) {
            let Product { out, mut a, alpha, beta, .. } = product.rows(rows);
            if self.plan.packs_a {
                let packed = Matrix::strided(self.a, a.sizes(), [1, self.height]);
                transfer(packed, a, T::ZERO);
                a = packed;
            }
            if self.plan.is_staged {
                let sums = Matrix::dense(self.out, out.sizes(), self.width);
                T::dispatch(&Tiles { out: sums, a, b, depth, alpha, beta: T::ZERO });
                transfer(out, sums, beta);
            } else {
                T::dispatch(&Tiles { out, a, b, depth, alpha, beta });
            }
        }
    }
}

impl<T: Float> Product<'_, T> {
    /// Computes `count` small products, whose `out`, `a` and `b` lie `steps` after the last one's.
    /// The rows of `out` and `b` are contiguous, and those of `b` may be read in whole vectors.
    pub fn run_many(&self, count: usize, steps: [usize; 3]) {
        let ([lanes, sums], [m, n, k]) = (registers::<T>(), self.sizes());
        let last = self.b.shifted((count - 1) * steps[2]);
        assert!(last.columns.is_contiguous() && last.slack >= n.next_multiple_of(lanes) - n);
        let width = lanes * tile_shape(sums, m, n.div_ceil(lanes))[1];
        let depth: DepthTable = (0..k).map(|i| [self.a.columns.at(i), self.b.rows.at(i)]).collect();
        for i in 0..count {
            let (out, a) = (self.out.shifted(i * steps[0]), self.a.shifted(i * steps[1]));
            let start = self.b.shifted(i * steps[2]).transposed().row(0);
            let b = Panels { start, width, step: width, ahead: steps[2] };
            T::dispatch(&Tiles { out, a, b, depth: &depth, alpha: self.alpha, beta: self.beta });
        }
    }
}
