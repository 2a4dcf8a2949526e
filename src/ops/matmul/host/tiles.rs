//! The two innermost loops of every product and convolution, which keep their sums in registers.

use std::ops::Range;

use super::matrix::Matrix;
use super::product::Product;
use super::ranges;
use super::vector::{Float, Job, Vector, prefetch};

/// The most rows in a tile, and the most vectors across it.
const MAX_ROWS: usize = 8;
const MAX_VECTORS: usize = 4;
/// Steps of the depth in one turn of the loop, and those that a packed `a` is prefetched by.
const UNROLLED: usize = 4;
const A_AHEAD: usize = 8;

/// The rows and the vectors of the largest tile for a result of those many.
pub(super) fn tile_shape(sums: usize, rows: usize, vectors: usize) -> [usize; 2] {
    let most = if rows * MAX_VECTORS <= sums { MAX_VECTORS } else { sums / 6 };
    let vectors = vectors.min(most);
    [tile_height(sums, vectors), vectors]
}

fn tile_height(sums: usize, vectors: usize) -> usize {
    (sums / vectors).min(MAX_ROWS)
}

/// Calls a method with the two numbers as constants, each pair in a function of its own.
macro_rules! with_shape {
    ($shape:expr, $job:ident.$method:ident $arguments:tt, [$($rows:literal)+] x $columns:tt) => {{
        let [rows, columns] = $shape;
        match rows {
            $($rows => with_shape!(@ columns, $job.$method $arguments, $rows x $columns),)+
            _ => unreachable!("too many rows in a tile"),
        }
    }};
    (@ $count:ident, $job:ident.$method:ident $arguments:tt, $rows:literal x [$($columns:literal)+]) => {
        match $count {
            $($columns if const { $rows * $columns <= V::SUMS } => {
                V::compiled(#[inline(always)] || $job.$method::<V, $rows, $columns> $arguments)
            })+
            _ => unreachable!("too many sums in a tile"),
        }
    };
}

/// Columns of a second factor, in panels whose last vector may be read whole.
#[derive(Clone, Copy)]
pub(super) struct Panels<T> {
    pub start: *const T,
    /// The columns in a panel, and the cells from one panel to the next.
    pub width: usize,
    pub step: usize,
    /// From a cell to one that is needed soon.
    pub ahead: usize,
}

/// `out = alpha * a * b + beta * out`, from elements of `a` times vectors of `b`.
pub(super) struct Tiles<'a, T> {
    pub out: Matrix<'a, T>,
    pub a: Matrix<'a, T>,
    pub b: Panels<T>,
    /// The cell in a row of `a`, and in a panel, for each step of the depth.
    pub depth: &'a [[usize; 2]],
    pub alpha: T,
    pub beta: T,
}

impl<T: Float> Job<T> for &Tiles<'_, T> {
    type Output = ();

    unsafe fn run<V: Vector<Element = T>>(self) {
        let [rows, columns] = self.out.sizes();
        assert!(self.out.columns.is_contiguous());
        let (width, across) = (self.b.width, self.b.width / V::LANES);
        let height = tile_height(V::SUMS, across);
        let (whole, rest) = (columns / width, (columns % width).div_ceil(V::LANES));
        let a_step = self.even_step();
        let mut row = 0;
        while row < rows {
            // Two tiles of middling height are faster than a tall and a short one.
            let left = rows - row;
            let height = if left > height { height.min(left.div_ceil(2)) } else { left };
            for (panels, vectors) in [(0..whole, across), (whole..whole + 1, rest)] {
                if vectors > 0 && !panels.is_empty() {
                    let a_step = a_step.filter(|_| vectors == across);
                    // SAFETY: the processor has `V`, and the fields are as they say.
                    unsafe {
                        with_shape!([height, vectors], self.strip(row, panels, a_step), [1 2 3 4 5 6 7 8] x [1 2 3 4]);
                    }
                }
            }
            row += height;
        }
    }
}

#[inline(never)]
fn prefetch_run<T>(start: *const T, len: usize) {
    (0..len).step_by(64 / size_of::<T>()).for_each(|at| prefetch(start.wrapping_add(at)));
}

