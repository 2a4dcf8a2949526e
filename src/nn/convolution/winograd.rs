//! Winograd's F(4x4, 3x3) on a device. Tiles and filters are transformed into 36 points each, so
//! that a convolution is 36 matrix products, with a quarter of the multiplications.
//!
//! With `d` a tile of the input, `g` a filter and `e` a tile of the output's gradient:
//!
//! ```text
//! output        = A' [(G g G') . (B' d B)] A
//! g's gradient  = G' [(A e A') . (B' d B)] G
//! ```

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Convolution;
use crate::backend::Scale;
use crate::cl::Arg;
use crate::error::Result;
use crate::layout::Layout;
use crate::nn::operands::buffer;
use crate::nn::window::Window;
use crate::stream::{Family, Source, Stream, Words};
use crate::tensor::{View, blas};

static SOURCE: Source =
    Source { entry: "winograd", text: include_str!("../../../kernels/winograd.cl") };

static ALLOWED: AtomicBool = AtomicBool::new(true);

/// Where the polynomials are evaluated, besides infinity. These lose fewer digits than 1 and 2.
const NODES: [f64; 5] = [0.0, 0.625, -0.625, 1.5, -1.5];
const POINTS: usize = 36;
/// The side of a tile of the output.
const STEP: usize = 4;

/// With fewer planes the transforms of the tiles cost more than they save, and with fewer tiles
/// those of the filters do.
const MIN_PLANES: usize = 16;
const MIN_TILES: usize = 32;
/// The floats in one buffer of points: within a CPU's cache, and enough to fill a GPU.
const CPU_BUFFER: usize = 1 << 20;
const GPU_BUFFER: usize = 1 << 24;
/// Tiles in a product that repay reading the filters' points again.
const MIN_CHUNK: usize = 128;

pub fn allow_winograd(allowed: bool) {
    ALLOWED.store(allowed, Ordering::Relaxed);
}

#[derive(Clone, Copy)]
enum Transform {
    Input,
    Filter,
    Gradient,
    Output,
    FilterGradient,
}

impl Transform {
    fn expands(self) -> bool {
        matches!(self, Self::Input | Self::Filter | Self::Gradient)
    }

    /// One row for each point, by Toom and Cook's construction.
    fn row(self, point: usize) -> Vec<f64> {
        let others = NODES.iter().enumerate().filter(|&(i, _)| i != point).map(|(_, &node)| node);
        let node = NODES.get(point);
        let powers = |count: i32, scale: f64| {
            let power = |i| node.map_or(f64::from(i == count - 1), |x| x.powi(i) * scale);
            (0..count).map(power).collect()
        };
        match self {
            // The polynomial whose roots are the other nodes.
            Self::Input => others.fold(vec![1.0, 0.0, 0.0, 0.0, 0.0, 0.0], |terms, root| {
                (0..6).map(|i| terms[(i + 5) % 6] - root * terms[i]).collect()
            }),
            Self::Filter | Self::FilterGradient => {
                powers(3, others.map(|other| node.map_or(1.0, |x| 1.0 / (x - other))).product())
            }
            Self::Gradient | Self::Output => powers(4, 1.0),
        }
    }

    fn defines(self) -> Vec<String> {
        let mut rows: Vec<Vec<f64>> = (0..6).map(|point| self.row(point)).collect();
        if !self.expands() {
            rows = (0..rows[0].len()).map(|i| rows.iter().map(|row| row[i]).collect()).collect();
        }
        let list = |items: Vec<String>| format!("{{{}}}", items.join(", "));
        let numbers = |row: &Vec<f64>| list(row.iter().map(|x| format!("{x:?}f")).collect());
        vec![
            format!("EXPAND {}", usize::from(self.expands())),
            format!("TO {}", rows.len()),
            format!("FROM {}", rows[0].len()),
            format!("MATRIX {}", list(rows.iter().map(numbers).collect())),
        ]
    }
}

