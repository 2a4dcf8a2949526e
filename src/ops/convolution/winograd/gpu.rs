//! Winograd's convolution in the GPU family: launches that transform the tiles, around a batched GEMM.

use std::ops::Range;

use super::{Filters, Images, POINTS, Winograd};
use crate::device::kernel::{Activation, Optional, Out, Tasks, kernel};
use crate::device::tape::Mode;
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::{Layout, Window};
use crate::ops::{Scale, matmul};
use crate::view::View;

kernel! {
    Kernel<'a>: "winograd" in ["convolution/winograd/transforms.cl", "convolution/winograd/gpu.cl"];
    defines { taps: usize, transform: &'static str, side: usize, expand: bool }
    arguments {
        images: Out<'a>,
        points: Out<'a>,
        bias: Optional<'a>,
        layout: Images,
        first_tile: usize,
        tiles: usize,
        /// In one image.
        tiles_down: usize,
        tiles_across: usize,
        pads: [isize; 2],
        point_stride: usize,
        accumulate: bool,
        alpha: f32,
        activation: Activation,
    }
}

/// The floats in one buffer of points, which are enough to fill a GPU.
const MAX_POINTS: usize = 1 << 23;
/// Fewer tiles do not fill the rows of a GEMM's tile.
const MIN_TILES: usize = 32;

/// What is cut into tiles. Filters count as images of one tile.
#[derive(Clone, Copy)]
enum Tiled<'a> {
    Input,
    Gradient,
    /// With its bias.
    Output(Option<&'a View>),
    /// Takes the results times a scale.
    FilterGradient(&'a View, f64),
}

/// A buffer that has a row for each point, as a matrix for each.
fn matrices(points: &View, [rows, columns]: [usize; 2]) -> Result<View> {
    let strides = [points.sizes()[1], columns, 1];
    Ok(points.with_layout(Layout::strided(&[POINTS, rows, columns], |dim| Some(strides[dim]), 0)?))
}

fn turned(matrices: &View) -> View {
    matrices.map_layout(|layout| layout.transpose(1, 2))
}

impl Winograd<'_> {
    /// Larger filters leave small tiles, whose points cost more in memory than they save.
    pub(super) fn suits_gpu(&self) -> bool {
        let [time, down, across] = self.windows;
        (time, self.x.sizes()[2], self.y.sizes()[2]) == (Window::UNIT, 1, 1)
            && (self.taps(), down.dilation, across.dilation) == (3, 1, 1)
            && self.tiles() >= MIN_TILES
    }

    fn new_points(&self, planes: usize, tiles: usize) -> Result<View> {
        self.x.beside(DType::Float, &[POINTS, planes, tiles])
    }

    /// Runs of tiles, in which to work through all of them.
    fn chunks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (tiles, planes) = (self.tiles(), self.x.sizes()[1].max(self.y.sizes()[1]));
        let chunks = (tiles * planes * POINTS).div_ceil(MAX_POINTS);
        let size = tiles.div_ceil(chunks).next_multiple_of(MIN_TILES);
        (0..tiles).step_by(size).map(move |first| first..tiles.min(first + size))
    }

    fn transform(&self, tiled: Tiled, points: &View, first_tile: usize) -> Result<()> {
        let (step, tiles) = (self.step(), points.sizes()[2]);
        let written = if tiles == self.tiles() { Mode::Write } else { Mode::Update };
        let (transform, side, images, mode) = match tiled {
            Tiled::Input => ("input_to_points", 6, self.x, Mode::Read),
            Tiled::Gradient => ("gradient_to_points", step, self.y, Mode::Read),
            Tiled::Output(_) => ("points_to_output", step, self.y, written),
            Tiled::FilterGradient(sums, _) => ("points_to_filter", self.taps(), sums, Mode::Update),
        };
        let mut spec = Kernel {
            taps: self.taps(),
            transform,
            side,
            expand: !mode.writes(),
            images: images.access(mode),
            points: points.access(if mode.writes() { Mode::Read } else { Mode::Write }),
            bias: Optional(None),
            layout: Images::of(images),
            first_tile,
            tiles,
            tiles_down: self.y.sizes()[3].div_ceil(step),
            tiles_across: self.y.sizes()[4].div_ceil(step),
            pads: [0; 2],
            point_stride: points.layout.strides()[0],
            accumulate: false,
            alpha: 1.0,
            activation: Activation,
        };
        match tiled {
            Tiled::Input => spec.pads = [self.windows[1].pad, self.windows[2].pad],
            Tiled::Gradient => {}
            Tiled::Output(bias) => spec.bias = View::optional(bias, Mode::Read),
            Tiled::FilterGradient(_, scale) => {
                (spec.tiles_down, spec.tiles_across) = (1, 1);
                (spec.accumulate, spec.alpha) = (true, scale as f32);
            }
        }
        let tasks = Tasks::Items { count: points.count() / POINTS, cost: POINTS };
        self.device.launch(DType::Float, tasks, spec)
    }

    fn expanded(&self, tiled: Tiled, planes: usize, tiles: &Range<usize>) -> Result<View> {
        let points = self.new_points(planes, tiles.len())?;
        self.transform(tiled, &points, tiles.start).map(|()| points)
    }

    pub(super) fn convolve_on_gpu(&self, filters: Filters, bias: Option<&View>) -> Result<()> {
        let sizes @ [planes, outputs] = [self.x, self.y].map(|view| view.sizes()[1]);
        let weights = turned(&matrices(&filters.points(self.device, outputs)?, sizes)?);
        self.chunks().try_for_each(|tiles| {
            let inputs = self.expanded(Tiled::Input, planes, &tiles)?;
            let sums = self.new_points(outputs, tiles.len())?;
            matmul::multiply(&sums, &sums, [&weights, &inputs], Scale::ONE)?;
            self.transform(Tiled::Output(bias), &sums, tiles.start)
        })
    }

    /// Adds the gradient of the filters to them.
    pub(super) fn accumulate_on_gpu(&self, filters: &View, scale: f64) -> Result<()> {
        let [planes, outputs] = [self.x, self.y].map(|view| view.sizes()[1]);
        let sums = self.new_points(planes, outputs)?;
        for tiles in self.chunks() {
            let inputs = self.expanded(Tiled::Input, planes, &tiles)?;
            let slopes = turned(&self.expanded(Tiled::Gradient, outputs, &tiles)?);
            let beta = f64::from(tiles.start > 0);
            matmul::multiply(&sums, &sums, [&inputs, &slopes], Scale { alpha: 1.0, beta })?;
        }
        self.transform(Tiled::FilterGradient(filters, scale), &sums, 0)
    }
}
