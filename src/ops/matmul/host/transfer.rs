//! Copies a matrix into another layout. Packing, transposing and folding patches are all this.

use super::matrix::Matrix;
use super::vector::{Float, Job, MAX_LANES, Vector};

#[derive(Clone, Copy)]
enum Method {
    /// Both matrices have runs along their rows.
    Runs,
    /// The source has runs along its rows, and the target down its columns.
    Squares,
    /// The source repeats one element along each row.
    Splats,
    Elements,
}

/// The runs down the columns of a matrix, and along its rows.
pub(super) type Runs = [usize; 2];

pub(super) fn runs<T>(matrix: &Matrix<T>) -> Runs {
    [matrix.rows.run(), matrix.columns.run()]
}

/// The cycles that an element takes, by the best method, and whether both are transposed for it.
fn choose(to: Runs, from: Runs, lanes: usize) -> (f32, Method, bool) {
    let filled = |run: usize| run.min(lanes) as f32;
    let mut best = (1.2, Method::Elements, false);
    for (along, down) in [(1, 0), (0, 1)] {
        let by_runs = 2.0 / filled(to[along].min(from[along]));
        let by_squares = 4.0 * lanes as f32 / (filled(from[along]) * filled(to[down]));
        for (cost, method) in [(by_runs, Method::Runs), (by_squares, Method::Squares)] {
            if cost < best.0 {
                best = (cost, method, along == 0);
            }
        }
    }
    best
}

/// In cycles for each element.
pub(super) fn cost(to: Runs, from: Runs, lanes: usize) -> f32 {
    choose(to, from, lanes).0
}

/// `to = from + beta * to`. A `beta` of zero leaves `to` unread. A cell that `to` repeats is
/// updated each time.
pub fn transfer<T: Float>(to: Matrix<T>, from: Matrix<T>, beta: T) {
    assert_eq!(to.sizes(), from.sizes());
    T::dispatch(Transfer { to, from, beta });
}

struct Transfer<'a, T> {
    to: Matrix<'a, T>,
    from: Matrix<'a, T>,
    beta: T,
}

impl<T: Float> Job<T> for Transfer<'_, T> {
    type Output = ();

    unsafe fn run<V: Vector<Element = T>>(mut self) {
        let (to, from) = (runs(&self.to), runs(&self.from));
        let (method, turned) = match to[1].min(from[1]) >= V::LANES {
            true => (Method::Runs, false),
            false => match choose(to, from, V::LANES) {
                (_, Method::Elements, _) if self.from.columns.repeats() && to[1] > 1 => {
                    (Method::Splats, false)
                }
                (_, Method::Elements, _) => {
                    (Method::Elements, self.to.columns.len < self.to.rows.len.min(8))
                }
                (_, method, turned) => (method, turned),
            },
        };
        if turned {
            (self.to, self.from) = (self.to.transposed(), self.from.transposed());
        }
        // SAFETY: the processor has `V`, and the matrices are of one size.
        unsafe {
            match method {
                Method::Runs => V::compiled(
                    #[inline(always)]
                    || self.by_runs::<V, false>(),
                ),
                Method::Splats => V::compiled(
                    #[inline(always)]
                    || self.by_runs::<V, true>(),
                ),
                Method::Squares => V::compiled(
                    #[inline(always)]
                    || self.by_squares::<V>(),
                ),
                Method::Elements => self.by_elements(),
            }
        }
    }
}

impl<T: Float> Transfer<'_, T> {
    fn by_elements(&self) {
        let Self { to, from, beta } = *self;
        for row in 0..to.rows.len {
            let (target, source) = (to.row(row), from.row(row));
            for column in 0..to.columns.len {
                // SAFETY: both are elements of their matrices.
                unsafe {
                    let target = target.add(to.columns.at(column));
                    let value = *source.add(from.columns.at(column));
                    *target = if beta == T::ZERO { value } else { value + beta * *target };
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn by_runs<V: Vector<Element = T>, const SPLATS: bool>(&self) {
        let Self { to, from, beta } = *self;
        let source_runs = if SPLATS { &to.columns } else { &from.columns };
        // SAFETY: a run's elements lie side by side in both matrices.
        unsafe {
            if to.columns.is_contiguous() && source_runs.is_contiguous() {
                let (target, source) = (to.columns.at(0), from.columns.at(0));
                for row in 0..to.rows.len {
                    let ends = [to.row(row).add(target), from.row(row).add(source)];
                    move_run::<V, SPLATS>(ends, to.columns.len, beta);
                }
                return;
            }
            for row in 0..to.rows.len {
                let (target, source) = (to.row(row), from.row(row));
                for run in to.columns.runs(source_runs, to.columns.len) {
                    let ends = [
                        target.add(to.columns.at(run.start)),
                        source.add(from.columns.at(run.start)),
                    ];
                    move_run::<V, SPLATS>(ends, run.len(), beta);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn by_squares<V: Vector<Element = T>>(&self) {
        // The longer way is the inner loop, so that one side streams.
        let is_wide = self.to.columns.len >= self.to.rows.len;
        let (rows, columns) = (self.to.rows, self.from.columns);
        let [outer, inner] = if is_wide { [rows, columns] } else { [columns, rows] };
        for first in outer.runs(&outer, V::LANES) {
            for second in inner.runs(&inner, V::LANES) {
                let [rows, columns] = if is_wide { [&first, &second] } else { [&second, &first] };
                let corner = [rows.start, columns.start];
                // SAFETY: the rows lie side by side in `to`, and the columns in `from`.
                unsafe {
                    match [rows.len(), columns.len()] {
                        sizes if sizes == [V::LANES; 2] => self.square::<V>(corner, [V::LANES; 2]),
                        sizes => self.square::<V>(corner, sizes),
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn square<V: Vector<Element = T>>(
        &self,
        [row, column]: [usize; 2],
        [height, width]: [usize; 2],
    ) {
        let Self { ref to, ref from, beta } = *self;
        // SAFETY: the caller's.
        unsafe {
            let mut square = [V::zero(); MAX_LANES];
            let first = from.columns.at(column);
            for (i, line) in square[..V::LANES].iter_mut().enumerate() {
                if i < height {
                    *line = V::load_first(from.row(row + i).add(first), width);
                }
            }
            for _ in 0..V::LANES.ilog2() {
                let before = square;
                for i in 0..V::LANES / 2 {
                    [square[2 * i], square[2 * i + 1]] = before[i].zip(before[i + V::LANES / 2]);
                }
            }
            let first = to.row(row);
            for (i, line) in square[..V::LANES].iter().enumerate() {
                if i < width {
                    line.blend(first.add(to.columns.at(column + i)), height, beta);
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn move_run<V: Vector, const SPLATS: bool>(
    [to, from]: [*mut V::Element; 2],
    len: usize,
    beta: V::Element,
) {
    // SAFETY: the caller's.
    unsafe {
        let mut at = 0;
        while at + V::LANES <= len {
            let value = if SPLATS { V::splat(*from) } else { V::load(from.add(at)) };
            value.blend(to.add(at), V::LANES, beta);
            at += V::LANES;
        }
        if at < len {
            let value = if SPLATS { V::splat(*from) } else { V::load_part(from.add(at), len - at) };
            value.blend(to.add(at), len - at, beta);
        }
    }
}
