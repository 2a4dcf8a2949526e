//! The transposed pass, in which each element of `y` spreads over its window in `x`. Both ways of
//! doing it gather, so that no two work-items write one cell.

use super::direct::{bias_stride, strides};
use super::{Convolution, MAX_DIMS, RANK, fill_with_bias};
use crate::error::Result;
use crate::expr::Input::Tensor as Operand;
use crate::expr::arithmetic;
use crate::layout::Window;
use crate::ops::contract::{B, Contraction, Epilogue};
use crate::ops::map;
use crate::ops::resample::{Resampling, Rule};
use crate::view::View;

/// The most elements in a buffer of patches on a CPU.
const MAX_CPU_PATCHES: usize = 1 << 21;
/// In multiply-adds, on a CPU and on a GPU: the cost of loading one element of `y` for each tap, and
/// of storing and folding one of a patch.
const CPU_COSTS: [f64; 2] = [4.0, 150.0];
const GPU_COSTS: [f64; 2] = [16.0, 40.0];

/// The places of `x` with one remainder by the stride, and the taps that reach them.
#[derive(Clone, Copy)]
struct Phase {
    place: usize,
    tap: usize,
    taps: usize,
    /// From one of the taps to the next.
    tap_step: usize,
}

fn phases(window: Window, length: usize) -> Vec<Phase> {
    let remainder = |tap| window.place(0, tap).rem_euclid(window.stride as isize) as usize;
    let tap_step = (1..window.size).find(|&tap| remainder(tap) == remainder(0));
    let tap_step = tap_step.unwrap_or(window.size);
    let phase = |tap: usize| {
        let taps = (window.size - tap).div_ceil(tap_step);
        Phase { place: remainder(tap), tap, taps, tap_step }
    };
    (0..tap_step).map(phase).filter(|phase| phase.place < length).collect()
}

impl Convolution {
    /// Whether the windows neither overlap nor leave `x`, so that each tap has a place of its own.
    pub(super) fn is_apart(&self, dim: usize) -> bool {
        let (window, [length, steps]) = (self.windows[dim], self.lengths(dim));
        (steps == 1 || window.reach() < window.stride)
            && window.pad == 0
            && window.place(steps - 1, window.size - 1) < length as isize
    }

    /// Adds the loops over samples, planes and groups, for the result, the filters and `y`.
    fn wrap_planes(&self, loops: &mut Contraction, operands: [&View; 3], bias: Option<&View>) {
        let [planes, outputs] = self.group_planes();
        let [x_sample, filter, y_sample] = strides(operands, 0);
        let [x_plane, filter_plane, y_plane] = strides(operands, 1);
        loops.columns.wrap(operands[0].sizes()[0], [x_sample, 0, y_sample]);
        loops.rows.wrap(planes, [x_plane, filter_plane, bias_stride(bias)]);
        loops.depth.wrap(outputs, [0, filter, y_plane]);
        loops.batch.wrap(self.groups, [x_plane * planes, filter * outputs, y_plane * outputs]);
    }

    /// Writes `x`, which stands for `self.x`.
    pub(super) fn spread(&self, x: &View, bias: Option<&View>) -> Result<()> {
        let [planes, outputs] = self.group_planes().map(|count| count as f64);
        // The phases also multiply the zeros around `y`.
        let waste = (0..MAX_DIMS).filter(|&dim| !self.is_apart(dim)).map(|dim| {
            let [length, steps] = self.lengths(dim);
            length as f64 / (steps * self.windows[dim].stride) as f64
        });
        let [loading, folding] = if self.is_on_cpu() { CPU_COSTS } else { GPU_COSTS };
        let cheaper = (0..MAX_DIMS).any(|dim| !self.is_apart(dim))
            && 1.0 + folding / outputs < waste.product::<f64>() * (1.0 + loading / planes);
        let sample = (0..MAX_DIMS).fold(x.sizes()[1], |count, dim| {
            count.saturating_mul(self.lengths(dim)[1] * self.windows[dim].size)
        });
        let most = self.scratch(MAX_CPU_PATCHES);
        if cheaper && sample <= most {
            return self.by_patches(x, bias, most / sample);
        }
        self.by_phases(x, bias)
    }

