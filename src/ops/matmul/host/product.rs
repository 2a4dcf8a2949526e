//! One thread's product: the choice of a method, and the blocks that keep it in the caches.

use std::cell::Cell;
use std::ops::Range;

use super::matrix::{Matrix, Steps, cells, even_size, ranges};
use super::tiles::{Dots, Tiles, dots_shape, tile_shape};
use super::transfer::{self, runs, transfer};
use super::vector::{Float, registers};
use crate::error::Result;
use crate::host::with_scratch;

/// `out = alpha * a * b + beta * out`. A `beta` of zero leaves `out` unread. With a `beta` of one,
/// `out` may repeat cells.
#[derive(Clone, Copy)]
pub struct Product<'a, T> {
    pub out: Matrix<'a, T>,
    pub a: Matrix<'a, T>,
    pub b: Matrix<'a, T>,
    pub alpha: T,
    pub beta: T,
}

#[derive(Clone, Copy, PartialEq, Debug)]
enum Method {
    /// Tiles, from blocks of `b` that are copied into panels.
    Packed,
    /// Tiles, from `b` where it lies, for a `b` that is small or meets few rows.
    InPlace,
    /// Dot products, for a result that is too narrow to fill vectors.
    Dots,
}

/// All that decides the order of a product's sums. Parts of a result that follow one plan get the
/// same bits, however they are cut.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    method: Method,
    /// Whether the transpose is computed, so that vectors run down the result's columns.
    pub turned: bool,
    /// Of a block.
    depth: usize,
    /// Whether the sums go through a buffer, because the result's columns are not contiguous.
    staged: bool,
    /// Whether `b` is read a few long rows at a time.
    streamed: bool,
    /// An estimate.
    pub cycles: f32,
}

/// The bytes in a block of `b`, which stays in the second-level cache.
const BLOCK_BYTES: usize = 256 << 10;
/// The bytes of `b` that the first-level cache holds, and of the buffer of sums.
const SMALL_BYTES: usize = 32 << 10;
const MAX_DEPTH: usize = 1024;

impl Plan {
    fn tiles<T: Float>(product: &Product<T>, method: Method, turned: bool) -> Self {
        let Product { out, b, .. } = product;
        let ([lanes, sums], [m, n, k]) = (registers::<T>(), product.sizes());
        let in_place = method == Method::InPlace;
        let run = if in_place { b.columns.run() } else { n };
        let [rows, vectors] = tile_shape(sums, m, run.div_ceil(lanes));
        let is_small = k * n * size_of::<T>() <= SMALL_BYTES;
        let streamed = in_place && !is_small && b.rows.stride() * size_of::<T>() >= 1024;
        let most = match streamed {
            true => 16,
            false => (BLOCK_BYTES / size_of::<T>() / n).clamp(256, MAX_DEPTH),
        };
        let depth = even_size(k, most, 1);
        let staged = out.columns.run() < run.min(256);

        let (rows, vectors) = (rows.min(m) as f32, vectors as f32);
        let (m, n, k, blocks) = (m as f32, n as f32, k as f32, k.div_ceil(depth) as f32);
        // Vectors in place straddle cache lines, and come from further away.
        let loads = rows + vectors * if in_place { 2.0 } else { 1.0 };
        let step = (rows * vectors).max(loads).max(8.0) / 2.0
            * if streamed {
                1.2
            } else if in_place && !is_small {
                1.1
            } else {
                1.0
            };
        let tiles = m / rows * n / run as f32 * run.div_ceil(lanes) as f32 / vectors;
        let mut cycles = tiles * (k * step + blocks * (20.0 + 2.0 * rows * vectors));
        cycles += blocks * n / run as f32 * 100.0;
        if !in_place {
            cycles += k * n * transfer::cost([1, run], runs(b), lanes) + 200.0;
        }
        if staged {
            cycles += blocks * m * n * transfer::cost(runs(out), [1, run], lanes) + 100.0;
        }
        if product.packs_a() {
            cycles += m * k * transfer::cost([48, 1], runs(&product.a), lanes);
        }
        Self { method, turned, depth, staged, streamed, cycles }
    }

    fn dots<T: Float>(product: &Product<T>, turned: bool) -> Self {
        let Product { a, b, .. } = product;
        let ([lanes, sums], [m, n, k]) = (registers::<T>(), product.sizes());
        let depth = even_size(k, (SMALL_BYTES / size_of::<T>() / n).max(2 * MAX_DEPTH), lanes);
        let run = if product.packs_columns() {
            a.columns.run()
        } else {
            a.columns.run().min(b.rows.run())
        };
        let [rows, columns] = dots_shape(sums, n);
        let (rows, columns) = (rows.min(m) as f32, columns as f32);
        let (m, n, k, blocks) = (m as f32, n as f32, k as f32, k.div_ceil(depth) as f32);
        let step = (rows * columns / 2.0).max(rows + columns).max(4.0) * 1.1;
        let steps = k / run as f32 * (run.div_ceil(lanes) as f32 * step + 6.0);
        let mut cycles = m * n * ((steps + 20.0) / (rows * columns) + 8.0 * blocks);
        if product.packs_columns() {
            cycles += k * n * transfer::cost([depth, 1], runs(b), lanes) + 200.0;
        }
        Self { method: Method::Dots, turned, depth, staged: false, streamed: false, cycles }
    }

