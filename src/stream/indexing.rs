//! Gather and scatter on a device.

use super::{Array, Family, Source, Stream, Words, scatter_sorted};
use crate::backend::{Indices, Scatter};
use crate::cl::{Arg, Buffer};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::{Axis, merge_axes};

static SOURCE: Source =
    Source { entry: "move_indexed", text: include_str!("../../kernels/indexing.cl") };

/// Elements with one index that a CPU moves at a time.
const CPU_RUN: usize = 256;
/// Elements moved by one task, below which sharing them out does not pay.
const MIN_SPLIT_STEPS: usize = 256;

/// Gathers from `indexed` into `listed` when there is no mode; otherwise scatters the other way.
pub fn move_indexed(
    stream: &Stream,
    mode: Option<Scatter>,
    indexed: Array,
    listed: Array,
    indices: &Indices<Buffer>,
) -> Result<()> {
    if let Some(mode @ (Scatter::Assign | Scatter::Add)) = mode
        && scatter_sorted::pays(stream, listed.layout, indices.dim)
    {
        return scatter_sorted::scatter(stream, mode, [indexed, listed], indices);
    }
    let variant = match mode {
        None => 0,
        Some(Scatter::Assign | Scatter::Fill) => 1,
        Some(Scatter::Add) => 2,
    };
    let kernel = stream.kernel(&SOURCE, variant, || vec![format!("MODE {variant}")])?;
    let (fault, op) = stream.index_fault_word(indices.op, indices.array.buffer, indices.checked)?;

    let layouts = [indexed.layout, listed.layout, indices.array.layout];
    let axis = |dim: usize| {
        let mut axis = Axis { size: listed.layout.sizes()[dim], ..Axis::of(layouts, dim) };
        if dim == indices.dim {
            axis.strides[0] = 0;
        }
        axis
    };
    let in_order = matches!(mode, Some(Scatter::Assign | Scatter::Add));
    let ordered = if in_order { axis(indices.dim) } else { Axis { size: 1, strides: [0; 3] } };
    let free = (0..listed.layout.rank()).rev().filter(|&dim| !in_order || dim != indices.dim);
    let axes = merge_axes(free.map(axis));

    let inner = axes[0];
    let in_runs =
        stream.tuning.family == Family::Cpu && inner.strides[2] == 0 && inner.strides[0] > 0;
    let width = if in_runs { inner.size.min(CPU_RUN) } else { 1 };
    let lines =
        inner.size.div_ceil(width) * axes[1..].iter().map(|axis| axis.size).product::<usize>();
    let (size, stride) =
        (indexed.layout.sizes()[indices.dim], indexed.layout.strides()[indices.dim]);
    let wanted_parts =
        if ordered.size < MIN_SPLIT_STEPS { 1 } else { stream.tuning.parallel_items() / lines };
    let part_size = size.div_ceil(wanted_parts.max(1));
    let parts = size.div_ceil(part_size);
    let (range, share) = stream.tuning.item_tasks(&kernel, lines * parts, 4 * width * ordered.size);

    let is_integer = usize::from(indices.array.buffer.dtype() == DType::Int);
    let mut words = Words::default();
    words.sizes(layouts.map(|layout| layout.offset()));
    words.sizes([size, stride, is_integer, op, width, lines, parts, part_size, share]);
    words.axis(&ordered).shape(&axes)?;
    let (there, here) = match mode {
        None => (Arg::In(indexed.buffer), Arg::Out(listed.buffer)),
        Some(_) => (Arg::Out(indexed.buffer), Arg::In(listed.buffer)),
    };
    stream.launch(
        &kernel,
        range,
        &[words.arg(), there, here, Arg::In(indices.array.buffer), Arg::Out(&fault)],
    )
}
