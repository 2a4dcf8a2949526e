//! Convolution in up to three dimensions, with stride, padding, dilation and groups. On a device each
//! pass is Winograd's, or a contraction.
//!
//! In all passes `x` is the side that the windows slide over, and `y` has an element for each step.

mod direct;
mod host;
mod padding;
mod pieces;
mod transposed;
mod winograd;

use super::reduce::Reduce;
use super::{Primitive, Scale};
use crate::device::{Device, Family};
use crate::error::{Result, ensure};
use crate::expr::reductions;
use crate::layout::{Layout, MAX_WINDOW_DIMS as MAX_DIMS, Window};
use crate::view::View;
use winograd::Winograd;

/// The dimensions of a lifted operand: batch or filters, planes, and then those of the windows.
const RANK: usize = 2 + MAX_DIMS;

/// The elements that are padded at a time: within a CPU's last cache.
const CPU_PIECE: usize = 1 << 21;

/// Gives a batch, or one sample, all `RANK` dimensions.
fn lift(view: &View, dims: usize) -> Result<View> {
    view.expect_floats()?;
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

#[derive(Clone)]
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

    /// The lengths of `x` and of `y` along one of the windows' dimensions.
    fn lengths(&self, dim: usize) -> [usize; 2] {
        [&self.x, &self.y].map(|view| view.sizes()[dim + 2])
    }

    /// Whether its device runs the CPU family's kernels.
    fn is_on_cpu(&self) -> bool {
        self.x.device().is_some_and(|device| device.tuning(self.x.dtype()).family == Family::Cpu)
    }

    /// The elements of a working buffer on its device, which is `on_cpu` at most in that family.
    fn scratch(&self, on_cpu: usize) -> usize {
        let (device, lane) = (self.x.device().expect("on a device"), self.x.dtype().lane());
        match self.is_on_cpu() {
            true => on_cpu.min(device.most_elements(lane)),
            false => device.scratch_elements(lane),
        }
    }

    /// The operand that a pass writes.
    fn written(&mut self, pass: Pass) -> &mut View {
        match pass {
            Pass::Forward(_) => &mut self.y,
            Pass::Transposed(_) => &mut self.x,
            Pass::Accumulate(_) => &mut self.filters,
        }
    }

    /// Calls `run` with operands of a lane's type, of which the written one is apart from the rest.
    fn staged(&self, pass: Pass, run: impl Fn(&Self, Pass) -> Result<()>) -> Result<()> {
        let mut staged = self.clone();
        let out = staged.written(pass).clone();
        let (bias, inputs) = match pass {
            Pass::Forward(bias) => (bias, vec![&self.x, &self.filters]),
            Pass::Transposed(bias) => (bias, vec![&self.y, &self.filters]),
            Pass::Accumulate(_) => (None, Vec::new()),
        };
        let as_vector =
            |bias: &View| bias.reshaped(&out.sizes()[1..2])?.apart_from(&out)?.widened();
        let bias = bias.map(as_vector).transpose()?;
        let pass = match pass {
            Pass::Forward(_) => Pass::Forward(bias.as_ref()),
            Pass::Transposed(_) => Pass::Transposed(bias.as_ref()),
            Pass::Accumulate(scale) => Pass::Accumulate(scale),
        };
        let widened = |piece: &Self| {
            let mut staged = piece.clone();
            let out = staged.written(pass).clone();
            out.write_widened(matches!(pass, Pass::Accumulate(_)), |out| {
                *staged.written(pass) = out.clone();
                for operand in [&mut staged.x, &mut staged.y, &mut staged.filters] {
                    *operand = operand.widened()?;
                }
                run(&staged, pass)
            })
        };
        out.write_apart(&inputs, |out| {
            *staged.written(pass) = out.clone();
            staged.within_limit(pass, &widened)
        })
    }
}

#[derive(Clone, Copy)]
pub enum Pass<'a> {
    /// Writes `y`, with a bias.
    Forward(Option<&'a View>),
    /// Writes `x`: the gradient of the input, or the output of a transposed convolution.
    Transposed(Option<&'a View>),
    /// Adds their gradient to the filters, times a scale, when `y` is the gradient of the output.
    Accumulate(f64),
}

pub struct Convolve<'a>(pub &'a Convolution, pub Pass<'a>);

impl<'a> Primitive<'a> for Convolve<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [&self.0.x, &self.0.y, &self.0.filters].into_iter()
    }

    fn check(&self) -> Result<()> {
        let writes_filters = matches!(self.1, Pass::Accumulate(_));
        ensure!(
            !writes_filters || !self.0.filters.layout.repeats_cells(),
            "the weight's gradient is an expanded view"
        );
        Ok(())
    }

    fn on_host(self) -> Result<()> {
        self.0.staged(self.1, host::run)
    }

    fn on_device(self, device: &Device) -> Result<()> {
        self.0.staged(self.1, |convolution, pass| {
            match Winograd::suited(convolution, pass, device) {
                Some(winograd) => winograd.run(&convolution.filters, pass),
                None => convolution
                    .in_pieces(pass, convolution.scratch(CPU_PIECE), |piece| piece.contract(pass)),
            }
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
    let scale = Scale { alpha: scale, beta: 1.0 };
    Reduce { scale, ..Reduce::of(&reductions::SUM, &sums, [&planes; 2]) }.run()
}