    /// The cheapest. It depends on the layouts and the vectors alone.
    pub fn new<T: Float>(product: &Product<T>) -> Self {
        let mut best: Option<Self> = None;
        let mut offer = |plan: Self| {
            if best.is_none_or(|best| plan.cycles < best.cycles) {
                best = Some(plan);
            }
        };
        for (product, turned) in [(product, false), (&product.transposed(), true)] {
            let [m, n, _] = product.sizes();
            if product.b.columns.run() > 1 {
                offer(Self::tiles(product, Method::InPlace, turned));
            }
            if n > 1 || m == 1 {
                offer(Self::tiles(product, Method::Packed, turned));
            }
            if product.a.columns.run() > 1 && n <= m {
                offer(Self::dots(product, turned));
            }
        }
        best.expect("every product can be packed")
    }

    /// The columns that are best taken together, after any transposition.
    pub fn width<T: Float>(&self) -> usize {
        let [lanes, sums] = registers::<T>();
        lanes * sums / 6
    }

    pub fn run<T: Float>(&self, product: &Product<T>) -> Result<()> {
        let product = if self.turned { &product.transposed() } else { product };
        assert!(product.a.sizes()[1] == product.b.sizes()[0], "the factors do not fit");
        assert!(product.out.sizes() == [product.a.sizes()[0], product.b.sizes()[1]]);
        match self.method {
            Method::Dots => self.run_dots(product),
            _ => self.run_tiles(product),
        }
    }

    fn run_dots<T: Float>(&self, product: &Product<T>) -> Result<()> {
        let [_, n, k] = product.sizes();
        let width = n.min(16);
        let run = |buffer: Option<&[Cell<T>]>| {
            for depth in ranges(k, self.depth) {
                for columns in ranges(n, width) {
                    let Product { out, a, mut b, alpha, beta } =
                        product.depth(depth.clone()).columns(columns);
                    if let Some(buffer) = buffer {
                        let packed =
                            Matrix::dense(buffer, b.transposed().sizes(), self.depth).transposed();
                        transfer(packed, b, T::ZERO);
                        b = packed;
                    }
                    T::dispatch(&Dots { out, a, b, alpha, beta });
                }
            }
        };
        match product.packs_columns() {
            true => with_scratch(width * self.depth, |buffer| run(Some(cells(buffer)))),
            false => Ok(run(None)),
        }
    }

