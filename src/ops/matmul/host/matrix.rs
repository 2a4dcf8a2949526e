//! Matrices whose rows and columns may lie anywhere, as do the patches of a picture.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;

/// Where the rows of a matrix start, or its columns.
#[derive(Clone, Copy)]
pub struct Steps<'a> {
    pub len: usize,
    /// The cells of the steps, or nothing if they are evenly spaced.
    listed: &'a [usize],
    /// Within a run of the list.
    stride: usize,
    /// The length of the list's runs, and of what is left of the first.
    run: usize,
    first_run: usize,
}

impl Steps<'_> {
    pub fn even(len: usize, stride: usize) -> Self {
        Self {
            len,
            listed: &[],
            stride: if len == 1 { 1 } else { stride },
            run: len,
            first_run: len,
        }
    }

    #[inline(always)]
    pub fn at(&self, step: usize) -> usize {
        self.listed.get(step).copied().unwrap_or(step.wrapping_mul(self.stride))
    }

    /// The cells of the steps from `first` on. Those after the last step mean nothing.
    #[inline(always)]
    pub fn look_up(&self, first: usize, cells: &mut [usize]) {
        match self.listed.get(first..first + cells.len()) {
            Some(listed) => cells.copy_from_slice(listed),
            None => (first..).zip(cells).for_each(|(step, cell)| *cell = self.at(step)),
        }
    }

    /// How far apart neighbours mostly lie.
    pub fn stride(&self) -> usize {
        self.stride
    }

    pub fn repeats(&self) -> bool {
        self.stride == 0 && self.listed.is_empty()
    }

    /// How many steps at a time lie side by side.
    #[inline]
    pub fn run(&self) -> usize {
        if self.stride == 1 { self.run.min(self.len) } else { 1 }
    }

    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.len == 1 || (self.stride == 1 && self.first_run >= self.len)
    }

    /// The lengths of the first run and of the others. The last may be cut short.
    #[inline(always)]
    fn run_lengths(&self) -> [usize; 2] {
        if self.stride == 1 { [self.first_run, self.run] } else { [1, 1] }
    }

    /// Cuts the steps into ranges of up to `most`, that lie side by side both here and in `other`.
    #[inline(always)]
    pub fn runs(&self, other: &Self, most: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let (mut start, len) = (0, self.len);
        let mut ends = [self.run_lengths(), other.run_lengths()];
        std::iter::from_fn(move || {
            let run = start..len.min(start + most).min(ends[0][0]).min(ends[1][0]);
            start = run.end;
            for [end, length] in &mut ends {
                *end += if *end == start { *length } else { 0 };
            }
            (!run.is_empty()).then_some(run)
        })
    }

    /// Some of the steps, and the cell that they count from.
    #[inline]
    fn narrow(self, range: Range<usize>) -> (Self, usize) {
        assert!(range.start < range.end && range.end <= self.len, "steps out of range");
        if self.listed.is_empty() {
            return (Self::even(range.len(), self.stride), range.start * self.stride);
        }
        let first_run = self.run - (self.run - self.first_run + range.start) % self.run;
        (Self { len: range.len(), listed: &self.listed[range], first_run, ..self }, 0)
    }
}

/// The cells that a nest of loops visits.
pub struct Table {
    cells: Vec<usize>,
    stride: usize,
    /// The cells come in evenly spaced runs of this length.
    run: usize,
    largest: usize,
}

impl Default for Table {
    fn default() -> Self {
        Self { cells: vec![0], stride: 1, run: 1, largest: 0 }
    }
}

impl Table {
    /// Adds a loop over some cells, around those so far.
    pub fn wrap(self, outer: impl IntoIterator<Item = usize>) -> Self {
        let (outer, len): (Vec<usize>, _) = (outer.into_iter().collect(), self.cells.len());
        let Self { mut stride, mut run, .. } = self;
        if let (1, [first, second, ..]) = (len, &outer[..]) {
            stride = second.saturating_sub(*first);
        }
        if run == len {
            let follows = |a: &usize, b: &usize| a + stride * len == *b;
            let mut runs = outer.chunk_by(follows).map(<[usize]>::len);
            let first = runs.next().unwrap_or(1);
            run *= if runs.all(|other| other % first == 0) { first } else { 1 };
        }
        let mut cells = Vec::with_capacity(len * outer.len());
        outer.iter().for_each(|base| cells.extend(self.cells.iter().map(|cell| base + cell)));
        let largest = self.largest + outer.iter().max().expect("a loop has a step");
        Self { cells, stride, run, largest }
    }

