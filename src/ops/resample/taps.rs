//! Which places along one dimension each result reads, and with what weights. Pooling, upsampling
//! and padding differ only in this table, and their gradients read its transpose.

use crate::error::{Result, bail, ensure};
use crate::layout::Window;

/// Bounds a table's memory.
const MAX_ENTRIES: usize = 1 << 26;
/// Rows are padded to whole vectors of any width.
const ROW_MULTIPLE: usize = 16;
/// Stands for no place. A result's real taps come first.
const NONE: i32 = -1;
/// Stands for places that lie too far apart for `bases`.
const SCATTERED: i32 = -2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// A window's taps, with zeros for padding.
    Sum,
    /// The same, divided by the taps that lie in the source or its padding.
    Mean,
    /// The same, divided by the taps that lie in the source.
    MeanInside,
    /// The mean of an equal share of the source, rounded outwards.
    Adaptive,
    /// The same shares, with their edges rounded as in Torch7's adaptive max pooling.
    AdaptiveLargest,
    /// Every place that a fractional pooling's window could cover, whatever its random shift.
    Fractional,
    /// Every tap of every window, as one result each: first all the windows' first taps.
    Patches,
    Nearest,
    /// Interpolation, with the ends aligned.
    Linear,
    /// One tap, with the source mirrored into the padding.
    Reflect,
    /// One tap, with the source's ends repeated into the padding.
    Replicate,
}

