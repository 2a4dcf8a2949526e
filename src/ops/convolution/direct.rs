//! The passes as contractions, on a device.

use super::padding::Padded;
use super::{Convolution, Pass, RANK};
use crate::error::Result;
use crate::ops::contract::{A, B, Contraction, Epilogue};
use crate::view::View;

/// Too few to fill a vector or a tile.
const FEW_PLANES: usize = 12;

/// The stride of a bias, for the rows of a contraction.
pub fn bias_stride(bias: Option<&View>) -> usize {
    bias.map_or(0, |bias| bias.layout.strides()[0])
}

pub fn strides(operands: [&View; 3], dim: usize) -> [usize; 3] {
    operands.map(|view| view.layout.strides()[dim])
}

impl Convolution {
    /// The planes of `x` and of `y` in one group.
    pub(super) fn group_planes(&self) -> [usize; 2] {
        [&self.x, &self.y].map(|view| view.sizes()[1] / self.groups)
    }

    fn padded_x(&self, x: &View) -> Result<Padded> {
        self.padded(x, |dim| {
            let window = self.windows[dim];
            [-window.pad, window.place(self.y.sizes()[dim + 2] - 1, window.size - 1)]
        })
    }

    /// The loops of `y = filters * patches(x)`, for operands in that order.
    fn patch_product(
        &self,
        [y, filters]: [&View; 2],
        x: &Padded,
        bias: Option<&View>,
    ) -> Contraction {
        let (mut loops, [planes, outputs]) = (x.loops(B), self.group_planes());
        let (operands, steps) = ([y, filters, &x.view], x.steps);
        for (dim, window) in (2..RANK).zip(self.windows).rev() {
            let ([y, tap, x], place) = (strides(operands, dim), steps[dim - 2]);
            loops.columns.wrap(self.y.sizes()[dim], [y, place * window.stride, x * window.stride]);
            loops.depth.wrap(window.size, [place * window.dilation, tap, x * window.dilation]);
        }
        let [y_sample, filter, x_sample] = strides(operands, 0);
        let [y_plane, filter_plane, x_plane] = strides(operands, 1);
        loops.columns.wrap(self.y.sizes()[0], [y_sample, 0, x_sample]);
        loops.depth.wrap(planes, [0, filter_plane, x_plane]);
        loops.rows.wrap(outputs, [y_plane, filter, bias_stride(bias)]);
        loops.batch.wrap(self.groups, [y_plane * outputs, filter * outputs, x_plane * planes]);
        loops
    }

    /// Adds to the filters by sliding `y` over `x`, and not `x` under `y`, which needs no stride. The
    /// planes of `x` are then one side of the product by themselves, and can fill its vectors.
    fn accumulate_turned(&self, [x, y]: [&View; 2], scale: f64) -> Result<()> {
        let first = |dim: usize| self.windows[dim].pad - self.windows[dim].reach() as isize;
        let last = |dim: usize| self.windows[dim].pad + x.sizes()[dim + 2] as isize - 1;
        let y = self.padded(y, |dim| [first(dim), last(dim)])?;
        let operands = [&self.filters, &y.view, x];
        let (mut loops, [planes, outputs]) = (y.loops(A), self.group_planes());
        for (dim, window) in (2..RANK).zip(self.windows).rev() {
            let ([tap, y_step, x_step], place) = (strides(operands, dim), y.steps[dim - 2]);
            let back = |step: usize| (step * window.dilation).wrapping_neg();
            loops.rows.wrap(window.size, [tap, back(y_step), back(place)]);
            loops.depth.wrap(x.sizes()[dim], [place, y_step, x_step]);
            let start = (window.pad - first(dim - 2).min(0)) as usize;
            loops.advance([0, start * y_step, 0], start * place);
        }
        let [filter, y_sample, x_sample] = strides(operands, 0);
        let [filter_plane, y_plane, x_plane] = strides(operands, 1);
        loops.depth.wrap(x.sizes()[0], [0, y_sample, x_sample]);
        loops.rows.wrap(outputs, [filter, y_plane, 0]);
        loops.columns.wrap(planes, [filter_plane, 0, x_plane]);
        loops.batch.wrap(self.groups, [filter * outputs, y_plane * outputs, x_plane * planes]);
        loops.run(operands, Epilogue::Add(scale))
    }

    pub(super) fn contract(&self, pass: Pass) -> Result<()> {
        let Self { x, y, filters, .. } = self;
        match pass {
            Pass::Forward(bias) => {
                let x = self.padded_x(x)?;
                let loops = self.patch_product([y, filters], &x, bias);
                loops.run([y, filters, &x.view], Epilogue::Store(bias))
            }
            Pass::Transposed(bias) => self.spread(x, bias),
            Pass::Accumulate(scale) => {
                let (y, [planes, outputs]) = (y.apart_from(filters)?, self.group_planes());
                let has_stride = self.windows.iter().any(|window| window.stride > 1);
                if outputs < FEW_PLANES && planes > outputs && !has_stride {
                    return self.accumulate_turned([&x.apart_from(filters)?, &y], scale);
                }
                let x = self.padded_x(&x.apart_from(filters)?)?;
                let loops = self.patch_product([&y, filters], &x, None).solved_for_a();
                loops.run([filters, &y, &x.view], Epilogue::Add(scale))
            }
        }
    }
}
