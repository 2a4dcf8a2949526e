//! Cuts the steps of the windows into boxes whose planes fit in a core's cache.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Axis;
use crate::ops::convolution::MAX_DIMS;
use crate::ops::matmul::host::{Table, even_size};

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
    /// Of about `room` steps each.
    pub fn new(whole: [usize; MAX_DIMS + 1], mut room: usize) -> Self {
        let mut sizes = whole;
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
