//! Convolution in up to three dimensions, with stride, padding, dilation and groups. Each pass is
//! a contraction over a copy with zeros around it, if it needs any.
//!
//! In all passes `x` is the side that the windows slide over, and `y` has an element for each step.

mod transposed;
mod winograd;

use super::contraction::Contraction;
use super::expect_floats;
use super::window::{MAX_DIMS, Window};
use crate::backend::Scale;
use crate::error::{Result, ensure};
use crate::expr::Reduction;
use crate::layout::Layout;
use crate::tensor::{View, reduce};
use winograd::Winograd;
pub use winograd::allow_winograd;

/// The dimensions of a lifted operand: batch or filters, planes, and then those of the windows.
const RANK: usize = 2 + MAX_DIMS;

/// Gives a batch, or one sample, all `RANK` dimensions.
fn lift(view: &View, dims: usize) -> Result<View> {
    expect_floats(view)?;
    ensure!(
        view.rank() == dims + 1 || view.rank() == dims + 2,
        "expected {} or {} dimensions, not {}",
        dims + 1,
        dims + 2,
        view.layout.shape()
    );
    Ok(view.map_layout(|layout| {
        let batch = if layout.rank() == dims + 1 { layout.unsqueeze(0) } else { layout };
        (dims..MAX_DIMS).fold(batch, |layout, _| layout.unsqueeze(2))
    }))
}

/// Lifts filters, of which each may be stored as one row.
fn lift_filters(filters: &View, planes: usize, windows: &[Window]) -> Result<View> {
    let mut sizes = vec![filters.sizes().first().copied().unwrap_or(0), planes];
    sizes.extend(windows.iter().map(|window| window.size));
    if filters.rank() == 2 {
        let dense = Layout::contiguous(&sizes, 0)?;
        if dense.count() == filters.count() {
            let strides = filters.layout.strides();
            let stride_of =
                |dim| Some(if dim == 0 { strides[0] } else { dense.strides()[dim] * strides[1] });
            let layout = Layout::strided(&sizes, stride_of, filters.layout.offset())?;
            return lift(&filters.with_layout(layout), windows.len());
        }
    }
    filters.layout.expect_sizes("the weight", &sizes)?;
    lift(filters, windows.len())
}

fn fill_with_bias(out: &View, bias: Option<&View>) -> Result<()> {
    let Some(bias) = bias else { return out.fill(0.0) };
    out.copy_from(&bias.spread(1, out.sizes())?)
}

/// The same planes, with zeros added so that they cover `span(dim)`, and start where it does.
fn padded(view: &View, span: impl Fn(usize) -> [isize; 2]) -> Result<View> {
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

fn strides(operands: [&View; 3], dim: usize) -> [usize; 3] {
    operands.map(|view| view.layout.strides()[dim])
}

pub struct Convolution {
    x: View,
    y: View,
    filters: View,
    windows: [Window; MAX_DIMS],
    groups: usize,
}

impl Convolution {
    /// `x` and `y` may have any lengths: windows that leave `x` see zeros.
    pub fn new([x, y, filters]: [&View; 3], groups: usize, given: &[Window]) -> Result<Self> {
        ensure!(given.iter().all(|window| window.pad >= 0), "the padding cannot be negative");
        let (x, y) = (lift(x, given.len())?, lift(y, given.len())?);
        let (planes, outputs) = (x.sizes()[1], y.sizes()[1]);
        ensure!(
            groups > 0 && planes % groups == 0 && outputs % groups == 0,
            "{planes} and {outputs} planes do not divide into {groups} groups"
        );
        let filters = lift_filters(filters, planes / groups, given)?;
        ensure!(filters.sizes()[0] == outputs, "the weight does not have {outputs} filters");
        ensure!(x.sizes()[0] == y.sizes()[0], "the batch sizes differ");
        let mut windows = [Window::UNIT; MAX_DIMS];
        windows[MAX_DIMS - given.len()..].copy_from_slice(given);
        Ok(Self { x, y, filters, windows, groups })
    }

    /// The planes of `x` and of `y` in one group.
    fn group_planes(&self) -> [usize; 2] {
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
        let (mut loops, [planes, outputs]) = (Contraction::over(operands), self.group_planes());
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

    /// Lets `write` fill `out`, with the bias as a vector apart from it.
    fn write(
        &self,
        [out, source]: [&View; 2],
        bias: Option<View>,
        write: impl FnOnce(&View, Option<&View>) -> Result<()>,
    ) -> Result<()> {
        let bias =
            bias.map(|bias| bias.reshaped(&out.sizes()[1..2])?.apart_from(out)).transpose()?;
        out.write_apart(&[source, &self.filters], |out| write(out, bias.as_ref()))
    }

    /// Writes `y`.
    pub fn forward(&self, bias: Option<View>) -> Result<()> {
        self.write([&self.y, &self.x], bias, |y, bias| {
            if let Some(winograd) = Winograd::suited(self) {
                return winograd.convolve([y, &self.x, &self.filters], bias, false);
            }
            let operands = [y, &self.filters, &self.padded_x()?];
            if bias.is_some() {
                fill_with_bias(y, bias)?;
            }
            self.patch_product(operands).run(operands, 1.0, bias.is_some())
        })
    }

    /// Adds the gradient of the filters to them, when `y` is the gradient of the output.
    pub fn accumulate(&self, scale: f64) -> Result<()> {
        let filters = &self.filters;
        ensure!(!filters.layout.repeats_cells(), "the weight's gradient is an expanded view");
        if let Some(winograd) = Winograd::suited(self) {
            return winograd.accumulate([&self.x, &self.y, filters], scale);
        }
        let (x, y) = (self.padded_x()?.apart_from(filters)?, self.y.apart_from(filters)?);
        let loops = self.patch_product([&y, filters, &x]).solved_for_a();
        loops.run([filters, &y, &x], scale, true)
    }

    /// Writes `x`: the gradient of the input, or the output of a transposed convolution.
    pub fn transposed(&self, bias: Option<View>) -> Result<()> {
        self.write([&self.x, &self.y], bias, |x, bias| {
            if let Some(winograd) = Winograd::suited(self) {
                return winograd.convolve([x, &self.y, &self.filters], bias, true);
            }
            self.spread(x, bias)
        })
    }
}

/// Adds the sum of each plane, over the batch and `dims` dimensions, to the gradient of a bias.
pub fn accumulate_bias(sums: &View, planes: &View, dims: usize, scale: f64) -> Result<()> {
    ensure!((1..=MAX_DIMS).contains(&dims), "planes have 1 to {MAX_DIMS} dimensions");
    let planes = lift(planes, dims)?.apart_from(sums)?;
    sums.layout.expect_sizes("the bias's gradient", &planes.sizes()[1..2])?;
    ensure!(!sums.layout.repeats_cells(), "the bias's gradient is an expanded view");
    let sums = sums.spread(1, &[1, sums.count(), 1, 1, 1])?;
    reduce::into_view(Reduction::Sum, &sums, [&planes; 2], Scale { alpha: scale, beta: 1.0 })
}
