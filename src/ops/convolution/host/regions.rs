//! Cuts the steps of the windows into boxes whose planes fit in a core's cache.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Axis, Sliding};
use crate::ops::convolution::MAX_DIMS;
use crate::ops::matmul::host::{Table, even_size};

/// The bytes of a region's planes on both sides.
const REGION_BYTES: usize = 512 << 10;
/// The steps in a region. Fewer would not repay packing the filters.
const MIN_STEPS: usize = 384;
const MAX_STEPS: usize = 4096;

pub struct Region {
    pub samples: Range<usize>,
    pub steps: [Range<usize>; MAX_DIMS],
}

impl Region {
    /// The cell of each step, in planes with these strides.
    pub fn table(&self, sample_stride: usize, stride: impl Fn(usize) -> usize) -> Table {
        let wrap =
            |table: Table, dim: usize| table.wrap_range(self.steps[dim].clone(), stride(dim));
        (0..MAX_DIMS)
            .rev()
            .fold(Table::default(), wrap)
            .wrap_range(self.samples.clone(), sample_stride)
    }
}

/// Each array has the samples, and then the windows' dimensions.
pub struct Regions {
    whole: [usize; MAX_DIMS + 1],
    sizes: [usize; MAX_DIMS + 1],
}

impl Regions {
    /// At least `wanted`, if there are steps enough.
    pub fn new(sliding: &Sliding, wanted: usize) -> Self {
        let Sliding { axes, planes, outputs, .. } = sliding;
        let whole =
            std::array::from_fn(|i| if i == 0 { sliding.samples() } else { axes[i - 1].steps });
        let spread: f64 = axes.iter().map(|axis| axis.stride.min(axis.taps) as f64).product();
        let step_bytes =
            (*planes as f64 * spread + *outputs as f64) * sliding.source.dtype().bytes() as f64;
        let fitting = (REGION_BYTES as f64 / step_bytes) as usize;
        let mut room = fitting.min(sliding.steps() / wanted).clamp(MIN_STEPS, MAX_STEPS);
        let mut sizes: [usize; MAX_DIMS + 1] = whole;
        for (size, whole) in sizes.iter_mut().zip(whole).rev() {
            // A little too much is better than a cut.
            *size = if whole <= room + room / 4 { whole } else { even_size(whole, room, 1) };
            room = if *size == whole { (room + whole / 2) / whole } else { 0 }.max(1);
        }
        Self { whole, sizes }
    }

    fn counts(&self) -> [usize; MAX_DIMS + 1] {
        std::array::from_fn(|i| self.whole[i].div_ceil(self.sizes[i]))
    }

    pub fn len(&self) -> usize {
        self.counts().iter().product()
    }

    fn position(&self, mut number: usize) -> [usize; MAX_DIMS + 1] {
        let mut position = self.counts();
        for count in position.iter_mut().rev() {
            (*count, number) = (number % *count, number / *count);
        }
        position
    }

    pub fn get(&self, number: usize) -> Region {
        let position = self.position(number);
        let range = |i: usize| {
            position[i] * self.sizes[i]..self.whole[i].min((position[i] + 1) * self.sizes[i])
        };
        Region { samples: range(0), steps: std::array::from_fn(|dim| range(dim + 1)) }
    }

    /// The regions' numbers, in sets whose windows share no place.
    pub fn rounds(&self, axes: &[Axis; MAX_DIMS]) -> impl Iterator<Item = Vec<usize>> + use<> {
        let mut rounds = BTreeMap::<[usize; MAX_DIMS], Vec<usize>>::new();
        for number in 0..self.len() {
            let position = self.position(number);
            let turn = |dim: usize| {
                let overlapping_steps = axes[dim].reach() / axes[dim].stride;
                position[dim + 1] % (1 + overlapping_steps.div_ceil(self.sizes[dim + 1]))
            };
            rounds.entry(std::array::from_fn(turn)).or_default().push(number);
        }
        rounds.into_values()
    }
}
