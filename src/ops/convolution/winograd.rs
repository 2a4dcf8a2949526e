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
use std::sync::atomic::Ordering;

use super::{Convolution, Pass};
use crate::device::kernel::{Define, Optional, Out, Tasks, kernel, macros};
use crate::device::settings::PREFERENCES;
use crate::device::tape::Mode;
use crate::device::{Device, Family, Tuning};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::{Layout, Window};
use crate::ops::{Scale, matmul};
use crate::view::View;

kernel! {
    Kernel<'a>: "winograd" in ["convolution/winograd.cl"];
    defines { transform: Transform }
    arguments {
        images: Out<'a>,
        points: Out<'a>,
        bias: Optional<'a>,
        planes: usize,
        first_tile: usize,
        tiles: usize,
        /// In one image.
        tiles_down: usize,
        tiles_across: usize,
        height: usize,
        width: usize,
        /// Where the first tile starts.
        top: isize,
        left: isize,
        /// The cell of an image's first pixel, and the steps from there.
        origin: usize,
        row_stride: isize,
        column_stride: isize,
        sample_stride: usize,
        plane_stride: usize,
        point_stride: usize,
        tile_stride: usize,
        point_plane_stride: usize,
        accumulate: bool,
        alpha: f32,
    }
}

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

#[derive(Clone, Copy, Hash)]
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
}

impl Define for Transform {
    fn text(&self, _: &str) -> String {
        let mut rows: Vec<Vec<f64>> = (0..6).map(|point| self.row(point)).collect();
        if !self.expands() {
            rows = (0..rows[0].len()).map(|i| rows.iter().map(|row| row[i]).collect()).collect();
        }
        let list = |items: Vec<String>| format!("{{{}}}", items.join(", "));
        let numbers = |row: &Vec<f64>| list(row.iter().map(|x| format!("{x:?}f")).collect());
        macros([
            ("EXPAND", usize::from(self.expands()).to_string()),
            ("TO", rows.len().to_string()),
            ("FROM", rows[0].len().to_string()),
            ("MATRIX", list(rows.iter().map(numbers).collect())),
        ])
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
    device: &'a Device,
    tuning: &'a Tuning,
    /// Above and to the left.
    pads: [isize; 2],
}

impl<'a> Winograd<'a> {
    /// None where a contraction is as fast.
    pub fn suited(convolution: &Convolution, device: &'a Device) -> Option<Self> {
        let Convolution { x, y, windows: [time, down, across], groups, .. } = convolution;
        let plain = |window: &Window| (window.size, window.stride, window.dilation) == (3, 1, 1);
        let tiles = Tiled::new(y).tiles();
        let suits = PREFERENCES.winograd.load(Ordering::Relaxed)
            && x.dtype() == DType::Float
            && (*time, x.sizes()[2], y.sizes()[2], *groups) == (Window::UNIT, 1, 1, 1)
            && plain(down)
            && plain(across)
            && x.sizes()[1].min(y.sizes()[1]) >= MIN_PLANES
            && tiles >= MIN_TILES
            && 2 * y.count() > y.sizes()[1] * tiles * STEP * STEP;
        suits.then(|| Self {
            device,
            tuning: device.tuning(DType::Float),
            pads: [down.pad, across.pad],
        })
    }

    pub fn run(&self, Convolution { x, y, filters, .. }: &Convolution, pass: Pass) -> Result<()> {
        match pass {
            Pass::Forward(bias) => self.convolve([y, x, filters], bias, false),
            Pass::Transposed(bias) => self.convolve([x, y, filters], bias, true),
            Pass::Accumulate(scale) => self.accumulate([x, y, filters], scale),
        }
    }

    /// Points x tiles x planes.
    fn points(&self, like: &View, tiles: usize, planes: usize) -> Result<View> {
        // Each point starts in another cache set.
        let pitch = (tiles * planes).next_multiple_of(32) + 16;
        let by_tile = self.tuning.width == 1;
        let strides = if by_tile { [pitch, 1, tiles] } else { [pitch, planes, 1] };
        let layout = Layout::strided(&[POINTS, tiles, planes], |dim| Some(strides[dim]), 0)?;
        Ok(View::temporary(&like.place(), &[POINTS, pitch])?.with_layout(layout))
    }

    /// Runs of tiles, in which to work through all of them.
    fn chunks(&self, [a, b]: [&Tiled; 2]) -> impl Iterator<Item = Range<usize>> + use<> {
        let room = if self.tuning.family == Family::Cpu { CPU_BUFFER } else { GPU_BUFFER };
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
        let (view, width) = (images.view, self.tuning.width);
        let (sizes, strides, tiles) = (view.sizes(), view.layout.strides(), points.sizes()[1]);
        let last_pixel = (sizes[3] - 1) * strides[3] + (sizes[4] - 1) * strides[4];
        let direction = if images.turned { -1 } else { 1 };
        let is_whole = tiles == images.tiles() && images.accumulate.is_none();
        let [image_mode, point_mode] = match kind.expands() {
            true => [Mode::Read, Mode::Write],
            false => [if is_whole { Mode::Write } else { Mode::Update }, Mode::Read],
        };
        let spec = Kernel {
            transform: kind,
            images: view.access(image_mode),
            points: points.access(point_mode),
            bias: View::optional(images.bias, Mode::Read),
            planes: images.planes(),
            first_tile: first,
            tiles,
            tiles_down: images.grid[0],
            tiles_across: images.grid[1],
            height: sizes[3],
            width: sizes[4],
            top: images.corner[0],
            left: images.corner[1],
            origin: if images.turned { last_pixel } else { 0 },
            row_stride: direction * strides[3] as isize,
            column_stride: direction * strides[4] as isize,
            sample_stride: strides[0],
            plane_stride: strides[1],
            point_stride: points.layout.strides()[0],
            tile_stride: points.layout.strides()[1],
            point_plane_stride: points.layout.strides()[2],
            accumulate: images.accumulate.is_some(),
            alpha: images.accumulate.unwrap_or(1.0) as f32,
        };
        let count = tiles * images.planes().div_ceil(width);
        self.device.launch(DType::Float, Tasks::Items { count, cost: POINTS * width }, spec)
    }

    fn expanded(&self, kind: Transform, images: &Tiled, tiles: Range<usize>) -> Result<View> {
        let points = self.points(images.view, tiles.len(), images.planes())?;
        self.transform(kind, images, &points, tiles.start)?;
        Ok(points)
    }

    /// Writes `y`, or `x` if `transposed`, which is a convolution with the filters turned.
    fn convolve(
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
            matmul::multiply(&sums, &sums, [&inputs, &weights], Scale::ONE)?;
            self.transform(Transform::Output, &out, &sums, tiles.start)?;
        }
        Ok(())
    }

    /// Adds the gradient of the filters to them.
    fn accumulate(&self, [x, y, filters]: [&View; 3], scale: f64) -> Result<()> {
        let y = Tiled::new(y);
        let x = Tiled { grid: y.grid, corner: self.pads.map(|pad| -pad), ..Tiled::new(x) };
        let sums = self.points(filters, y.planes(), x.planes())?;
        for tiles in self.chunks([&y, &x]) {
            let beta = f64::from(tiles.start > 0);
            let inputs = self.expanded(Transform::Input, &x, tiles.clone())?;
            let slopes = self.expanded(Transform::Gradient, &y, tiles)?;
            let slopes = slopes.map_layout(|layout| layout.transpose(1, 2));
            matmul::multiply(&sums, &sums, [&slopes, &inputs], Scale { alpha: 1.0, beta })?;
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
