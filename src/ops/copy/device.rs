//! Copies on a device. They are element-wise steps, but for large ones between row-major and
//! column-major views, where that would touch a new cache line for every element on one side.

use super::Copy;
use crate::device::kernel::{In, MAX_AXES, Out, Shape, Tasks, kernel};
use crate::device::{Device, Family};
use crate::error::Result;
use crate::expr::{Input, arithmetic};
use crate::layout::{Axes, Axis, Grid};
use crate::ops::map;
use crate::view::View;

kernel! {
    Transpose<'a>: "transpose" in ["copy/transpose8.cl", "copy/transpose.cl"];
    defines { side: usize }
    arguments {
        out: Out<'a>,
        source: In<'a>,
        tile: [usize; 2],
        tiles_across: usize,
        tiles_down: usize,
        shape: Shape<'a>,
    }
}

/// A smaller copy stays in cache, and gains more by fusing.
const MIN_ELEMENTS: usize = 1 << 16;
/// A GPU would leave most of a narrower tile's work-items idle.
const MIN_GPU_SIDE: usize = 16;

/// The axis along which `out` is dense, the one along which `source` is, and then the others.
fn axes(out: &View, source: &View, min_side: usize) -> Option<Axes<3>> {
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
            axis.strides[side] == 1 && axis.strides[1 - side] > 1 && axis.size >= min_side
        };
        let at = axes.iter().position(dense)?;
        axes.swap(side, at);
    }
    (axes.len() <= MAX_AXES).then_some(axes)
}

pub fn run(&Copy { out, source }: &Copy, device: &Device) -> Result<()> {
    let dtype = out.dtype();
    let is_cpu = device.tuning(dtype).family == Family::Cpu;
    let (side, min_side) = if is_cpu { (64, 2) } else { (32, MIN_GPU_SIDE) };
    let pays = (MIN_ELEMENTS..i32::MAX as usize).contains(&out.count())
        && source.dtype() == dtype
        && !out.layout.repeats_cells()
        && (is_cpu || dtype.bytes() * side * (side + 1) <= device.info.local_memory);
    let Some(axes) = pays.then(|| axes(out, source, min_side)).flatten() else {
        return map::apply(&arithmetic::COPY, out, &[Input::Tensor(source)]);
    };
    // A CPU's narrow tile is the longer for it, as when the channels of a picture change places.
    let tile =
        [1, 0].map(|other| if is_cpu { side * (side / axes[other].size).max(1) } else { side });
    let [tiles_across, tiles_down] = [0, 1].map(|i| axes[i].size.div_ceil(tile[i]));
    let count =
        tiles_across * tiles_down * axes[2..].iter().map(|axis| axis.size).product::<usize>();
    let (out, source, shape) = (out.write(), source.read(), Shape(&axes));
    let spec = Transpose { side, out, source, tile, tiles_across, tiles_down, shape };
    device.launch(dtype, Tasks::Groups { count, cost: side * side }, spec)
}
