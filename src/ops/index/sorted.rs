//! Scattering through a long list of indices, in parallel along the list.

use super::{Direction, MoveIndexed};
use crate::device::kernel::{In, Out, Shape, Tasks, kernel};
use crate::device::{Device, Family, Fault, Tuning};
use crate::error::Result;
use crate::expr::{Input, arithmetic};
use crate::layout::{Axis, merge_axes};
use crate::ops::Primitive;
use crate::ops::map::compute;
use crate::ops::sort::Ranked;

kernel! {
    Kernel<'a>: "scatter_sorted" in ["index/add.cl", "index/sorted.cl"];
    defines { adds: bool }
    arguments {
        indexed: Out<'a>,
        listed: In<'a>,
        /// Sorted rows, and their places in the list.
        indices: In<'a>,
        order: In<'a>,
        fault: Fault,
        /// Of the indexed dimension.
        size: usize,
        stride: usize,
        /// Of the list, and its stride in `listed`.
        length: usize,
        step: usize,
        lines: usize,
        /// The other dimensions, with the strides of `indexed`, `listed` and the sorted rows.
        shape: Shape<'a>,
    }
}

/// The shortest list that repays sorting.
const MIN_LENGTH: usize = 1024;

/// Whether walking the list would leave most of the device idle. A CPU has too few cores to idle.
pub fn pays(&MoveIndexed { listed, dim, .. }: &MoveIndexed, tuning: &Tuning) -> bool {
    let length = listed.sizes()[dim];
    tuning.family == Family::Gpu
        && length >= MIN_LENGTH
        && listed.count() / length < tuning.busy_items()
}

/// The same bits as applying the indices one after another.
pub fn scatter(
    op @ &MoveIndexed { indexed, listed, indices, dim, .. }: &MoveIndexed,
    device: &Device,
) -> Result<()> {
    let given = &indices.view.layout;
    let (last, length) = (given.rank() - 1, given.sizes()[dim]);
    // Lines that share a list need it sorted only once.
    let shared = (0..given.rank()).filter(|&d| d != dim && given.strides()[d] == 0);
    let lists = shared.fold(given.clone(), |layout, d| layout.narrow(d, 0, 1)).transpose(dim, last);
    let mut lists = indices.view.with_layout(lists);
    if !lists.dtype().is_integer() {
        // Fractions would spoil the order of the list among indices that name one cell.
        lists = compute(&arithmetic::TRUNC, &[Input::Tensor(&lists)])?;
    }
    let [sorted, order] = Ranked { x: &lists, ranks: 0..length, descending: false }.run()?;

    let rows = sorted.layout.clone().transpose(dim, last).expand(given.sizes())?;
    let others = (0..given.rank()).rev().filter(|&d| d != dim);
    let axes = merge_axes(others.map(|d| Axis::of([&indexed.layout, &listed.layout, &rows], d)));
    let spec = Kernel {
        adds: op.direction == Direction::Add,
        indexed: indexed.update(),
        listed: listed.read(),
        indices: sorted.read(),
        order: order.read(),
        fault: device.index_fault(op.op, indices.checked)?,
        size: indexed.sizes()[dim],
        stride: indexed.layout.strides()[dim],
        length,
        step: listed.layout.strides()[dim],
        lines: given.count() / length,
        shape: Shape(&axes),
    };
    device.launch(indexed.dtype(), Tasks::Items { count: given.count(), cost: 4 }, spec)
}
