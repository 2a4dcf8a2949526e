//! Convolution on the host: the choice of a method for each pass.

mod direct;
mod patches;
mod pieces;
mod points;
mod regions;
mod transforms;
mod winograd;

use std::cell::Cell;
use std::ops::Range;

use super::{Convolution, MAX_DIMS, Pass, RANK};
use crate::dtype::with_float;
use crate::error::Result;
use crate::host::pool;
use crate::ops::matmul::host::{Float, Table};
use crate::view::View;
use regions::{Region, Regions};
use winograd::Winograd;

/// Tasks that a pass is cut into, if it is large enough, even where its size needs no cuts.
const MIN_TASKS: usize = 16;
/// In multiply-adds: the cost of folding one element of a patch.
const FOLDING_COST: f64 = 20.0;

/// One dimension of the windows.
#[derive(Clone, Copy)]
struct Axis {
    /// Of the source.
    length: usize,
    steps: usize,
    stride: usize,
    taps: usize,
    /// The place of the first tap at the first step, and from one tap to the next.
    first: isize,
    dilation: isize,
}

impl Axis {
    fn place(&self, step: usize, tap: usize) -> isize {
        self.first + (step * self.stride) as isize + tap as isize * self.dilation
    }

    fn reach(&self) -> usize {
        (self.taps - 1) * self.dilation.unsigned_abs()
    }

    fn stays_inside(&self) -> bool {
        let ends =
            [0, self.taps - 1].map(|tap| [self.place(0, tap), self.place(self.steps - 1, tap)]);
        ends.as_flattened().iter().all(|place| (0..self.length as isize).contains(place))
    }
}

/// Windows that slide over a source, with an element of the target for each step and filter.
#[derive(Clone, Copy)]
struct Sliding<'a> {
    source: &'a View,
    target: &'a View,
    filters: &'a View,
    /// By the target's plane, the source's plane and the taps.
    filter_strides: [usize; RANK],
    /// From one group's filters to the next's.
    filter_step: usize,
    axes: [Axis; MAX_DIMS],
    groups: usize,
    /// Of the source and of the target, in one group.
    planes: usize,
    outputs: usize,
}

impl<'a> Sliding<'a> {
    fn new(Convolution { x, y, filters, windows, groups }: &'a Convolution) -> Self {
        let axes = std::array::from_fn(|dim| Axis {
            length: x.sizes()[dim + 2],
            steps: y.sizes()[dim + 2],
            stride: windows[dim].stride,
            taps: windows[dim].size,
            first: -windows[dim].pad,
            dilation: windows[dim].dilation as isize,
        });
        let [planes, outputs] = [x, y].map(|view| view.sizes()[1] / groups);
        let (filter_strides, filter_step, groups) = ([0; RANK], 0, *groups);
        Self {
            source: x,
            target: y,
            filters,
            filter_strides,
            filter_step,
            axes,
            groups,
            planes,
            outputs,
        }
        .with_filters(filters)
    }

    fn with_filters(self, filters: &'a View) -> Self {
        let filter_strides: [usize; RANK] =
            std::array::from_fn(|dim| filters.layout.strides()[dim]);
        Self { filters, filter_strides, filter_step: filter_strides[0] * self.outputs, ..self }
    }

    /// With no stride, the transposed pass is a convolution of the target, with the taps backwards.
    fn reversed(mut self) -> Option<Self> {
        self.filter_strides.swap(0, 1);
        let axes = self.axes.map(|axis @ Axis { length, steps, first, dilation, .. }| Axis {
            length: steps,
            steps: length,
            first: -first,
            dilation: -dilation,
            ..axis
        });
        let Self { source, target, planes, outputs, .. } = self;
        let reversed =
            Self { source: target, target: source, axes, planes: outputs, outputs: planes, ..self };
        axes.iter().all(|axis| axis.stride == 1).then_some(reversed)
    }

    fn samples(&self) -> usize {
        self.source.sizes()[0]
    }

    /// In all samples.
    fn steps(&self) -> usize {
        self.axes.iter().fold(self.samples(), |count, axis| count * axis.steps)
    }