/// Adds the products of one step of the depth. `b` comes with the place to prefetch.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
unsafe fn add_step<V: Vector, const R: usize, const N: usize>(
    sums: &mut [[V; N]; R],
    (a, in_a): (&[*mut V::Element; R], usize),
    [b, ahead]: [*const V::Element; 2],
    in_b: usize,
) {
    // SAFETY: the caller's.
    unsafe {
        let mut vectors = [V::zero(); N];
        for n in 0..N {
            vectors[n] = V::load(b.add(in_b + n * V::LANES));
            if (n * size_of::<V>()).is_multiple_of(64) {
                prefetch(ahead.wrapping_add(in_b + n * V::LANES));
            }
        }
        for r in 0..R {
            let factor = V::splat(*a[r].add(in_a));
            for n in 0..N {
                sums[r][n] = factor.mul_add(vectors[n], sums[r][n]);
            }
        }
    }
}

/// The same for a multiple of `UNROLLED` steps down a packed panel. Without the table it has a
/// seventh fewer instructions, which counts where two threads share a core.
#[inline(always)]
unsafe fn add_even_steps<V: Vector, const R: usize, const N: usize, const FETCHES_A: bool>(
    sums: &mut [[V; N]; R],
    (a, a_step): (&[*mut V::Element; R], usize),
    b: [*const V::Element; 2],
    steps: usize,
) {
    for first in 0..steps / UNROLLED {
        for i in 0..UNROLLED {
            let step = first * UNROLLED + i;
            if FETCHES_A {
                prefetch(a[R - 1].wrapping_add((step + A_AHEAD) * a_step));
            }
            // SAFETY: the caller's.
            unsafe { add_step(sums, (a, step * a_step), b, step * N * V::LANES) };
        }
    }
}

impl<T: Float> Tiles<'_, T> {
    /// The cells between the steps of `a`, if they are even, `a` is dense one way, `b` is packed, and
    /// the look repays.
    fn even_step(&self) -> Option<usize> {
        if self.depth.len() < 4 * UNROLLED || self.out.rows.len < 2 * MAX_ROWS {
            return None;
        }
        let first = self.depth[0][0];
        let a_step = self.depth[1][0].checked_sub(first)?;
        let is_even =
            |(i, &cells): (usize, &[usize; 2])| cells == [first + i * a_step, i * self.b.width];
        let is_dense = a_step == 1 || self.a.rows.is_contiguous();
        (is_dense && self.depth.iter().enumerate().all(is_even)).then_some(a_step)
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    unsafe fn strip<V: Vector<Element = T>, const R: usize, const N: usize>(
        &self,
        row: usize,
        panels: Range<usize>,
        a_step: Option<usize>,
    ) {
        let a: [_; R] = std::array::from_fn(|r| self.a.row(row + r));
        let out: [_; R] = std::array::from_fn(|r| self.out.address(row + r, 0));
        let ahead = |r: usize| self.a.address(row + R + r, 0);
        let fetches_a =
            panels.len() > 1 && self.depth.len() >= 128 && self.a.columns.is_contiguous();
        for panel in panels.clone() {
            // Each tile asks for some of the next strip's rows.
            for r in (if fetches_a { panel } else { R }..R).step_by(panels.len()) {
                prefetch_run(ahead(r), self.depth.len());
            }
            let column = panel * self.b.width;
            // SAFETY: the caller's.
            unsafe {
                let b = self.b.start.add(panel * self.b.step);
                for r in 0..R {
                    for n in (0..N * V::LANES).step_by(64 / size_of::<T>()) {
                        prefetch(out[r].add(column + n));
                    }
                }
                let mut sums = [[V::zero(); N]; R];
                let ahead = b.wrapping_add(self.b.ahead);
                let mut rest = self.depth;
                if const { R * N == V::SUMS && R == 6 }
                    && let Some(a_step) = a_step
                {
                    rest = self.depth.as_chunks::<UNROLLED>().1;
                    let (b, first) = ([b, ahead], self.depth[0][0]);
                    let (a, steps) = (a.map(|row| row.add(first)), self.depth.len() - rest.len());
                    match a_step {
                        1 => add_even_steps::<V, R, N, false>(&mut sums, (&a, 1), b, steps),
                        _ => {
                            // One pointer for all rows, or they would not fit the registers.
                            let a = std::array::from_fn(|r| a[0].add(r));
                            add_even_steps::<V, R, N, true>(&mut sums, (&a, a_step), b, steps);
                        }
                    }
                }
                for &[in_a, in_b] in rest {
                    add_step(&mut sums, (&a, in_a), [b, ahead], in_b);
                }
                let (alpha, beta) = (V::splat(self.alpha), self.beta);
                let last = self.out.columns.len - column - (N - 1) * V::LANES;
                for r in 0..R {
                    for n in 0..N {
                        let len = if n + 1 < N { V::LANES } else { last };
                        sums[r][n].mul(alpha).blend(out[r].add(column + n * V::LANES), len, beta);
                    }
                }
            }
        }
    }
}