    fn run_tiles<T: Float>(&self, product: &Product<T>) -> Result<()> {
        let ([lanes, sums], [m, n, k]) = (registers::<T>(), product.sizes());
        let in_place = self.method == Method::InPlace;
        let run = if in_place { product.b.columns.run() } else { n };
        let [tile_rows, vectors] = tile_shape(sums, m, run.div_ceil(lanes));
        let panel = vectors * lanes;
        let most = match self.streamed {
            // The tiles below the first find `b` in the first-level cache.
            true if m > tile_rows => 2 * panel,
            true if !self.staged => run,
            _ if self.staged => (BLOCK_BYTES / size_of::<T>() / self.depth).min(256),
            _ => BLOCK_BYTES / size_of::<T>() / self.depth,
        };
        let width = even_size(run, most, panel);
        let packs_a = product.packs_a();
        let height = match (self.staged, packs_a) {
            (_, true) => m.min(48),
            (true, _) => m.min((SMALL_BYTES / size_of::<T>() / width).next_multiple_of(48)),
            _ => m,
        };
        let lens = [
            self.depth * if in_place { panel } else { width },
            if packs_a { height * self.depth } else { 0 },
            if self.staged { height * width } else { 0 },
        ];
        let mut table = [const { std::mem::MaybeUninit::uninit() }; 2 * MAX_DEPTH];
        let (table, spare_table) = table.split_at_mut(MAX_DEPTH);
        with_scratch(lens.iter().sum(), |buffer| {
            let (b_buffer, buffer) = cells(buffer).split_at(lens[0]);
            let (a_buffer, out_buffer) = buffer.split_at(lens[1]);
            let block = |part: Product<T>, b: *const T, panel_step, ahead, depth: &[[usize; 2]]| {
                for rows in ranges(m, height) {
                    let Product { out, mut a, alpha, beta, .. } = part.rows(rows);
                    if packs_a {
                        let packed =
                            Matrix::dense(a_buffer, a.transposed().sizes(), height).transposed();
                        transfer(packed, a, T::ZERO);
                        a = packed;
                    }
                    let tiles = Tiles { out, a, b, vectors, panel_step, depth, ahead, alpha, beta };
                    if self.staged {
                        let sums = Matrix::dense(out_buffer, out.sizes(), width);
                        T::dispatch(&Tiles { out: sums, beta: T::ZERO, ..tiles });
                        transfer(out, sums, beta);
                    } else {
                        assert!(out.columns.is_contiguous());
                        T::dispatch(&tiles);
                    }
                }
            };
            let packed_block = |part: Product<T>, depth: &[[usize; 2]]| {
                pack(b_buffer, part.b, panel);
                block(part, b_buffer.as_ptr().cast(), panel * depth.len(), 8 * panel, depth);
            };
            let ahead = if self.streamed { self.depth * product.b.rows.stride() } else { panel };
            let whole = Steps::even(n, 1);
            let out_runs = if self.staged { &whole } else { &product.out.columns };
            let blocks =
                || out_runs.runs(if in_place { &product.b.columns } else { &whole }, width);
            for depth in ranges(k, self.depth) {
                let (len, product) = (depth.len(), product.depth(depth));
                let in_a = |step| if packs_a { step * height } else { product.a.columns.at(step) };
                if !in_place {
                    let table = tabulate(table, len, |step| [in_a(step), step * panel]);
                    blocks().for_each(|columns| packed_block(product.columns(columns), table));
                    continue;
                }
                let table = tabulate(table, len, |step| [in_a(step), product.b.rows.at(step)]);
                for mut columns in blocks() {
                    // The last vector is read whole, so it cannot be the end of the memory.
                    if product.b.slack < lanes && columns.len() % lanes != 0 {
                        let rest = columns.end - columns.len() % panel..columns.end;
                        columns.end = rest.start;
                        let table = tabulate(spare_table, len, |step| [in_a(step), step * panel]);
                        packed_block(product.columns(rest), table);
                    }
                    if !columns.is_empty() {
                        let part = product.columns(columns);
                        let b = part.b.address(0, 0).wrapping_sub(part.b.rows.at(0));
                        block(part, b, panel, ahead, table);
                    }
                }
            }
        })
    }
}

fn tabulate<E>(
    room: &mut [std::mem::MaybeUninit<E>],
    len: usize,
    entry: impl Fn(usize) -> E,
) -> &[E] {
    room[..len].iter_mut().enumerate().for_each(|(i, slot)| _ = slot.write(entry(i)));
    // SAFETY: these have just been written.
    unsafe { std::slice::from_raw_parts(room.as_ptr().cast(), len) }
}

/// Copies `b` into panels of `width` columns.
fn pack<T: Float>(buffer: &[Cell<T>], b: Matrix<T>, width: usize) {
    let [depth, columns] = b.sizes();
    // Long rows are read from end to end, a few at a time.
    let height = if b.columns.run() > width { 32 } else { depth };
    for rows in ranges(depth, height) {
        for columns in ranges(columns, width) {
            let panel =
                Matrix::dense(&buffer[columns.start * depth..], [depth, columns.len()], width);
            transfer(panel.rows(rows.clone()), b.rows(rows.clone()).columns(columns), T::ZERO);
        }
    }
}

impl<T: Float> Product<'_, T> {
    /// The rows, the columns and the depth.
    pub fn sizes(&self) -> [usize; 3] {
        [self.out.rows.len, self.out.columns.len, self.a.columns.len]
    }

    pub fn run(&self) -> Result<()> {
        Plan::new(self).run(self)
    }

    fn transposed(&self) -> Self {
        Self { out: self.out.transposed(), a: self.b.transposed(), b: self.a.transposed(), ..*self }
    }

    #[inline]
    pub fn rows(&self, range: Range<usize>) -> Self {
        Self { out: self.out.rows(range.clone()), a: self.a.rows(range), ..*self }
    }

    #[inline]
    pub fn columns(&self, range: Range<usize>) -> Self {
        Self { out: self.out.columns(range.clone()), b: self.b.columns(range), ..*self }
    }

    /// Some terms of the sums, which are added to those before them.
    #[inline]
    pub fn depth(&self, range: Range<usize>) -> Self {
        let beta = if range.start == 0 { self.beta } else { T::ONE };
        Self { a: self.a.columns(range.clone()), b: self.b.rows(range), beta, ..*self }
    }

    /// Whether a row of `a` is so scattered that its lines would evict each other.
    fn packs_a(&self) -> bool {
        let stride = self.a.columns.stride() * size_of::<T>();
        self.a.rows.run() >= 16
            && self.a.columns.len > 64
            && stride >= 1024
            && self.b.columns.len > 16
    }

    /// Whether dot products need a copy of `b`.
    fn packs_columns(&self) -> bool {
        self.b.rows.run() == 1
    }
}
