//! Winograd's convolution on a device. Tiles and filters are transformed into 6 x 6 points each, so
//! that a convolution is 36 matrix products. Filters of 3 x 3 then need a quarter of the
//! multiplications, and those of 5 x 5 about a third.
//!
//! With `d` a tile of the input, `g` a filter and `e` a tile of the output's gradient:
//!
//! ```text
//! output        = A' [(G g G') . (B' d B)] A
//! g's gradient  = G' [(A e A') . (B' d B)] G
//! ```

mod cpu;
mod filters;
mod gpu;

use std::sync::atomic::Ordering;

use super::{Convolution, Pass};
use crate::device::kernel::record;
use crate::device::settings::PREFERENCES;
use crate::device::{Device, Family};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Window;
use crate::view::View;
use filters::Filters;

const POINTS: usize = 36;
/// With fewer planes the transforms of the tiles cost more than they save.
const MIN_PLANES: usize = 16;
/// In multiply-adds, for each pair of planes: the transform of their filter, and its way through memory.
const FILTER_COST: usize = 400;
/// The most floats of transformed filters in one buffer, which a CPU's last cache can hold.
const MAX_FILTER_POINTS: usize = 5 << 20;
/// The filters are cut into slices of a multiple of this many outputs.
const SLICE_UNIT: usize = 64;

record! {
    /// A lifted operand's sizes and strides.
    Images {
        samples: usize,
        planes: usize,
        frames: usize,
        height: usize,
        width: usize,
        sample: usize,
        plane: usize,
        frame: usize,
        row: usize,
        column: usize,
    }
}

impl Images {
    fn of(view: &View) -> Self {
        let (&[samples, planes, frames, height, width], &[sample, plane, frame, row, column]) =
            (view.sizes(), view.layout.strides())
        else {
            unreachable!("a lifted operand")
        };
        Self { samples, planes, frames, height, width, sample, plane, frame, row, column }
    }

    /// Turns each image by half a circle, and gives the cell that is now its first.
    fn turn(&mut self) -> usize {
        let Self { frames, height, width, frame, row, column, .. } = self;
        let mut origin = 0;
        for (size, stride) in [(frames, frame), (height, row), (width, column)] {
            origin += (*size - 1) * *stride;
            *stride = stride.wrapping_neg();
        }
        origin
    }
}

/// A convolution with no stride, from `x` to `y`.
#[derive(Clone, Copy)]
pub struct Winograd<'a> {
    device: &'a Device,
    x: &'a View,
    y: &'a View,
    windows: [Window; 3],
}

impl<'a> Winograd<'a> {
    /// None where a contraction is as fast. Only the shapes and the kind of device decide.
    pub fn suited(convolution: &'a Convolution, pass: Pass, device: &'a Device) -> Option<Self> {
        let &Convolution { ref x, ref y, windows: windows @ [_, down, across], groups, .. } =
            convolution;
        let applies = PREFERENCES.winograd.load(Ordering::Relaxed)
            && (x.dtype(), groups) == (DType::Float, 1)
            && windows.iter().all(|window| window.stride == 1)
            && down.size == across.size
            && (3..=5).contains(&down.size)
            && x.sizes()[1].min(y.sizes()[1]) >= MIN_PLANES;
        let own = match pass {
            Pass::Transposed(_) => Self { device, x: y, y: x, windows: windows.map(turned) },
            _ => Self { device, x, y, windows },
        };
        // A transposed contraction multiplies zeros to fill `x`, up to a point.
        let places = |view: &View| view.count() / view.sizes()[1];
        let direct = || places(own.y).min(5 * places(y) / 2) * down.size * across.size;
        let saves = || match own.is_fused() {
            _ if PREFERENCES.winograd_always.load(Ordering::Relaxed) => true,
            true => 5 * (own.tiles() * POINTS + FILTER_COST) < 4 * direct(),
            false => own.saves_on_gpu(direct()),
        };
        let slice = || POINTS * (SLICE_UNIT * own.x.sizes()[1] * windows[0].size + SLICE_UNIT);
        let fits = || if own.is_fused() { own.fits_cpu() } else { own.fits_gpu() };
        let runs = || fits() && 2 * slice() <= device.most_elements(DType::Float);
        (applies && saves() && runs()).then_some(own)
    }

    fn is_fused(&self) -> bool {
        self.device.tuning(DType::Float).family == Family::Cpu
    }

    /// The side of a filter.
    fn taps(&self) -> usize {
        self.windows[2].size
    }

    /// The side of a tile of the output.
    fn step(&self) -> usize {
        7 - self.taps()
    }

    /// The tiles that cover `length` places along a dimension. Dilated ones interleave.
    fn tiles_along(&self, dim: usize, length: usize) -> usize {
        let dilation = self.windows[dim].dilation;
        let span = self.step() * dilation;
        length / span * dilation + dilation.min(length % span)
    }

    fn tiles(&self) -> usize {
        let y = Images::of(self.y);
        y.samples * y.frames * self.tiles_along(1, y.height) * self.tiles_along(2, y.width)
    }

    pub fn run(&self, filters: &View, pass: Pass) -> Result<()> {
        let (bias, turned) = match pass {
            Pass::Forward(bias) => (bias, false),
            Pass::Transposed(bias) => (bias, true),
            Pass::Accumulate(scale) if self.is_fused() => {
                return self.accumulate_on_cpu(filters, scale);
            }
            Pass::Accumulate(scale) => return self.accumulate_on_gpu(filters, scale),
        };
        let filters = filters.map_layout(|layout| layout.transpose(0, usize::from(turned)));
        let Images { samples: outputs, planes, frames, .. } = Images::of(&filters);
        let most = match self.is_fused() {
            // Rounding a slice up adds half of a buffer at most.
            true => MAX_FILTER_POINTS.min(self.device.most_elements(DType::Float) / 2),
            false => self.device.most_elements(DType::Float),
        };
        let slices = (POINTS * outputs * planes * frames).div_ceil(most);
        let size = outputs.div_ceil(slices).next_multiple_of(SLICE_UNIT);
        (0..outputs).step_by(size).try_for_each(|first| {
            let slice = |view: &View, dim| {
                view.map_layout(|layout| layout.narrow(dim, first, size.min(outputs - first)))
            };
            let part = Winograd { y: &slice(self.y, 1), ..*self };
            let filters = Filters { weights: &slice(&filters, 0), turned };
            let bias = bias.map(|bias| slice(bias, 0));
            match self.is_fused() {
                true => part.convolve_on_cpu(filters, bias.as_ref()),
                false => part.convolve_on_gpu(filters, bias.as_ref()),
            }
        })
    }
}

/// The window of the transposed pass, which is a convolution with the filters turned.
fn turned(window: Window) -> Window {
    Window { pad: window.reach() as isize - window.pad, ..window }
}