/// Samples x planes x 1 x height x width, cut into tiles. Filters count as images of one tile.
#[derive(Clone, Copy)]
struct Tiled<'a> {
    view: &'a View,
    /// Tiles down and across.
    grid: [usize; 2],
    /// Where the first tile starts.
    corner: [isize; 2],
    /// Whether the images are turned by half a circle.
    turned: bool,
    /// What a transform that writes the images adds: a bias, or its results times this scale.
    bias: Option<&'a View>,
    accumulate: Option<f64>,
}

impl<'a> Tiled<'a> {
    fn new(view: &'a View) -> Self {
        let grid = [3, 4].map(|dim| view.sizes()[dim].div_ceil(STEP));
        Self { view, grid, corner: [0; 2], turned: false, bias: None, accumulate: None }
    }

    fn tiles(&self) -> usize {
        self.view.sizes()[0] * self.grid[0] * self.grid[1]
    }

    fn planes(&self) -> usize {
        self.view.sizes()[1]
    }
}

pub struct Winograd<'a> {
    stream: &'a Stream,
    /// Above and to the left.
    pads: [isize; 2],
}

impl<'a> Winograd<'a> {
    /// None where a contraction is as fast.
    pub fn suited(convolution: &'a Convolution) -> Option<Self> {
        let Convolution { x, y, windows: [time, down, across], groups, .. } = convolution;
        let plain = |window: &Window| (window.size, window.stride, window.dilation) == (3, 1, 1);
        let tiles = Tiled::new(y).tiles();
        let suits = ALLOWED.load(Ordering::Relaxed)
            && (*time, x.sizes()[2], y.sizes()[2], *groups) == (Window::UNIT, 1, 1, 1)
            && plain(down)
            && plain(across)
            && x.sizes()[1].min(y.sizes()[1]) >= MIN_PLANES
            && tiles >= MIN_TILES
            && 2 * y.count() > y.sizes()[1] * tiles * STEP * STEP;
        Some(Self { stream: x.stream().filter(|_| suits)?, pads: [down.pad, across.pad] })
    }

    /// Points x tiles x planes.
    fn points(&self, like: &View, tiles: usize, planes: usize) -> Result<View> {
        // Each point starts in another cache set.
        let pitch = (tiles * planes).next_multiple_of(32) + 16;
        let by_tile = self.stream.tuning.width == 1;
        let strides = if by_tile { [pitch, 1, tiles] } else { [pitch, planes, 1] };
        let layout = Layout::strided(&[POINTS, tiles, planes], |dim| Some(strides[dim]), 0)?;
        Ok(View::temporary(&like.place(), &[POINTS, pitch])?.with_layout(layout))
    }

    /// Runs of tiles, in which to work through all of them.
    fn chunks(&self, [a, b]: [&Tiled; 2]) -> impl Iterator<Item = Range<usize>> + use<> {
        let room = if self.stream.tuning.family == Family::Cpu { CPU_BUFFER } else { GPU_BUFFER };
        let (tiles, planes) = (a.tiles(), a.planes().max(b.planes()));
        let size = tiles.div_ceil(tiles.div_ceil(MIN_CHUNK.max(room / (POINTS * planes))));
        (0..tiles).step_by(size).map(move |first| first..tiles.min(first + size))
    }