impl Rule {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "sum" => Self::Sum,
            "mean" => Self::Mean,
            "meanInside" => Self::MeanInside,
            "adaptive" => Self::Adaptive,
            "adaptiveLargest" => Self::AdaptiveLargest,
            "fractional" => Self::Fractional,
            "nearest" => Self::Nearest,
            "linear" => Self::Linear,
            "reflect" => Self::Reflect,
            "replicate" => Self::Replicate,
            _ => bail!("there is no way of resampling called '{name}'"),
        })
    }

    /// Calls `tap` with each place that result `step` reads, in order, and its weight.
    fn visit(
        self,
        window: Window,
        [length, steps]: [usize; 2],
        step: usize,
        mut tap: impl FnMut(usize, f64),
    ) {
        let (start, last) = (window.place(step, 0), length as isize - 1);
        let taps_before =
            |end: isize| ((end - start).max(0) as usize).div_ceil(window.dilation).min(window.size);
        match self {
            Self::Sum | Self::Mean | Self::MeanInside => {
                let inside = taps_before(0)..taps_before(last + 1);
                let divisor = match self {
                    Self::Mean => taps_before(last + 1 + window.pad),
                    Self::MeanInside => inside.len(),
                    _ => 1,
                };
                inside.for_each(|i| tap(window.place(step, i) as usize, 1.0 / divisor as f64));
            }
            Self::Adaptive | Self::AdaptiveLargest => {
                // Torch7 finds the edges in float32, whose rounding can widen a share by a place.
                let edge = |step: usize| match self {
                    Self::Adaptive => (step * length) as f32 / steps as f32,
                    _ => step as f32 / steps as f32 * length as f32,
                };
                let first = (edge(step) as usize).min(length - 1);
                let share = first..(edge(step + 1).ceil() as usize).clamp(first + 1, length);
                share.clone().for_each(|place| tap(place, 1.0 / share.len() as f64));
            }
            Self::Fractional => {
                let slack = length.saturating_sub(window.size);
                let first = if step + 1 == steps { slack } else { step * slack / (steps - 1) };
                // A shift moves the window by one place at most, and so may rounding.
                let end = length.min(first + window.size + 2);
                (first.saturating_sub(1)..end).for_each(|place| tap(place, 1.0));
            }
            Self::Patches => {
                let windows = steps / window.size;
                let place = window.place(step % windows, step / windows);
                if (0..=last).contains(&place) {
                    tap(place as usize, 1.0);
                }
            }
            Self::Nearest => tap(step * length / steps, 1.0),
            Self::Linear => {
                let (scaled, gaps) = (step * (length - 1), (steps - 1).max(1));
                let fraction = (scaled % gaps) as f64 / gaps as f64;
                tap(scaled / gaps, 1.0 - fraction);
                if fraction > 0.0 {
                    tap(scaled / gaps + 1, fraction);
                }
            }
            Self::Reflect => {
                let turn = start.rem_euclid((2 * last).max(1));
                tap(turn.min(2 * last - turn) as usize, 1.0);
            }
            Self::Replicate => tap(start.clamp(0, last) as usize, 1.0),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Span {
    pub first: usize,
    pub end: usize,
    pub weight: f64,
}

/// Entry `tap * pitch + result` is that result's tap.
pub struct Taps {
    /// The most taps of any result.
    pub depth: usize,
    pub pitch: usize,
    pub places: Vec<i32>,
    pub weights: Vec<f64>,
}

impl Taps {
    /// `sizes` are the source's length and the steps. If `transposed`, the results are the source's
    /// places, and they read the steps.
    pub fn new(rule: Rule, window: Window, sizes: [usize; 2], transposed: bool) -> Result<Self> {
        let each = |entry: &mut dyn FnMut(usize, usize, f64)| {
            for step in 0..sizes[1] {
                rule.visit(window, sizes, step, |place, weight| match transposed {
                    true => entry(place, step, weight),
                    false => entry(step, place, weight),
                });
            }
        };
        let pitch = sizes[usize::from(!transposed)].next_multiple_of(ROW_MULTIPLE);
        let fits = |entries: usize| {
            ensure!(
                entries <= MAX_ENTRIES,
                "the windows along one dimension have more than {MAX_ENTRIES} taps in all"
            );
            Ok(())
        };
        fits(sizes[1].saturating_mul(window.size.min(sizes[0])).max(sizes[0]))?;
        let mut counts = vec![0; pitch];
        each(&mut |result, _, _| counts[result] += 1);
        let depth = counts.iter().copied().max().unwrap_or(0).max(1);
        fits(depth * pitch)?;

        let (mut places, mut weights) = (vec![NONE; depth * pitch], vec![0.0; depth * pitch]);
        counts.fill(0);
        each(&mut |result, place, weight| {
            let entry = counts[result] * pitch + result;
            (places[entry], weights[entry]) = (place as i32, weight);
            counts[result] += 1;
        });
        Ok(Self { depth, pitch, places, weights })
    }

    /// For each vector of `width` entries: the least of their places if all lie within two vectors
    /// of it, `NONE` if there are none, and else `SCATTERED`.
    pub fn bases(&self, width: usize) -> impl Iterator<Item = i32> {
        self.places.chunks(width).map(move |places| {
            let real = || places.iter().copied().filter(|&place| place != NONE);
            let least = real().min().unwrap_or(NONE);
            if real().all(|place| place - least < 2 * width as i32) { least } else { SCATTERED }
        })
    }

    /// The weight with which each of the `results` reads each of the `places`, if there is one.
    pub fn common_weight(&self, [results, places]: [usize; 2]) -> Option<f64> {
        let weight = self.weights[0];
        let reads_all = |result| self.of(result).eq((0..places).map(|place| (place, weight)));
        (0..results).all(reads_all).then_some(weight)
    }

    /// For each of the `results`, the neighbouring places that it reads with one weight; or None if
    /// one reads otherwise.
    pub fn spans(&self, results: usize) -> Option<Vec<Span>> {
        let span = |result| {
            let (first, weight) = self.of(result).next().unwrap_or((0, 0.0));
            let end = first + self.of(result).count();
            let is_even = self.of(result).eq((first..end).map(|place| (place, weight)));
            is_even.then_some(Span { first, end, weight })
        };
        (0..results).map(span).collect()
    }

    /// The places that a result reads, and their weights.
    #[inline(always)]
    pub fn of(&self, result: usize) -> impl Iterator<Item = (usize, f64)> {
        let entries = (0..self.depth).map(move |tap| tap * self.pitch + result);
        entries.map_while(|i| Some((usize::try_from(self.places[i]).ok()?, self.weights[i])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(rule: Rule, pad: isize, sizes: [usize; 2], transposed: bool) -> Vec<Vec<usize>> {
        let taps = Taps::new(rule, Window { pad, ..Window::UNIT }, sizes, transposed).unwrap();
        let results = 0..sizes[usize::from(!transposed)];
        results.map(|result| taps.of(result).map(|(place, _)| place).collect()).collect()
    }

    #[test]
    fn a_reflection_mirrors_about_the_ends() {
        assert_eq!(places(Rule::Reflect, 2, [3, 6], false).concat(), [2, 1, 0, 1, 2, 1]);
        assert_eq!(places(Rule::Reflect, 2, [3, 6], true), [vec![2], vec![1, 3, 5], vec![0, 4]]);
    }

    #[test]
    fn adaptive_shares_round_outwards() {
        assert_eq!(places(Rule::Adaptive, 0, [5, 2], false), [[0, 1, 2], [2, 3, 4]]);
    }
}