    fn taps(&self) -> usize {
        self.axes.iter().map(|axis| axis.taps).product()
    }

    /// In the pool's measure. Few filters fill no tile.
    fn work(&self) -> usize {
        (self.groups * self.planes * self.taps() * (self.outputs + 8)).saturating_mul(self.steps())
            / 8
    }

    /// The tasks that the work deserves. Its cuts decide the order of sums, so threads have no say.
    fn tasks(&self) -> usize {
        (self.work() / (8 * pool::GRAIN)).clamp(1, MIN_TASKS)
    }

    /// Whether the patches can be read where they lie, and as fast as from a copy.
    fn needs_no_slab(&self) -> bool {
        let is_pointwise = self.axes.iter().all(|axis| axis.taps == 1 && axis.stride == 1);
        (is_pointwise || (self.planes > 1 && self.source.layout.strides()[1] == 1))
            && self.axes.iter().all(Axis::stays_inside)
    }

    /// The cell of each plane and tap, in the order in which the filters lie.
    fn tap_table(
        &self,
        planes: Range<usize>,
        stride: usize,
        taps: impl Fn(usize) -> Vec<usize>,
    ) -> Table {
        let mut order: [usize; RANK - 1] = std::array::from_fn(|i| RANK - 1 - i);
        order.sort_by_key(|&dim| self.filter_strides[dim]);
        order.into_iter().fold(Table::default(), |table, dim| match dim {
            1 => table.wrap_range(planes.clone(), stride),
            _ => table.wrap(taps(dim - 2)),
        })
    }

    fn source_cells<T: Float>(&self, group: usize) -> &'a [Cell<T>] {
        cells_from(self.source, group * self.planes * self.source.layout.strides()[1])
    }

    fn target_cells<T: Float>(&self, group: usize) -> &'a [Cell<T>] {
        cells_from(self.target, group * self.outputs * self.target.layout.strides()[1])
    }

    fn filter_cells<T: Float>(&self, group: usize) -> &'a [Cell<T>] {
        cells_from(self.filters, group * self.filter_step)
    }

    fn forward<T: Float>(&self, bias: Option<&View>) -> Result<()> {
        match Winograd::suited(self) {
            Some(winograd) => winograd.forward::<T>(bias),
            None => self.gather::<T>(bias),
        }
    }

    fn transposed<T: Float>(&self, bias: Option<&View>) -> Result<()> {
        // Gathering also multiplies the zeros around the target, and needs a few planes for a tile.
        let is_cheaper = |reversed: &Self| {
            let speed = if Winograd::suited(reversed).is_some() { 2.0 } else { 1.0 };
            let waste = reversed.steps() as f64 / self.steps() as f64 / speed;
            waste * (3.5 / self.planes as f64).max(1.0) < 1.0 + FOLDING_COST / self.outputs as f64
        };
        if let Some(reversed) = self.reversed().filter(is_cheaper) {
            return reversed.forward::<T>(bias);
        }
        super::fill_with_bias(self.source, bias)?;
        self.scatter::<T>()
    }
}

fn cells_from<T: Float>(view: &View, cell: usize) -> &[Cell<T>] {
    &view.cells()[view.layout.offset() + cell..]
}

pub fn run(convolution: &Convolution, pass: Pass) -> Result<()> {
    let sliding = Sliding::new(convolution);
    with_float!(sliding.source.dtype(), T => match pass {
        Pass::Forward(bias) => sliding.forward::<T>(bias),
        Pass::Transposed(bias) => sliding.transposed::<T>(bias),
        Pass::Accumulate(scale) => {
            let Sliding { source, target, filters, .. } = sliding;
            let (source, target) = (&source.apart_from(filters)?, &target.apart_from(filters)?);
            let (sliding, scale) = (Sliding { source, target, ..sliding }, scale as T);
            match Winograd::suited(&sliding) {
                Some(winograd) => winograd.accumulate(scale),
                None => sliding.accumulate(scale),
            }
        }
    })
}
