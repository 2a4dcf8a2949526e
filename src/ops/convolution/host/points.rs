//! The operands of Winograd's products, and the copies of planes and filters that they are made
//! from. In all of them a block of planes lies side by side, for vectors to run along.

use std::ops::Range;

use super::transforms::{Combine, SIDE, Squares, Transform, transform};
use super::{Axis, Region, Sliding, cells_from};
use crate::ops::matmul::host::{Float, MAX_LANES, Matrix, Table, cells, transfer};
use crate::view::View;

pub const POINTS: usize = SIDE * SIDE;
/// The side of a tile of the output.
pub const TILE: usize = 4;

fn pitch(planes: usize) -> usize {
    planes.next_multiple_of(MAX_LANES)
}

/// The points of some items, which are tiles or the source's planes, for a block of planes. Each
/// point is a matrix of items by planes.
#[derive(Clone, Copy)]
pub struct Points {
    pub items: usize,
    pub planes: usize,
}

impl Points {
    /// From one point to the next. An odd number of cache lines spreads them over the cache.
    pub fn step(self) -> usize {
        (self.items * pitch(self.planes)) | MAX_LANES
    }

    pub fn len(self) -> usize {
        POINTS * self.step()
    }

    pub fn first<T>(self, values: &mut [T]) -> Matrix<'_, T> {
        Matrix::dense(cells(values), [self.items, self.planes], pitch(self.planes))
    }

    fn squares(self) -> Squares {
        let corners = (0..self.items).map(|item| item * pitch(self.planes)).collect();
        Squares { corners, steps: [SIDE * self.step(), self.step()] }
    }
}

/// The layout of a copy of a region's planes, or of some filters, with a square for each item.
pub struct Staging<'a> {
    view: &'a View,
    plane_stride: usize,
    pub len: usize,
    squares: Squares,
    /// The cells that are not padding, here and in the view.
    inside: Option<[Table; 2]>,
}

impl<'a> Staging<'a> {
    /// The tiles of a region, for up to `planes` at a time. The source's have a border.
    pub fn of_tiles(
        sliding: &Sliding<'a>,
        region: &Region,
        is_source: bool,
        planes: usize,
    ) -> Self {
        let view = if is_source { sliding.source } else { sliding.target };
        let mut staging = Self {
            view,
            plane_stride: view.layout.strides()[1],
            len: pitch(planes),
            squares: Squares { corners: vec![0], steps: [0; 2] },
            inside: Some(Default::default()),
        };
        for dim in [2, 1] {
            let (axis, steps): (Axis, _) = (sliding.axes[dim], &region.steps[dim]);
            let dilation = axis.dilation.unsigned_abs();
            let [first, end] =
                [steps.start, steps.end].map(|step| (step * TILE * dilation) as isize);
            let (a, b) = if is_source { (axis.place(0, 0), axis.place(0, 2)) } else { (0, 0) };
            let corner = |tile: usize| tile / dilation * TILE * dilation + tile % dilation;
            staging.squares.steps[dim - 1] = staging.len * dilation;
            staging.wrap(
                dim + 2,
                first + a.min(b)..end + a.max(b),
                (0..steps.len() * dilation).map(corner),
            );
        }
        let Range { start, end } = region.samples;
        staging.wrap(0, start as isize..end as isize, 0..end - start);
        staging
    }

    /// Adds some places of one of the view's dimensions, around those so far.
    fn wrap(&mut self, dim: usize, places: Range<isize>, corners: impl Iterator<Item = usize>) {
        let (step, inner) = (self.len, &self.squares.corners);
        self.squares.corners =
            corners.flat_map(|corner| inner.iter().map(move |cell| corner * step + cell)).collect();
        let inside = places.start.max(0)..places.end.min(self.view.sizes()[dim] as isize);
        self.inside = self.inside.take().filter(|_| !inside.is_empty()).map(|[own, theirs]| {
            [
                own.wrap(inside.clone().map(|place| (place - places.start) as usize * step)),
                theirs.wrap(inside.map(|place| place as usize * self.view.layout.strides()[dim])),
            ]
        });
        self.len *= places.len();
    }

    /// The filters of some of the source's planes, for up to `outputs` of the target's at a time.
    pub fn of_filters(sliding: &Sliding<'a>, planes: Range<usize>, outputs: usize) -> Self {
        let (strides, pitch) = (sliding.filter_strides, pitch(outputs));
        let steps = [0, 3 * pitch, pitch];
        let taps = |dim: usize, step: usize, may_turn: bool| {
            let Axis { taps, dilation, .. } = sliding.axes[dim];
            (0..taps)
                .map(|tap| step * if may_turn && dilation < 0 { taps - 1 - tap } else { tap })
                .collect()
        };
        let own = sliding.tap_table(0..planes.len(), 9 * pitch, |dim| taps(dim, steps[dim], true));
        let corners = (0..planes.len()).map(|plane| plane * 9 * pitch).collect();
        Self {
            view: sliding.filters,
            plane_stride: strides[0],
            len: planes.len() * 9 * pitch,
            squares: Squares { corners, steps: [steps[1], steps[2]] },
            inside: Some([
                own,
                sliding.tap_table(planes, strides[1], |dim| taps(dim, strides[dim + 2], false)),
            ]),
        }
    }

    pub fn points(&self, planes: usize) -> Points {
        Points { items: self.squares.corners.len(), planes }
    }

    /// Calls `body` with the copy and the original of some planes, unless all is padding.
    fn with_matrices<T: Float>(
        &self,
        buffer: &mut [T],
        planes: Range<usize>,
        body: impl FnOnce(Matrix<T>, Matrix<T>),
    ) {
        let Some([own, theirs]) = &self.inside else { return };
        let own_planes = Table::default().wrap_range(0..planes.len(), 1);
        let their_planes = Table::default().wrap_range(planes, self.plane_stride);
        body(
            Matrix::listed(cells(buffer), &own_planes, own),
            Matrix::listed(cells_from(self.view, 0), &their_planes, theirs),
        );
    }

    /// Makes the points of some planes. The padding's cells in `buffer` must be zero, and stay so.
    pub fn expand<T: Float, F: Transform<N, SIDE>, const N: usize>(
        &self,
        points: &mut [T],
        buffer: &mut [T],
        planes: Range<usize>,
    ) {
        let (count, squares) = (planes.len(), self.points(planes.len()).squares());
        self.with_matrices(buffer, planes, |copy, original| transfer(copy, original, T::ZERO));
        transform::<T, F, N, SIDE>((points, &squares), (buffer, &self.squares), count, None);
    }

    /// Makes some planes from their points, plus a bias for each and `beta` times what they were.
    pub fn combine<T: Float, const N: usize>(
        &self,
        points: &[T],
        buffer: &mut [T],
        planes: Range<usize>,
        bias: Option<&[T]>,
        beta: T,
    ) {
        let (count, squares) = (planes.len(), self.points(planes.len()).squares());
        transform::<T, Combine, SIDE, N>((buffer, &self.squares), (points, &squares), count, bias);
        self.with_matrices(buffer, planes, |copy, original| transfer(original, copy, beta));
    }
}