    fn transform(
        &self,
        kind: Transform,
        images: &Tiled,
        points: &View,
        first: usize,
    ) -> Result<()> {
        let kernel = self.stream.kernel(&SOURCE, kind as usize, || kind.defines())?;
        let (layout, tuning) = (&images.view.layout, &self.stream.tuning);
        let (sizes, strides, tiles) = (layout.sizes(), layout.strides(), points.sizes()[1]);
        let tasks = tiles * images.planes().div_ceil(tuning.width);
        let (range, share) = tuning.item_tasks(&kernel, tasks, POINTS * tuning.width);

        let mut words = Words::default();
        words.sizes([tasks, share, images.planes(), first, tiles]).sizes(images.grid);
        words.sizes([sizes[3], sizes[4]]).sizes(images.corner.map(|place| place as usize));
        let (mut offset, mut steps) = (layout.offset(), [strides[3], strides[4]]);
        if images.turned {
            offset += (sizes[3] - 1) * steps[0] + (sizes[4] - 1) * steps[1];
            steps = steps.map(usize::wrapping_neg);
        }
        words.sizes([offset, strides[0], strides[1]]).sizes(steps);
        words.sizes(points.layout.strides().iter().copied());
        let bias_words = |bias: &View| [1, bias.layout.offset(), bias.layout.strides()[0]];
        words.sizes(images.bias.map_or([0; 3], bias_words));
        words.sizes([usize::from(images.accumulate.is_some())]);
        words.floats([images.accumulate.unwrap_or(1.0)]);

        let bias = Arg::In(buffer(images.bias.unwrap_or(points)));
        let (images, points) = (buffer(images.view), buffer(points));
        let args = match kind.expands() {
            true => [words.arg(), Arg::In(images), Arg::Out(points), bias],
            false => [words.arg(), Arg::Out(images), Arg::In(points), bias],
        };
        self.stream.launch(&kernel, range, &args)
    }

    fn expanded(&self, kind: Transform, images: &Tiled, tiles: Range<usize>) -> Result<View> {
        let points = self.points(images.view, tiles.len(), images.planes())?;
        self.transform(kind, images, &points, tiles.start)?;
        Ok(points)
    }

    /// Writes `y`, or `x` if `transposed`, which is a convolution with the filters turned.
    pub fn convolve(
        &self,
        [out, source, filters]: [&View; 3],
        bias: Option<&View>,
        transposed: bool,
    ) -> Result<()> {
        let out = Tiled { bias, ..Tiled::new(out) };
        let corner = self.pads.map(|pad| if transposed { pad - 2 } else { -pad });
        let source = Tiled { grid: out.grid, corner, ..Tiled::new(source) };
        let filters = filters.map_layout(|layout| layout.transpose(0, usize::from(!transposed)));
        let filters = Tiled { turned: transposed, ..Tiled::new(&filters) };
        let weights = self.expanded(Transform::Filter, &filters, 0..source.planes())?;
        for tiles in self.chunks([&out, &source]) {
            let inputs = self.expanded(Transform::Input, &source, tiles.clone())?;
            let sums = self.points(out.view, tiles.len(), out.planes())?;
            blas::multiply(&sums, &sums, [&inputs, &weights], Scale::ONE)?;
            self.transform(Transform::Output, &out, &sums, tiles.start)?;
        }
        Ok(())
    }

    /// Adds the gradient of the filters to them.
    pub fn accumulate(&self, [x, y, filters]: [&View; 3], scale: f64) -> Result<()> {
        let y = Tiled::new(y);
        let x = Tiled { grid: y.grid, corner: self.pads.map(|pad| -pad), ..Tiled::new(x) };
        let sums = self.points(filters, y.planes(), x.planes())?;
        for tiles in self.chunks([&y, &x]) {
            let beta = f64::from(tiles.start > 0);
            let inputs = self.expanded(Transform::Input, &x, tiles.clone())?;
            let slopes = self.expanded(Transform::Gradient, &y, tiles)?;
            let slopes = slopes.map_layout(|layout| layout.transpose(1, 2));
            blas::multiply(&sums, &sums, [&slopes, &inputs], Scale { alpha: 1.0, beta })?;
        }
        let filters = Tiled { accumulate: Some(scale), ..Tiled::new(filters) };
        self.transform(Transform::FilterGradient, &filters, &sums, 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_transforms_correlate() {
        let (tile, filter) = ([3.0, -1.0, 4.0, 1.0, -5.0, 9.0], [2.0, 7.0, -1.0]);
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        for place in 0..STEP {
            let term = |point| {
                Transform::Output.row(point)[place]
                    * dot(&Transform::Input.row(point), &tile)
                    * dot(&Transform::Filter.row(point), &filter)
            };
            assert!(((0..6).map(term).sum::<f64>() - dot(&tile[place..], &filter)).abs() < 1e-9);
        }
    }
}
