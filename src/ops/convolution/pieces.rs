//! Cuts a convolution into pieces, so that the padded copy of each stays small.

use super::{Convolution, MAX_DIMS, Pass};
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
        if source.count() <= most || !(0..MAX_DIMS).any(is_padded) {
            return run(self);
        }
        let ranges = |count: usize, pieces: usize| {
            let size = count.div_ceil(pieces);
            (0..count).step_by(size).map(move |first| [first, count.min(first + size)])
        };
        let (samples, pieces) = (source.sizes()[0], source.count().div_ceil(most));
        let dim = (0..MAX_DIMS).find(|&dim| cut.sizes()[dim + 2] > 1).unwrap_or(0);
        for range in ranges(samples, pieces) {
            let [x, y] = [&self.x, &self.y].map(|view| narrowed(view, 0, range));
            let piece = Self { x, y, ..self.clone() };
            for places in ranges(cut.sizes()[dim + 2], pieces.div_ceil(samples)) {
                run(&piece.band(dim, transposed, places))?;
            }
        }
        Ok(())
    }
}
