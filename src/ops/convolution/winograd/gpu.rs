//! Winograd's convolution in the GPU family. Each pass is three launches: both factors' transforms, a
//! batched GEMM, and the transform of the sums.

use std::ops::Range;

use super::{Filters, Images, POINTS, Winograd};
use crate::device::kernel::{Followers, In, Optional, Out, Tasks, kernel, record};
use crate::device::tape::Mode;
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Window;
use crate::ops::{Scale, matmul};
use crate::view::View;

record! {
    /// A run of an operand's tiles, and their points.
    Tiling {
        images: Images,
        /// The cell of an image's first pixel.
        origin: usize,
        first_tile: usize,
        tiles: usize,
        /// The tiles of one image.
        down: usize,
        across: usize,
        pad_top: isize,
        pad_left: isize,
        /// Between the points of neighbouring planes, and between those of a tile.
        pitch: usize,
        point_stride: usize,
    }
}

kernel! {
    ToPoints<'a>: "winograd_to_points" in [
        "convolution/winograd/transforms.cl", "convolution/winograd/tiles.cl",
        "convolution/winograd/to_points.cl"
    ];
    defines { taps: usize, of_filters: bool }
    arguments {
        input_points: Out<'a>,
        other_points: Out<'a>,
        input: In<'a>,
        other: In<'a>,
        input_tiling: Tiling,
        other_tiling: Tiling,
        input_tasks: usize,
    }
}

kernel! {
    FromPoints<'a>: "winograd_from_points" in [
        "followers.cl", "convolution/winograd/transforms.cl", "convolution/winograd/tiles.cl",
        "convolution/winograd/from_points.cl"
    ];
    defines { taps: usize, of_filters: bool }
    arguments {
        out: Out<'a>,
        points: In<'a>,
        bias: Optional<'a>,
        tiling: Tiling,
        alpha: f32,
        followers: Followers,
    }
}

/// Fewer tiles do not fill the columns of a GEMM's tile.
const MIN_TILES: usize = 32;
/// The multiply-adds that a GPU does in the time that a float takes to or from its memory, and in
/// that of a launch.
const CELL_COST: f64 = 64.0;
const LAUNCH_COST: f64 = 2e7;
/// Gathering patches makes a contraction this much slower than a GEMM.
const GATHERING: f64 = 1.125;

/// Images with their points, which are points x planes x tiles.
struct Tiled<'a> {
    images: &'a View,
    points: View,
    tiling: Tiling,
}

impl<'a> Tiled<'a> {
    fn new(images: &'a View, tiles: Range<usize>, [down, across]: [usize; 2]) -> Result<Self> {
        // A GEMM loads vectors from rows that are aligned for them.
        let (planes, pitch) = (images.sizes()[1], tiles.len().next_multiple_of(4));
        let points = images.beside(DType::Float, &[POINTS, planes, pitch])?;
        let tiling = Tiling {
            images: Images::of(images),
            origin: 0,
            first_tile: tiles.start,
            tiles: tiles.len(),
            down,
            across,
            pad_top: 0,
            pad_left: 0,
            pitch,
            point_stride: planes * pitch,
        };
        Ok(Self { images, points: points.map_layout(|all| all.narrow(2, 0, tiles.len())), tiling })
    }

    fn of_filters(filters: &'a View) -> Result<Self> {
        Self::new(filters, 0..filters.sizes()[0], [1, 1])
    }

    fn tasks(&self) -> usize {
        self.points.count() / POINTS
    }
}

fn turned(matrices: &View) -> View {
    matrices.map_layout(|layout| layout.transpose(1, 2))
}

/// Filters with their denser dimension first, so that neighbouring work-items take neighbours in
/// memory, and what makes outputs x inputs of their points.
fn densest_first(filters: &View) -> (View, fn(&View) -> View) {
    match filters.layout.strides() {
        [output, input, ..] if input < output => {
            (filters.map_layout(|layout| layout.transpose(0, 1)), View::clone)
        }
        _ => (filters.clone(), turned),
    }
}

