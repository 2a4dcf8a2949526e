//! The passes as contractions, on either side.

use super::{Convolution, Pass, RANK};
use crate::error::Result;
use crate::layout::Layout;
use crate::ops::contract::Contraction;
use crate::view::View;

pub fn fill_with_bias(out: &View, bias: Option<&View>) -> Result<()> {
    let Some(bias) = bias else { return out.fill(0.0) };
    out.copy_from(&bias.spread(1, out.sizes())?)
}

/// The same planes, with zeros added so that they cover `span(dim)`, and start where it does.
pub fn padded(view: &View, span: impl Fn(usize) -> [isize; 2]) -> Result<View> {
    let (mut sizes, mut before) = (view.sizes().to_vec(), [0; RANK]);
    for dim in 2..RANK {
        let [first, last] = span(dim - 2);
        before[dim] = first.min(0).unsigned_abs();
        sizes[dim] = before[dim] + sizes[dim].max((last + 1).max(0) as usize);
    }
    if sizes == view.sizes() {
        return Ok(view.clone());
    }
    let whole = View::temporary(&view.place(), &sizes)?;
    let inside = |layout: Layout, dim: usize| layout.narrow(dim, before[dim], view.sizes()[dim]);
    whole.fill(0.0)?;
    whole.map_layout(|layout| (2..RANK).fold(layout, inside)).copy_from(view)?;
    Ok(whole)
}

pub fn strides(operands: [&View; 3], dim: usize) -> [usize; 3] {
    operands.map(|view| view.layout.strides()[dim])
}

impl Convolution {
    /// The planes of `x` and of `y` in one group.
    pub(super) fn group_planes(&self) -> [usize; 2] {
        [&self.x, &self.y].map(|view| view.sizes()[1] / self.groups)
    }

    fn padded_x(&self) -> Result<View> {
        padded(&self.x, |dim| {
            let window = self.windows[dim];
            [-window.pad, window.place(self.y.sizes()[dim + 2] - 1, window.size - 1)]
        })
    }

    /// The loops of `y = filters * patches(x)`, for operands in that order.
    fn patch_product(&self, operands: [&View; 3]) -> Contraction {
        let (mut loops, [planes, outputs]) = (Contraction::default(), self.group_planes());
        for (dim, window) in (2..RANK).zip(self.windows).rev() {
            let [y, tap, x] = strides(operands, dim);
            loops.columns.wrap(self.y.sizes()[dim], [y, 0, x * window.stride]);
            loops.depth.wrap(window.size, [0, tap, x * window.dilation]);
        }
        let [y_sample, filter, x_sample] = strides(operands, 0);
        let [y_plane, filter_plane, x_plane] = strides(operands, 1);
        loops.columns.wrap(self.y.sizes()[0], [y_sample, 0, x_sample]);
        loops.depth.wrap(planes, [0, filter_plane, x_plane]);
        loops.rows.wrap(outputs, [y_plane, filter, 0]);
        loops.batch.wrap(self.groups, [y_plane * outputs, filter * outputs, x_plane * planes]);
        loops
    }

    pub(super) fn contract(&self, pass: Pass) -> Result<()> {
        let Self { x, y, filters, .. } = self;
        match pass {
            Pass::Forward(bias) => {
                let operands = [y, filters, &self.padded_x()?];
                if bias.is_some() {
                    fill_with_bias(y, bias)?;
                }
                self.patch_product(operands).run(operands, 1.0, bias.is_some())
            }
            Pass::Transposed(bias) => self.spread(x, bias),
            Pass::Accumulate(scale) => {
                let (x, y) = (self.padded_x()?.apart_from(filters)?, y.apart_from(filters)?);
                let loops = self.patch_product([&y, filters, &x]).solved_for_a();
                loops.run([filters, &y, &x], scale, true)
            }
        }
    }
}
