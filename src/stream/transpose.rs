//! Large copies between row-major and column-major views, in tiles. An element-wise kernel would
//! touch a new cache line for every element on one side.

use super::{Array, Family, Source, Stream, Words};
use crate::cl::Arg;
use crate::error::Result;
use crate::layout::{Axes, Axis, Grid};

static SOURCE: Source = Source {
    entry: "transpose",
    text: concat!(
        include_str!("../../kernels/transpose8.cl"),
        include_str!("../../kernels/transpose.cl")
    ),
};

/// A smaller copy stays in cache, and gains more by fusing.
const MIN_ELEMENTS: usize = 1 << 16;
const MIN_SIDE: usize = 16;

/// The axis along which `out` is dense, the one along which `source` is, and then the others.
fn axes(out: Array, source: Array) -> Option<Axes<3>> {
    let (walks, mut grid) =
        ([out.layout.walk(), source.layout.walk()], Grid::new(out.layout.count()));
    if !walks.iter().all(|walk| grid.include(walk)) {
        return None;
    }
    let axis = |(size, step)| Axis {
        size,
        strides: [walks[0].stride_at(step), walks[1].stride_at(step), 0],
    };
    let mut axes: Axes<3> = grid.loops().map(axis).collect();
    for side in 0..2 {
        let dense = |axis: &Axis<3>| {
            axis.strides[side] == 1 && axis.strides[1 - side] > 1 && axis.size >= MIN_SIDE
        };
        let at = axes.iter().position(dense)?;
        axes.swap(side, at);
    }
    (axes.len() <= super::kernels::MAX_AXES).then_some(axes)
}

/// Returns false, having done nothing, unless the copy is a large transposition.
pub fn try_copy(stream: &Stream, out: Array, source: Array) -> Result<bool> {
    let large = (MIN_ELEMENTS..i32::MAX as usize).contains(&out.layout.count());
    let side = if stream.tuning.family == Family::Cpu { 64 } else { 32 };
    let fits =
        stream.tuning.family == Family::Cpu || 4 * side * (side + 1) <= stream.info.local_memory;
    let Some(axes) = (large && fits).then(|| axes(out, source)).flatten() else { return Ok(false) };

    let kernel = stream.kernel(&SOURCE, 0, || vec![format!("SIDE {side}")])?;
    let tiles = [0, 1].map(|i| axes[i].size.div_ceil(side));
    let tasks = tiles[0] * tiles[1] * axes[2..].iter().map(|axis| axis.size).product::<usize>();
    let (range, share) = stream.tuning.group_tasks(&kernel, tasks, side * side);
    let mut words = Words::default();
    words
        .sizes([out.layout.offset(), source.layout.offset(), tiles[0], tiles[1], tasks, share])
        .shape(&axes)?;
    stream.launch(&kernel, range, &[words.arg(), Arg::Out(out.buffer), Arg::In(source.buffer)])?;
    if out.layout.count() == out.buffer.len() {
        out.buffer.set_lost(false);
    }
    Ok(true)
}