    /// Computes the patches of a few samples at a time, and folds them into `x`. This suits few
    /// planes, such as an image's, and small ones.
    fn by_patches(&self, x: &View, bias: Option<&View>, samples: usize) -> Result<()> {
        let batch = x.sizes()[0];
        for first in (0..batch).step_by(samples) {
            let [x, y] = [x, &self.y].map(|view| {
                view.map_layout(|layout| layout.narrow(0, first, samples.min(batch - first)))
            });
            let sizes: [usize; RANK] = std::array::from_fn(|dim| match dim {
                0 | 1 => x.sizes()[dim],
                _ => y.sizes()[dim] * self.windows[dim - 2].size,
            });
            let patches = View::temporary(&x.place(), &sizes)?;
            let operands = [&patches, &self.filters, &y];
            let mut loops = Contraction::default();
            for (dim, window) in (2..RANK).zip(self.windows).rev() {
                let ([place, tap, step], steps) = (strides(operands, dim), y.sizes()[dim]);
                loops.rows.wrap(window.size, [place * steps, tap, 0]);
                loops.columns.wrap(steps, [place, 0, step]);
            }
            self.wrap_planes(&mut loops, operands, None);
            loops.run(operands, Epilogue::Store(None))?;
            Resampling::new([x, patches], Rule::Patches, &self.windows, true)?.blend()?;
        }
        let Some(bias) = bias else { return Ok(()) };
        map::apply(&arithmetic::ADD, x, &[Operand(x), Operand(&bias.spread(1, x.sizes())?)])
    }

    /// The first and last places of `y` that the phases read.
    fn span(&self, dim: usize) -> [isize; 2] {
        let window @ Window { pad, stride, .. } = self.windows[dim];
        let ends = [pad - window.reach() as isize, self.lengths(dim)[0] as isize - 1 + pad];
        if self.is_apart(dim) { [0, 0] } else { ends.map(|end| end / stride as isize) }
    }

    /// Adds the loops of one dimension, which gives a product for each of its phases. `unit` is the
    /// padded operand's step along it.
    fn split(
        &self,
        mut loops: Contraction,
        operands: [&View; 3],
        dim: usize,
        unit: usize,
    ) -> Vec<Contraction> {
        let (window, [length, steps]) = (self.windows[dim], self.lengths(dim));
        let [place, tap, step] = strides(operands, dim + 2);
        if self.is_apart(dim) {
            loops.rows.wrap(window.size, [place * window.dilation, tap, 0]);
            loops.columns.wrap(steps, [place * window.stride, 0, step]);
            return vec![loops];
        }
        let product = |phase: Phase| {
            let mut loops = loops.clone();
            let distance = phase.place as isize - window.place(0, phase.tap);
            let first = distance / window.stride as isize - self.span(dim)[0].min(0);
            let starts = [phase.place * place, phase.tap * tap, first as usize * step];
            loops.advance(starts, first as usize * unit);
            let back = |step: usize| {
                (phase.tap_step * window.dilation / window.stride * step).wrapping_neg()
            };
            loops.depth.wrap(phase.taps, [back(unit), phase.tap_step * tap, back(step)]);
            let count = (length - phase.place).div_ceil(window.stride);
            loops.columns.wrap(count, [place * window.stride, unit, step]);
            loops
        };
        phases(window, length).into_iter().map(product).collect()
    }

    /// Each phase is a convolution of `y` with some of the taps, backwards and with no stride.
    fn by_phases(&self, x: &View, bias: Option<&View>) -> Result<()> {
        let y = self.padded(&self.y, |dim| self.span(dim))?;
        let (operands, mut products) = ([x, &self.filters, &y.view], vec![y.loops(B)]);
        for dim in (0..MAX_DIMS).rev() {
            let split = |loops| self.split(loops, operands, dim, y.steps[dim]);
            products = products.into_iter().flat_map(split).collect();
        }
        products.iter_mut().for_each(|loops| self.wrap_planes(loops, operands, bias));
        let covered: usize = products.iter().map(Contraction::results).sum();
        if covered < x.count() {
            fill_with_bias(x, bias)?;
        }
        products.into_iter().try_for_each(|loops| loops.run(operands, Epilogue::Store(bias)))
    }
}