/// Computes a product from vectors along the depth of both factors.
pub(super) struct Dots<'a, T>(pub &'a Product<'a, T>);

/// The rows and the columns of the largest tile of dot products.
pub(super) fn dots_shape(sums: usize, columns: usize) -> [usize; 2] {
    [4, columns.min(if sums >= 16 { 4 } else { 3 })]
}

impl<T: Float> Job<T> for Dots<'_, T> {
    type Output = ();

    unsafe fn run<V: Vector<Element = T>>(self) {
        let [rows, columns, _] = self.0.sizes();
        let [height, width] = dots_shape(V::SUMS, columns);
        for rows in ranges(rows, height) {
            for columns in ranges(columns, width) {
                // SAFETY: the processor has `V`, and the sizes of the matrices fit.
                unsafe {
                    with_shape!([rows.len(), columns.len()], self.tile(rows.start, columns.start), [1 2 3 4] x [1 2 3 4]);
                }
            }
        }
    }
}

impl<T: Float> Dots<'_, T> {
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    unsafe fn tile<V: Vector<Element = T>, const R: usize, const C: usize>(
        &self,
        row: usize,
        column: usize,
    ) {
        let (a_depth, b_depth) = (self.0.a.columns, self.0.b.rows);
        let a: [_; R] = std::array::from_fn(|r| self.0.a.row(row + r));
        let b: [_; C] = std::array::from_fn(|c| self.0.b.transposed().row(column + c));
        // SAFETY: the caller's, and each run lies side by side in both factors.
        unsafe {
            let mut sums = [[V::zero(); C]; R];
            for run in a_depth.runs(&b_depth, a_depth.len) {
                let (mut in_a, mut in_b) = (a_depth.at(run.start), b_depth.at(run.start));
                for _ in 0..run.len() / V::LANES {
                    add_products(&mut sums, (&a, in_a), (&b, in_b), V::LANES);
                    (in_a, in_b) = (in_a + V::LANES, in_b + V::LANES);
                }
                if run.len() % V::LANES > 0 {
                    add_products(&mut sums, (&a, in_a), (&b, in_b), run.len() % V::LANES);
                }
            }
            let mut totals = [[T::ZERO; C]; R];
            for r in 0..R {
                for c in 0..C {
                    totals[r][c] = sums[r][c].sum() * self.0.alpha;
                }
            }
            for r in 0..R {
                for c in 0..C {
                    let (out, total) = (self.0.out.address(row + r, column + c), totals[r][c]);
                    *out = if self.0.beta == T::ZERO { total } else { total + self.0.beta * *out };
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn add_products<V: Vector, const R: usize, const C: usize>(
    sums: &mut [[V; C]; R],
    (a, in_a): (&[*mut V::Element; R], usize),
    (b, in_b): (&[*mut V::Element; C], usize),
    len: usize,
) {
    // SAFETY: the caller's.
    unsafe {
        let mut columns = [V::zero(); C];
        for c in 0..C {
            columns[c] = V::load_first(b[c].add(in_b), len);
        }
        for r in 0..R {
            let row = V::load_first(a[r].add(in_a), len);
            for c in 0..C {
                sums[r][c] = row.mul_add(columns[c], sums[r][c]);
            }
        }
    }
}
