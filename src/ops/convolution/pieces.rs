//! Cuts a convolution into pieces, so that the copies of each stay small.

use super::{Convolution, MAX_DIMS, Pass};
use crate::device::Device;
use crate::error::Result;
use crate::view::View;

fn narrowed(view: &View, dim: usize, [first, end]: [usize; 2]) -> View {
    view.map_layout(|layout| layout.narrow(dim, first, end - first))
}

impl Convolution {
    /// The part that gives the places `first..end` along a dimension of the windows: of `x` if
    /// `transposed`, or else of `y`. It keeps at least one place of the other.
    fn band(&self, dim: usize, transposed: bool, [first, end]: [usize; 2]) -> Self {
        let (window, [length, steps]) = (self.windows[dim], self.lengths(dim));
        let clipped = |[first, last]: [isize; 2], count: usize| {
            let first = first.clamp(0, count as isize - 1);
            [first as usize, last.clamp(first, count as isize - 1) as usize + 1]
        };
        let [x, y] = if transposed {
            let places = [first as isize - window.reach() as isize, end as isize - 1];
            let step = |place: isize| (place + window.pad).div_euclid(window.stride as isize);
            [[first, end], clipped(places.map(step), steps)]
        } else {
            let places = [window.place(first, 0), window.place(end - 1, window.size - 1)];
            [clipped(places, length), [first, end]]
        };
        let mut band = self.clone();
        (band.x, band.y) = (narrowed(&self.x, dim + 2, x), narrowed(&self.y, dim + 2, y));
        // Windows that start past the end see only zeros, as do those that end before the start.
        let pad = x[0] as isize - window.place(y[0], 0);
        let extent = (y[1] - y[0]) * window.stride + window.reach();
        band.windows[dim].pad = if pad < 0 { extent as isize } else { pad };
        band
    }

    fn samples(&self, range: [usize; 2]) -> Self {
        let [x, y] = [&self.x, &self.y].map(|view| narrowed(view, 0, range));
        Self { x, y, ..self.clone() }
    }

    /// No copy that a pass makes of `x` or `y`, to widen or to pad it, has more elements.
    fn largest_copy(&self) -> usize {
        let pads = self.place_bits().is_none();
        let of = |view: &View| {
            let margin = |dim: usize| self.windows[dim].reach() + self.windows[dim].pad as usize;
            let length =
                |dim: usize| view.sizes()[dim + 2] + if pads { 2 * margin(dim) } else { 0 };
            (0..MAX_DIMS).map(length).fold(view.sizes()[0] * view.sizes()[1], usize::saturating_mul)
        };
        of(&self.x).max(of(&self.y))
    }

    /// Calls `run` with all of it, or with halves until the device can allocate each one's copies.
    pub(super) fn within_limit(
        &self,
        pass: Pass,
        run: &impl Fn(&Self) -> Result<()>,
    ) -> Result<()> {
        let limit = |device: &Device| device.most_elements(self.x.dtype().lane());
        if self.x.device().is_none_or(|device| self.largest_copy() <= limit(device)) {
            return run(self);
        }
        let transposed = matches!(pass, Pass::Transposed(_));
        let sizes = if transposed { &self.x } else { &self.y }.sizes();
        let dim = (0..MAX_DIMS).max_by_key(|&dim| sizes[dim + 2]).unwrap_or(0);
        let halves = |count: usize| [[0, count / 2], [count / 2, count]];
        let pieces = match (sizes[0], sizes[dim + 2]) {
            (1, 1) => return run(self),
            (1, length) => halves(length).map(|places| self.band(dim, transposed, places)),
            (samples, _) => halves(samples).map(|range| self.samples(range)),
        };
        pieces.iter().try_for_each(|piece| piece.within_limit(pass, run))
    }

    /// Calls `run` with pieces in which the operand that is padded has about `most` elements.
    pub(super) fn in_pieces(
        &self,
        pass: Pass,
        most: usize,
        run: impl Fn(&Self) -> Result<()>,
    ) -> Result<()> {
        let transposed = matches!(pass, Pass::Transposed(_));
        let [source, cut] = if transposed { [&self.y, &self.x] } else { [&self.x, &self.y] };
        let is_padded = |dim: usize| match transposed {
            true => !self.is_apart(dim),
            false => self.windows[dim].pad > 0,
        };
        if source.count() <= most || !(0..MAX_DIMS).any(is_padded) || self.place_bits().is_some() {
            return run(self);
        }
        let ranges = |count: usize, pieces: usize| {
            let size = count.div_ceil(pieces);
            (0..count).step_by(size).map(move |first| [first, count.min(first + size)])
        };
        let (samples, pieces) = (source.sizes()[0], source.count().div_ceil(most));
        let dim = (0..MAX_DIMS).find(|&dim| cut.sizes()[dim + 2] > 1).unwrap_or(0);
        for range in ranges(samples, pieces) {
            let piece = self.samples(range);
            for places in ranges(cut.sizes()[dim + 2], pieces.div_ceil(samples)) {
                run(&piece.band(dim, transposed, places))?;
            }
        }
        Ok(())
    }
}