impl Winograd<'_> {
    /// Larger filters leave small tiles, whose points cost more in memory than they save.
    pub(super) fn fits_gpu(&self) -> bool {
        let [time, down, across] = self.windows;
        let [planes, outputs] = self.planes().map(|count| count.next_multiple_of(MIN_TILES));
        (time, self.x.sizes()[2], self.y.sizes()[2]) == (Window::UNIT, 1, 1)
            && (self.taps(), down.dilation, across.dilation) == (3, 1, 1)
            && self.tiles() >= MIN_TILES
            && POINTS * planes * outputs <= self.device.most_elements(DType::Float)
    }

    /// Whether it beats a contraction of `direct` multiply-adds for each pair of planes. All points
    /// are written to memory and read again, which few planes or few tiles do not repay.
    pub(super) fn saves_on_gpu(&self, direct: usize) -> bool {
        let ([planes, outputs], tiles) = (self.planes().map(|n| n as f64), self.tiles() as f64);
        let (pairs, points) = (planes * outputs, POINTS as f64);
        let cells = 2.0 * points * (tiles * (planes + outputs) + pairs);
        points * tiles * pairs + CELL_COST * cells + 2.0 * LAUNCH_COST
            < GATHERING * direct as f64 * pairs
    }

    fn planes(&self) -> [usize; 2] {
        [self.x, self.y].map(|view| view.sizes()[1])
    }

    /// Runs of tiles, in which to work through all of them.
    fn chunks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (tiles, [planes, outputs]) = (self.tiles(), self.planes());
        let room = self.device.scratch_elements(DType::Float) / (POINTS * planes.max(outputs));
        let chunks = tiles.div_ceil((room - room % MIN_TILES).max(MIN_TILES));
        let size = tiles.div_ceil(chunks).next_multiple_of(MIN_TILES);
        (0..tiles).step_by(size).map(move |first| first..tiles.min(first + size))
    }

    /// Those tiles of `x` and of `y`.
    fn tiled(&self, tiles: Range<usize>) -> Result<[Tiled<'_>; 2]> {
        let grid = [3, 4].map(|dim| self.y.sizes()[dim].div_ceil(self.step()));
        let mut input = Tiled::new(self.x, tiles.clone(), grid)?;
        (input.tiling.pad_top, input.tiling.pad_left) = (self.windows[1].pad, self.windows[2].pad);
        Ok([input, Tiled::new(self.y, tiles, grid)?])
    }

    fn expand(&self, input: &Tiled, other: Option<&Tiled>, of_filters: bool) -> Result<()> {
        let count = input.tasks() + other.map_or(0, Tiled::tasks);
        let other = other.unwrap_or(input);
        let spec = ToPoints {
            taps: self.taps(),
            of_filters,
            input_points: input.points.write(),
            other_points: other.points.write(),
            input: input.images.read(),
            other: other.images.read(),
            input_tiling: input.tiling,
            other_tiling: other.tiling,
            input_tasks: input.tasks(),
        };
        self.device.launch(DType::Float, Tasks::Items { count, cost: POINTS }, spec)
    }

    /// With a scale, the sums are of filters, and are added to them.
    fn gather(&self, sums: &Tiled, bias: Option<&View>, scale: Option<f64>) -> Result<()> {
        let is_whole = scale.is_none() && sums.tiling.tiles == self.tiles();
        let spec = FromPoints {
            taps: self.taps(),
            of_filters: scale.is_some(),
            out: sums.images.access(if is_whole { Mode::Write } else { Mode::Update }),
            points: sums.points.read(),
            bias: View::optional(bias, Mode::Read),
            tiling: sums.tiling,
            alpha: scale.unwrap_or(1.0) as f32,
            followers: Followers(scale.is_none()),
        };
        self.device.launch(DType::Float, Tasks::Items { count: sums.tasks(), cost: POINTS }, spec)
    }

    /// Transforms the input, and gives the filters' points as outputs x inputs.
    fn expand_with(&self, input: &Tiled, filters: Filters) -> Result<View> {
        let ((weights, as_matrices), mut is_expanded) = (densest_first(filters.weights), false);
        let points = filters.kept_or(self.device, || {
            let mut own = Tiled::of_filters(&weights)?;
            if filters.turned {
                own.tiling.origin = own.tiling.images.turn();
            }
            is_expanded = true;
            self.expand(input, Some(&own), true).map(|()| own.points)
        })?;
        if !is_expanded {
            self.expand(input, None, true)?;
        }
        Ok(as_matrices(&points))
    }

    pub(super) fn convolve_on_gpu(&self, filters: Filters, bias: Option<&View>) -> Result<()> {
        let mut known = None;
        self.chunks().try_for_each(|tiles| {
            let [input, sums] = self.tiled(tiles)?;
            let weights = match known.take() {
                Some(weights) => self.expand(&input, None, true).map(|()| weights)?,
                None => self.expand_with(&input, filters)?,
            };
            let factors = [known.insert(weights), &input.points];
            matmul::multiply(&sums.points, &sums.points, factors, Scale::ONE)?;
            self.gather(&sums, bias, None)
        })
    }

    /// Adds the gradient of the filters to them.
    pub(super) fn accumulate_on_gpu(&self, filters: &View, scale: f64) -> Result<()> {
        let (filters, as_matrices) = densest_first(filters);
        let sums = Tiled::of_filters(&filters)?;
        let matrices = as_matrices(&sums.points);
        for tiles in self.chunks() {
            let scale = Scale { alpha: 1.0, beta: f64::from(tiles.start > 0) };
            let [input, slopes] = self.tiled(tiles)?;
            self.expand(&input, Some(&slopes), false)?;
            let factors = [&slopes.points, &turned(&input.points)];
            matmul::multiply(&matrices, &matrices, factors, scale)?;
        }
        self.gather(&sums, None, Some(scale))
    }
}
