//! Chooses how to compute a product, from rough counts of each method's cycles.

use super::even_size;
use super::product::Product;
use super::tiles::{dots_shape, tile_shape};
use super::transfer::{self, runs};
use super::vector::{Float, registers};
use crate::error::Result;

/// The bytes in a block of `b`, which stays in the second-level cache.
pub(super) const BLOCK_BYTES: usize = 256 << 10;
/// The bytes that stay in the first-level cache.
pub(super) const SMALL_BYTES: usize = 32 << 10;
/// Steps this many bytes apart are not prefetched by the processor, and may evict each other.
const FAR_BYTES: usize = 1024;
/// The depth of a block.
const MIN_DEPTH: usize = 256;
pub(super) const MAX_DEPTH: usize = 1024;
const STREAMED_DEPTH: usize = 32;
/// Up to this many rows wait only for `b`, of which the processor follows only a few rows at once.
pub(super) const STARVED_ROWS: usize = 2;
const STARVED_DEPTH: usize = 8;
/// Columns of the result that are worth writing directly, though they end in a partial tile.
pub(super) const LONG_RUN: usize = 256;

#[derive(Clone, Copy)]
pub(super) enum Method {
    /// Tiles, from blocks of `b` that are copied into panels.
    Packed,
    /// Tiles, from `b` where it lies.
    InPlace,
    /// The same for a large `b` that meets few rows, and is read a few long rows at a time.
    Streamed,
    /// Dot products, for a result that is too narrow to fill vectors.
    Dots,
}

/// All that decides the order of a product's sums. Parts of a result that follow one plan get the
/// same bits, however they are cut.
#[derive(Clone, Copy)]
pub struct Plan {
    pub(super) method: Method,
    /// Whether the transpose is computed, so that vectors run down the result's columns.
    pub(super) turned: bool,
    /// Of a block.
    pub(super) depth: usize,
    /// Whether blocks of the factors go through a buffer, and those of the result.
    pub(super) packs_a: bool,
    pub(super) packs_b: bool,
    pub(super) is_staged: bool,
    pub cycles: f32,
}

impl Plan {
    /// The cheapest. It depends on the layouts and the kind of vectors alone.
    pub fn new<T: Float>(product: &Product<T>) -> Self {
        let mut best: Option<Self> = None;
        for (product, turned) in [(product, false), (&product.transposed(), true)] {
            let mut offer = |plan: Self| {
                if best.is_none_or(|best| plan.cycles < best.cycles) {
                    best = Some(Self { turned, ..plan });
                }
            };
            let [m, n, _] = product.sizes();
            let has_runs = product.b.columns.run() > 1;
            if has_runs {
                offer(Self::tiles(product, false));
            }
            if (n > 1 || m == 1) && !(has_runs && m == 1) {
                offer(Self::tiles(product, true));
            }
            if product.a.columns.run() > 1 && n <= m.min(32) {
                offer(Self::dots(product));
            }
        }
        best.expect("every product can be packed")
    }

    fn tiles<T: Float>(product @ Product { out, a, b, .. }: &Product<T>, packs_b: bool) -> Self {
        let ([lanes, sums], [m, n, k]) = (registers::<T>(), product.sizes());
        let is_far = |stride: usize| stride >= FAR_BYTES / size_of::<T>();
        let is_small = k.saturating_mul(n) <= SMALL_BYTES / size_of::<T>();
        let (method, slowness) = match () {
            _ if packs_b => (Method::Packed, 1.0),
            _ if is_small => (Method::InPlace, 1.0),
            _ if is_far(b.rows.stride()) => (Method::Streamed, 1.2),
            _ => (Method::InPlace, 1.1),
        };
        let depth = match method {
            Method::Streamed if m <= STARVED_ROWS => even_size(k, STARVED_DEPTH, 1),
            Method::Streamed => even_size(k, STREAMED_DEPTH, 1),
            _ if k <= MIN_DEPTH => k,
            _ => even_size(k, (BLOCK_BYTES / size_of::<T>() / n).clamp(MIN_DEPTH, MAX_DEPTH), 1),
        };
        let run = if packs_b { n } else { b.columns.run() };
        let is_staged = out.columns.run() < run.min(LONG_RUN);
        let packs_a = is_far(a.columns.stride()) && a.rows.run() >= 16 && k > 64 && n > 16;

        let vectors_in_run = run.div_ceil(lanes);
        let [rows, vectors] = tile_shape(sums, m, vectors_in_run);
        let [rows, vectors, m, n, k] = [rows.min(m), vectors, m, n, k].map(|count| count as f32);
        let (blocks, run_count) = ((k / depth as f32).max(1.0), n / run as f32);
        // Vectors in place straddle cache lines. Eight sums hide the latency of two units.
        let loads = rows + vectors * if packs_b { 1.0 } else { 2.0 };
        let step = (rows * vectors).max(loads).max(8.0) / 2.0 * slowness;
        let tiles = m * run_count * vectors_in_run as f32 / (rows * vectors);
        let mut cycles = tiles * (k * step + blocks * (20.0 + 2.0 * rows * vectors));
        cycles += blocks * run_count * 200.0;
        // Nothing is computed while a large factor is fetched to be packed, or in far steps.
        let fetch =
            |count: f32| if count * size_of::<T>() as f32 > 1e6 { 8.0 / lanes as f32 } else { 0.0 };
        if is_far(a.columns.stride()) {
            cycles += m * k * fetch(m * k);
        }
        if packs_a {
            cycles += m * k * transfer::cost([lanes, 1], runs(a), lanes);
        }
        if packs_b {
            cycles += k * n * (transfer::cost([1, run], runs(b), lanes) + fetch(k * n)) + 200.0;
        }
        if is_staged {
            cycles += blocks * m * n * transfer::cost(runs(out), [1, run], lanes) + 100.0;
        }
        Self { method, turned: false, depth, packs_a, packs_b, is_staged, cycles }
    }

    fn dots<T: Float>(product @ Product { a, b, .. }: &Product<T>) -> Self {
        let ([lanes, sums], [m, n, k]) = (registers::<T>(), product.sizes());
        let depth = even_size(k, 4 * MAX_DEPTH, lanes);
        let packs_b = b.rows.run() == 1;
        let run = a.columns.run().min(if packs_b { k } else { b.rows.run() });

        let [rows, columns] = dots_shape(sums, n);
        let [rows, columns, m, n, k] = [rows.min(m), columns, m, n, k].map(|count| count as f32);
        let step = (rows * columns / 2.0).max(rows + columns).max(4.0) * 1.1;
        let tile = k / run as f32 * (run.div_ceil(lanes) as f32 * step + 6.0) + 20.0;
        let mut cycles = m * n * (tile / (rows * columns) + 8.0);
        if packs_b {
            cycles += k * n * transfer::cost([depth, 1], runs(b), lanes) + 200.0;
        }
        Self {
            method: Method::Dots,
            turned: false,
            depth,
            packs_a: false,
            packs_b,
            is_staged: false,
            cycles,
        }
    }

    /// Computes the product that this was made for, a part of it, or another of its layout.
    pub fn run<T: Float>(&self, product: &Product<T>) -> Result<()> {
        let product = if self.turned { &product.transposed() } else { product };
        match self.method {
            Method::Dots => self.run_dots(product),
            _ => self.run_tiles(product),
        }
    }
}
