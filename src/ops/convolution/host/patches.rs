//! The patches of some windows as a matrix, without storing them: its cells are those of a small
//! padded copy of the planes, the *slab*, or of the planes themselves.

use std::cell::Cell;
use std::ops::Range;

use super::{Axis, Region, Sliding};
use crate::error::Result;
use crate::host::with_scratch;
use crate::ops::convolution::MAX_DIMS;
use crate::ops::matmul::host::{Float, MAX_LANES, Matrix, Table, cells, transfer};

/// One dimension of a slab. Places with one remainder by the stride lie together, so that each tap
/// reads neighbouring cells at neighbouring steps. Places that no tap reads are left out.
struct Line {
    len: usize,
    /// The cell of each tap at the first step.
    taps: Vec<usize>,
    /// The cells that are not padding, and their places in the planes.
    inside: Vec<[usize; 2]>,
}

impl Line {
    fn new(axis: &Axis, steps: &Range<usize>) -> Self {
        let (stride, count) = (axis.stride as isize, steps.len());
        let mut order: Vec<_> =
            (0..axis.taps).map(|tap| (axis.place(steps.start, tap), tap)).collect();
        order.sort_by_key(|&(place, _)| (place.rem_euclid(stride), place));
        let mut line = Self { len: 0, taps: vec![0; axis.taps], inside: Vec::new() };
        let touch = |(a, _): &(isize, _), (b, _): &(isize, _)| {
            (b - a) % stride == 0 && (b - a) / stride <= count as isize
        };
        for taps in order.chunk_by(touch) {
            let (first, start) = (taps[0].0, line.len);
            for &(place, tap) in taps {
                line.taps[tap] = start + ((place - first) / stride) as usize;
                line.len = line.taps[tap] + count;
            }
            let places = (start..line.len).zip((first..).step_by(axis.stride));
            let inside = places.filter(|(_, place)| (0..axis.length as isize).contains(place));
            line.inside.extend(inside.map(|(cell, place)| [cell, place as usize]));
        }
        line
    }
}

/// The planes of a slab and the cells that they copy, and the same in the source.
type Copied = [[Table; 2]; 2];

/// A row for each plane and tap, in the order of `Sliding::tap_table`, and a column for each step.
pub struct Patches<'a> {
    sliding: &'a Sliding<'a>,
    rows: Table,
    columns: Table,
    /// The cells in the slab, if there is one.
    slab: Option<usize>,
    /// Nothing, if the slab is all padding.
    copied: Option<Copied>,
}

impl<'a> Patches<'a> {
    /// With `planes_last`, a pixel's planes lie side by side in the slab.
    pub fn new(
        sliding: &'a Sliding,
        region: &Region,
        planes: Range<usize>,
        planes_last: bool,
    ) -> Self {
        let (Region { samples, steps }, axes) = (region, &sliding.axes);
        let strides = sliding.source.layout.strides();
        if sliding.needs_no_slab() {
            let place =
                |dim: usize, step, tap| axes[dim].place(step, tap) as usize * strides[dim + 2];
            let taps = |dim: usize| (0..axes[dim].taps).map(|tap| place(dim, 0, tap)).collect();
            let rows = sliding.tap_table(planes, strides[1], taps);
            let step = |dim: usize| axes[dim].stride * strides[dim + 2];
            let columns = region.table(strides[0], step);
            return Self { sliding, rows, columns, slab: None, copied: None };
        }
        let mut lines: [Line; MAX_DIMS] =
            std::array::from_fn(|dim| Line::new(&axes[dim], &steps[dim]));
        let pixels = |dim: usize| lines[dim..].iter().map(|line| line.len).product::<usize>();
        let area = samples.len() * pixels(0);
        // An odd number of cache lines spreads the planes over the cache, and leaves room for
        // vectors that are read whole.
        let pitch = area.next_multiple_of(2 * MAX_LANES) + MAX_LANES;
        let (pixel, plane) = if planes_last { (planes.len(), 1) } else { (1, pitch) };
        let slab_strides = [pixels(0) * pixel, plane, pixels(1) * pixel, pixels(2) * pixel, pixel];
        if planes_last {
            lines.iter_mut().for_each(|line| line.inside.sort_by_key(|&[_, place]| place));
        }
        let taps =
            |dim: usize| lines[dim].taps.iter().map(|cell| cell * slab_strides[dim + 2]).collect();
        let own =
            Region { samples: 0..samples.len(), steps: steps.clone().map(|steps| 0..steps.len()) };
        let copied = |side: usize, planes, samples, strides: &[usize]| {
            let pixels = (0..MAX_DIMS).rev().fold(Table::default(), |table, dim| {
                table.wrap(lines[dim].inside.iter().map(|cells| cells[side] * strides[dim + 2]))
            });
            [
                Table::default().wrap_range(planes, strides[1]),
                pixels.wrap_range(samples, strides[0]),
            ]
        };
        Self {
            sliding,
            rows: sliding.tap_table(0..planes.len(), plane, taps),
            columns: own.table(slab_strides[0], |dim| slab_strides[dim + 2]),
            slab: Some(planes.len().saturating_mul(pitch)),
            copied: lines.iter().all(|line| !line.inside.is_empty()).then(|| {
                [
                    copied(0, 0..planes.len(), own.samples, &slab_strides),
                    copied(1, planes, samples.clone(), strides),
                ]
            }),
        }
    }

    /// Calls `body` with the patches of each group. If it `adds` to them, they are folded into the
    /// source.
    pub fn for_groups<T: Float>(
        &self,
        groups: Range<usize>,
        adds: bool,
        mut body: impl FnMut(usize, Matrix<T>) -> Result<()>,
    ) -> Result<()> {
        let source = |group: usize| -> &[Cell<T>] { self.sliding.source_cells(group) };
        let Some(len) = self.slab else {
            let mut groups = groups;
            return groups.try_for_each(|group| {
                body(group, Matrix::listed(source(group), &self.rows, &self.columns))
            });
        };
        with_scratch(len, |slab| {
            for group in groups.clone() {
                if adds || group == groups.start {
                    slab.fill(T::ZERO);
                }
                let slab = cells(slab);
                let copies = self.copied.as_ref().map(|[own, theirs]| {
                    [
                        Matrix::listed(slab, &own[0], &own[1]),
                        Matrix::listed(source(group), &theirs[0], &theirs[1]),
                    ]
                });
                if let (false, Some([copy, original])) = (adds, copies) {
                    transfer(copy, original, T::ZERO);
                }
                body(group, Matrix::listed(slab, &self.rows, &self.columns))?;
                if let (true, Some([copy, original])) = (adds, copies) {
                    transfer(original, copy, T::ONE);
                }
            }
            Ok(())
        })?
    }
}