    pub fn wrap_range(self, steps: Range<usize>, stride: usize) -> Self {
        self.wrap(steps.map(|step| step * stride))
    }

    fn steps(&self) -> Steps<'_> {
        let Self { ref cells, stride, run, .. } = *self;
        Steps { len: cells.len(), listed: cells, stride, run, first_run: run }
    }
}

/// Every element is a cell of the memory that it was made from, and there is at least one.
#[derive(Clone, Copy)]
pub struct Matrix<'a, T> {
    start: *mut T,
    pub(super) rows: Steps<'a>,
    pub(super) columns: Steps<'a>,
    /// Cells that follow the last element, and that a vector may read in passing.
    pub(super) slack: usize,
    _cells: PhantomData<&'a [Cell<T>]>,
}

// SAFETY: the cells are plain numbers, and each task writes its own, as with `Memory`.
unsafe impl<T: Send> Sync for Matrix<'_, T> {}

impl<'a, T> Matrix<'a, T> {
    #[inline]
    fn new(cells: &'a [Cell<T>], [rows, columns]: [Steps<'a>; 2], last: usize) -> Self {
        let (start, slack) =
            (cells.as_ptr().cast::<T>().cast_mut(), cells[last..].len().checked_sub(1));
        Self {
            start,
            rows,
            columns,
            slack: slack.expect("a matrix lies inside its cells"),
            _cells: PhantomData,
        }
    }

    #[inline]
    pub fn strided(cells: &'a [Cell<T>], sizes: [usize; 2], strides: [usize; 2]) -> Self {
        assert!(!sizes.contains(&0), "an empty matrix");
        let [down, across] = [0, 1].map(|i| (sizes[i] - 1).saturating_mul(strides[i]));
        Self::new(
            cells,
            [0, 1].map(|i| Steps::even(sizes[i], strides[i])),
            down.saturating_add(across),
        )
    }

    pub fn listed(cells: &'a [Cell<T>], rows: &'a Table, columns: &'a Table) -> Self {
        Self::new(cells, [rows.steps(), columns.steps()], rows.largest + columns.largest)
    }

    /// With rows that start `pitch` cells apart.
    pub fn dense(cells: &'a [Cell<T>], sizes: [usize; 2], pitch: usize) -> Self {
        Self::strided(cells, sizes, [pitch, 1])
    }

    /// The same shape, some cells further on.
    pub fn shifted(self, cells: usize) -> Self {
        let slack = self.slack.checked_sub(cells).expect("a matrix lies inside its cells");
        Self { start: self.start.wrapping_add(cells), slack, ..self }
    }

    pub fn sizes(&self) -> [usize; 2] {
        [self.rows.len, self.columns.len]
    }

    #[inline]
    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, ..self }
    }

    #[inline]
    pub fn rows(self, range: Range<usize>) -> Self {
        let (rows, offset) = self.rows.narrow(range);
        Self { start: self.start.wrapping_add(offset), rows, ..self }
    }

    #[inline]
    pub fn columns(self, range: Range<usize>) -> Self {
        self.transposed().rows(range).transposed()
    }

    /// If the columns are runs with gaps between them: the matrix that has those as columns too,
    /// and which of its columns are this one's.
    pub fn without_gaps(self) -> Option<(Self, Steps<'a>)> {
        let Steps { listed, .. } = self.columns;
        let suits = listed.first() == Some(&0) && (2..listed.len()).contains(&self.columns.run());
        suits.then(|| {
            (Self { columns: Steps::even(listed[listed.len() - 1] + 1, 1), ..self }, self.columns)
        })
    }

    /// Some of the columns of a matrix whose rows are contiguous.
    pub fn picked(self, columns: Steps<'a>) -> Self {
        let is_inside =
            columns.listed.iter().fold(true, |all, &cell| all & (cell < self.columns.len));
        assert!(
            self.columns.listed.is_empty()
                && self.columns.stride == 1
                && !columns.listed.is_empty()
                && is_inside
        );
        Self { columns, ..self }
    }

    /// What the cells of the columns count from.
    #[inline(always)]
    pub(super) fn row(&self, row: usize) -> *mut T {
        self.start.wrapping_add(self.rows.at(row))
    }

    #[inline(always)]
    pub(super) fn address(&self, row: usize, column: usize) -> *mut T {
        self.row(row).wrapping_add(self.columns.at(column))
    }
}

pub fn cells<T>(values: &mut [T]) -> &[Cell<T>] {
    Cell::from_mut(values).as_slice_of_cells()
}
