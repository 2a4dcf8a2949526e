//! Gather and scatter on a device.

use super::{Direction, Indices, MoveIndexed, sorted};
use crate::device::kernel::{In, MAX_AXES, Out, Shape, Tasks, count_fits_kernels, kernel};
use crate::device::tape::Mode;
use crate::device::{Device, Family, Fault};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::layout::{Axis, merge_axes};
use crate::ops::{Primitive, SHARED_CELLS};
use crate::view::View;

kernel! {
    /// An axis's strides are those of `indexed`, `listed` and `indices`.
    Kernel<'a>: "move_indexed" in ["index/add.cl", "index/move.cl"];
    defines { gathers: bool, adds: bool }
    arguments {
        indexed: Out<'a>,
        listed: Out<'a>,
        indices: In<'a>,
        fault: Fault,
        /// Of the indexed dimension.
        size: usize,
        stride: usize,
        /// The elements in a task's run of the innermost loop.
        width: usize,
        /// Whether they share an index, and are neighbours on both sides.
        whole_runs: bool,
        lines: usize,
        part_size: usize,
        /// The loop whose order matters, because its indices may repeat.
        ordered: Axis<3>,
        /// The other loops.
        shape: Shape<'a>,
    }
}

/// Elements that a CPU moves at a time.
const CPU_RUN: usize = 1024;
/// Elements moved by one task, below which sharing them out does not pay.
const MIN_SPLIT_STEPS: usize = 256;

/// Contiguous operands need one loop before the dimension, and one after it.
fn through_copies(op: &MoveIndexed) -> Result<()> {
    let dim = op.dim;
    let flat = |view: &View| {
        let sizes = view.sizes();
        view.reshaped(&[
            sizes[..dim].iter().product(),
            sizes[dim],
            sizes[dim + 1..].iter().product(),
        ])
    };
    let (indexed, listed) = (&flat(op.indexed)?, &flat(op.listed)?);
    let indices = &Indices { view: flat(&op.indices.view)?, ..*op.indices };
    MoveIndexed { indexed, listed, indices, dim: 1, ..*op }.run()?;
    match op.direction {
        Direction::Gather => op.listed.copy_from(listed),
        _ => op.indexed.copy_from(indexed),
    }
}

pub fn run(
    op @ &MoveIndexed { direction, indexed, listed, indices, dim, .. }: &MoveIndexed,
    device: &Device,
) -> Result<()> {
    let (dtype, gathers, adds) =
        (indexed.dtype(), direction == Direction::Gather, direction == Direction::Add);
    ensure!(gathers || !indexed.layout.repeats_cells(), "{SHARED_CELLS}");
    count_fits_kernels(listed.count())?;
    let layouts = [&indexed.layout, &listed.layout, &indices.view.layout];
    let axis = |along: usize| {
        let mut axis = Axis { size: listed.sizes()[along], ..Axis::of(layouts, along) };
        if along == dim {
            axis.strides[0] = 0;
        }
        axis
    };
    let in_order = adds || direction == Direction::Assign;
    let once = Axis { size: 1, strides: [0; 3] };
    let mut ordered = if in_order { axis(dim) } else { once };
    let free = (0..listed.rank()).rev().filter(|&along| !in_order || along != dim);
    let mut axes = merge_axes(free.map(axis));
    let tuning = device.tuning(dtype);
    let sorts = in_order && sorted::pays(op, tuning);
    if axes.len() > MAX_AXES || (sorts && listed.rank() > MAX_AXES) {
        return through_copies(op);
    }
    if sorts {
        return sorted::scatter(op, device);
    }

    let inner = axes[0];
    // Halves are added one by one.
    let mut whole_runs = inner.strides == [1, 1, 0] && !(adds && dtype == DType::Half);
    // Lines that are far apart would each keep a cache line of their own waiting.
    let in_runs = tuning.family == Family::Cpu
        && (whole_runs || !in_order || inner.strides[1] <= ordered.strides[1]);
    let mut width = if in_runs { inner.size.min(CPU_RUN) } else { 1 };
    let lines =
        inner.size.div_ceil(width) * axes[1..].iter().map(|axis| axis.size).product::<usize>();
    let (size, stride) = (indexed.sizes()[dim], indexed.layout.strides()[dim]);
    let wanted_parts =
        if ordered.size < MIN_SPLIT_STEPS { 1 } else { tuning.parallel_items() / lines };
    let part_size = size.div_ceil(wanted_parts.max(1));
    let tasks =
        Tasks::Items { count: lines * size.div_ceil(part_size), cost: 4 * width * ordered.size };
    if width == 1 && in_order && tuning.family == Family::Cpu && axes.len() < MAX_AXES {
        // The kernel's innermost loop is its quickest, and keeps the order as well.
        (width, whole_runs) = (ordered.size, false);
        axes.insert(0, std::mem::replace(&mut ordered, once));
    }
    let [there, here] =
        if gathers { [Mode::Read, Mode::Write] } else { [Mode::Update, Mode::Read] };
    let spec = Kernel {
        gathers,
        adds,
        indexed: indexed.access(there),
        listed: listed.access(here),
        indices: indices.view.read(),
        fault: device.index_fault(op.op, indices.checked)?,
        size,
        stride,
        width,
        whole_runs,
        lines,
        part_size,
        ordered,
        shape: Shape(&axes),
    };
    device.launch(dtype, tasks, spec)
}
