//! Copies a matrix into another layout. Packing, transposing and folding patches are all this.

use std::ops::Range;

use smallvec::SmallVec;

use super::matrix::Matrix;
use super::ranges;
use super::vector::{Float, Job, MAX_LANES, Vector, prefetch, registers};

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

pub fn transfer_cycles<T: Float>(to: &Matrix<T>, from: &Matrix<T>) -> f32 {
    (to.rows.len * to.columns.len) as f32 * cost(runs(to), runs(from), registers::<T>()[0])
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

/// Columns are looked up once for all rows, this many runs at a time.
const BATCH: usize = 128;
/// The rows, or the squares, from those that are moved to those that are prefetched.
const ROWS_AHEAD: usize = 4;
const SQUARES_AHEAD: usize = 2;

impl<T: Float> Transfer<'_, T> {
    /// Calls `visit` with batches of runs of columns: the first cell on each side, and the length.
    #[inline(always)]
    fn for_batches(
        &self,
        runs: impl Iterator<Item = Range<usize>>,
        mut visit: impl FnMut(&[[usize; 3]]),
    ) {
        let mut batch = SmallVec::<[_; BATCH]>::new();
        for run in runs {
            batch.push([self.to.columns.at(run.start), self.from.columns.at(run.start), run.len()]);
            if batch.len() == BATCH || run.end == self.to.columns.len {
                visit(&batch);
                batch.clear();
            }
        }
    }

    fn by_elements(&self) {
        let Self { to, from, beta } = *self;
        self.for_batches(ranges(to.columns.len, 1), |batch| {
            for row in 0..to.rows.len {
                let (target, source) = (to.row(row), from.row(row));
                for &[in_target, in_source, _] in batch {
                    // SAFETY: both are elements of their matrices.
                    unsafe {
                        let (target, value) = (target.add(in_target), *source.add(in_source));
                        *target = if beta == T::ZERO { value } else { value + beta * *target };
                    }
                }
            }
        });
    }

    #[inline(always)]
    unsafe fn by_runs<V: Vector<Element = T>, const SPLATS: bool>(&self) {
        let Self { to, from, beta } = *self;
        let runs =
            to.columns.runs(if SPLATS { &to.columns } else { &from.columns }, to.columns.len);
        let rows_ahead = if to.columns.len > 16 * V::LANES { 1 } else { ROWS_AHEAD };
        self.for_batches(
            runs,
            #[inline(always)]
            move |batch| {
                for row in 0..to.rows.len {
                    let (target, source) = (to.row(row), from.row(row));
                    let later = (row + rows_ahead).min(to.rows.len - 1);
                    let (later_target, later_source) = (to.row(later), from.row(later));
                    for &[in_target, in_source, len] in batch {
                        let mut done = 0;
                        while done < len {
                            prefetch(later_target.wrapping_add(in_target + done));
                            // SAFETY: a run's elements lie side by side in both matrices.
                            unsafe {
                                let value = if SPLATS {
                                    V::splat(*source.add(in_source))
                                } else {
                                    prefetch(later_source.wrapping_add(in_source + done));
                                    V::load_first(source.add(in_source + done), len - done)
                                };
                                value.blend(target.add(in_target + done), len - done, beta);
                            }
                            done += V::LANES;
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    unsafe fn by_squares<V: Vector<Element = T>>(&self) {
        let Self { to, from, beta } = *self;
        // The longer way is the inner loop, so that one side streams.
        let is_wide = to.columns.len >= to.rows.len;
        let [outer, inner] =
            if is_wide { [to.rows, from.columns] } else { [from.columns, to.rows] };
        // Where a square's rows start in the source, and its columns in the target.
        let (mut sources, mut targets) = ([0; MAX_LANES], [0; MAX_LANES]);
        for first in outer.runs(&outer, V::LANES) {
            match is_wide {
                true => from.rows.look_up(first.start, &mut sources[..V::LANES]),
                false => to.columns.look_up(first.start, &mut targets[..V::LANES]),
            }
            let corner = |step: usize| {
                let [row, column] = if is_wide { [first.start, step] } else { [step, first.start] };
                [to.address(row, column), from.address(row, column)]
            };
            for second in inner.runs(&inner, V::LANES) {
                match is_wide {
                    true => to.columns.look_up(second.start, &mut targets[..V::LANES]),
                    false => from.rows.look_up(second.start, &mut sources[..V::LANES]),
                }
                let later = second.start + SQUARES_AHEAD * second.len();
                let (now, later) = (corner(second.start), corner(later.min(inner.len - 1)));
                let to = Lines::new([now[0], later[0]], &targets);
                let from = Lines::new([now[1], later[1]], &sources);
                let sizes =
                    if is_wide { [first.len(), second.len()] } else { [second.len(), first.len()] };
                // SAFETY: the rows lie side by side in the target, and the columns in the source.
                unsafe {
                    match sizes == [V::LANES; 2] && beta == T::ZERO {
                        true => transpose::<V>(to, from, [V::LANES; 2], T::ZERO),
                        false => transpose::<V>(to, from, sizes, beta),
                    }
                }
            }
        }
    }
}

/// The vectors of a square, as cells from a base, and the base of one that is needed soon.
struct Lines<'a, T> {
    base: *mut T,
    later: *mut T,
    cells: &'a [usize; MAX_LANES],
}

impl<'a, T> Lines<'a, T> {
    #[inline(always)]
    fn new([corner, later]: [*mut T; 2], cells: &'a [usize; MAX_LANES]) -> Self {
        Self { base: corner.wrapping_sub(cells[0]), later: later.wrapping_sub(cells[0]), cells }
    }

    #[inline(always)]
    fn fetch(&self, line: usize) -> *mut T {
        prefetch(self.later.wrapping_add(self.cells[line]));
        self.base.wrapping_add(self.cells[line])
    }
}

#[inline(always)]
unsafe fn transpose<V: Vector>(
    to: Lines<V::Element>,
    from: Lines<V::Element>,
    [height, width]: [usize; 2],
    beta: V::Element,
) {
    // SAFETY: the caller's.
    unsafe {
        let mut square = [V::zero(); MAX_LANES];
        for (i, line) in square[..V::LANES].iter_mut().enumerate() {
            if i < height {
                *line = V::load_first(from.fetch(i), width);
            }
        }
        for _ in 0..V::LANES.ilog2() {
            let before = square;
            for i in 0..V::LANES / 2 {
                [square[2 * i], square[2 * i + 1]] = before[i].zip(before[i + V::LANES / 2]);
            }
        }
        for (i, line) in square[..V::LANES].iter().enumerate() {
            if i < width {
                line.blend(to.fetch(i), height, beta);
            }
        }
    }
}
