//! Winograd's convolution in the CPU family: one launch, whose work-items keep their tiles' points in
//! local memory. Costs are in cycles of a core with two vector multipliers, and sizes in vectors.

use super::{Filters, Images, POINTS, Winograd};
use crate::cl::Range;
use crate::device::kernel::{
    Activation, Define, In, Local, Optional, Out, Tasks, kernel, macros, record,
};
use crate::device::tape::Mode;
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::reductions;
use crate::ops::reduce::Reduce;
use crate::ops::{Primitive, Scale};
use crate::view::View;

record! {
    /// Arrays go by frames, rows and columns.
    Tiling {
        pads: [isize; 3],
        dilations: [usize; 3],
        /// The results that a work-item takes at a time, and how many such regions there are. Here
        /// the frames of all samples count as one dimension.
        region: [usize; 3],
        regions: [usize; 3],
        /// The planes that it takes at a time.
        inputs: usize,
        outputs: usize,
    }
}

kernel! {
    Convolve<'a>: "winograd" in [
        "matmul/registers.cl", "matmul/transpose.cl",
        "convolution/winograd/transforms.cl", "convolution/winograd/regions.cl",
        "convolution/winograd/products.cl", "convolution/winograd/cpu.cl"
    ];
    defines { taps: usize, block: Block, gradient: bool }
    arguments {
        out: Out<'a>,
        input: In<'a>,
        filters: In<'a>,
        bias: Optional<'a>,
        x: Images,
        y: Images,
        tiling: Tiling,
        taps_deep: usize,
        activation: Activation,
        point_stride: usize,
        blocks: Local,
    }
}

kernel! {
    Accumulate<'a>: "winograd_gradient" in [
        "matmul/registers.cl", "matmul/transpose.cl",
        "convolution/winograd/transforms.cl", "convolution/winograd/regions.cl",
        "convolution/winograd/products.cl", "convolution/winograd/cpu_gradient.cl"
    ];
    defines { taps: usize, block: Block, gradient: bool }
    arguments {
        out: Out<'a>,
        input: In<'a>,
        output_gradient: In<'a>,
        x: Images,
        y: Images,
        filters: Images,
        tiling: Tiling,
        /// Each part of the regions goes to its own copy of `out`.
        parts: usize,
        part_stride: usize,
        accumulate: bool,
        alpha: f32,
        blocks: Local,
    }
}

/// The vectors across a register block.
const PANEL: usize = 2;
/// Transforming one tile of a vector of planes, with its way to or from the image.
const TILE_COST: usize = 150;
/// The regions are cut into parts until there are this many work-items. The number of cores plays no
/// part in that, or the results would depend on it.
const ENOUGH_ITEMS: usize = 16;

/// The rows of the register block.
#[derive(Clone, Copy, Hash)]
struct Block(usize);

impl Define for Block {
    fn text(&self, _: &str) -> String {
        macros([("CPU_TILES", 1), ("MOST_ROWS", self.0), ("MOST_VECTORS", PANEL)])
    }
}

/// One way to cut the work.
#[derive(Clone, Copy)]
struct Cut {
    tiling: Tiling,
    /// Of a whole region.
    tiles: usize,
    pixels: usize,
    /// Vectors of planes.
    inputs: usize,
    outputs: usize,
}

impl Cut {
    fn regions(&self) -> usize {
        self.tiling.regions.iter().product()
    }
}

/// The size of equal pieces of `total` that are at most `most`.
fn evened(total: usize, most: usize) -> usize {
    total.div_ceil(total.div_ceil(most.max(1)))
}

impl Winograd<'_> {
    fn width(&self) -> usize {
        self.device.tuning(DType::Float).width
    }

    fn block(&self) -> Block {
        Block(if self.width() == 16 { 8 } else { 6 })
    }

    /// The rows that register blocks multiply for `rows`. The last may have four.
    fn multiplied(&self, rows: usize) -> usize {
        let (height, rest) = (self.block().0, rows % self.block().0);
        rows - rest + if rest > 4 { height } else { rest.next_multiple_of(4) }
    }

    /// On a CPU, local memory is the second-level cache, which images and filters also pass through.
    fn room(&self) -> usize {
        (self.device.info.local_memory.min(1 << 20) * 7 / 10) / (4 * self.width())
    }

    /// The vectors of planes in `x` and in `y`.
    fn vectors(&self) -> [usize; 2] {
        [self.x, self.y].map(|view| view.sizes()[1].div_ceil(self.width()))
    }

    /// Regions of up to about `most` tiles, in whole rows and images where those fit.
    fn cut(&self, most: usize, [inputs, outputs]: [usize; 2]) -> Cut {
        let (y, dilations) = (Images::of(self.y), self.windows.map(|window| window.dilation));
        let lengths = [y.samples * y.frames, y.height, y.width];
        let spans = [1, self.step() * dilations[1], self.step() * dilations[2]];
        let (mut region, mut left) = (spans, most / (dilations[1] * dilations[2]));
        for dim in (0..3).rev() {
            let count = lengths[dim].div_ceil(spans[dim]);
            region[dim] = lengths[dim].min(evened(count, left) * spans[dim]);
            left /= count;
        }
        let tiling = Tiling {
            pads: self.windows.map(|window| window.pad),
            dilations,
            region,
            regions: [0, 1, 2].map(|dim| lengths[dim].div_ceil(region[dim])),
            inputs: inputs * self.width(),
            outputs: outputs * self.width(),
        };
        let tiles = region[0] * self.tiles_along(1, region[1]) * self.tiles_along(2, region[2]);
        let side = |dim: usize| region[dim] + self.windows[dim].reach();
        Cut { tiling, tiles, pixels: side(1) * side(2) + 1, inputs, outputs }
    }

    /// The cuts to choose from, the least first. Blocks of outputs are whole panels.
    fn cuts(&self) -> impl Iterator<Item = Cut> {
        let ([inputs, outputs], width) = (self.vectors(), self.width());
        let blocks = [16, 32, 64].into_iter().flat_map(move |most_inputs| {
            [16, 32, 64, 128, 256].map(|most_outputs| {
                let panels = evened(outputs.div_ceil(PANEL), most_outputs / width / PANEL);
                [evened(inputs, most_inputs / width), outputs.min(panels * PANEL)]
            })
        });
        blocks.flat_map(|block| [8, 16, 24, 32, 48, 64].map(|most| self.cut(most, block)))
    }

    fn convolving_room(&self, cut: &Cut) -> usize {
        let rows = cut.tiles.next_multiple_of(self.block().0);
        POINTS * (cut.tiles * cut.inputs + rows * cut.outputs + 2) + cut.pixels
    }

    fn accumulating_room(&self, cut: &Cut) -> usize {
        let rows = cut.tiling.inputs.next_multiple_of(self.block().0);
        let tiles = POINTS * (cut.tiles * (cut.inputs + cut.outputs) + 2) + cut.pixels;
        // The filters leave through the room that the tiles had.
        POINTS * (rows * cut.outputs + 1) + tiles.max(cut.tiling.inputs * self.taps().pow(2))
    }

    pub(super) fn fits_cpu(&self) -> bool {
        let fits =
            |cut: Cut| self.convolving_room(&cut).max(self.accumulating_room(&cut)) <= self.room();
        // Tiles that are dilated this far fit no cache.
        self.windows.iter().all(|window| window.dilation <= 64)
            && self.cuts().next().is_some_and(fits)
    }

    fn cheapest(&self, room: impl Fn(&Cut) -> usize, cost: impl Fn(&Cut) -> usize) -> Cut {
        let fitting = self.cuts().filter(|cut| room(cut) <= self.room());
        fitting.min_by_key(cost).expect("the least cut fits")
    }

    fn tasks(&self, groups: usize) -> Tasks {
        let planes = self.x.sizes()[1] * self.y.sizes()[1] * self.windows[0].size;
        let work = (POINTS * planes).saturating_mul(self.tiles());
        Tasks::Tiles { range: Range { groups, group_size: 1 }, work }
    }

    /// Each sum takes the input planes in order, so the cut does not change the results.
    pub(super) fn convolve_on_cpu(&self, filters: Filters, bias: Option<&View>) -> Result<()> {
        let ([inputs, outputs], width) = (self.vectors(), self.width());
        let (units, taps_deep) = (self.device.info.compute_units, self.windows[0].size);
        let items = |cut: &Cut| cut.regions() * outputs.div_ceil(cut.outputs);
        let cost = |cut: &Cut| {
            // Each region reads the filters again, and each block of inputs the sums.
            let rows = self.multiplied(cut.tiles);
            let products = POINTS * cut.outputs * (width * (rows + 4) + 4 * rows / cut.inputs) / 2;
            let each = taps_deep * inputs * (products + cut.tiles * TILE_COST)
                + cut.outputs * cut.tiles * TILE_COST;
            each * (8 * items(cut).div_ceil(units) + 1)
        };
        let cut = self.cheapest(|cut| self.convolving_room(cut), cost);
        let points = filters.points(self.device, PANEL * width)?;
        let spec = Convolve {
            taps: self.taps(),
            block: self.block(),
            gradient: false,
            out: self.y.write(),
            input: self.x.read(),
            filters: points.read(),
            bias: View::optional(bias, Mode::Read),
            x: Images::of(self.x),
            y: Images::of(self.y),
            tiling: cut.tiling,
            taps_deep,
            activation: Activation,
            point_stride: points.sizes()[1],
            blocks: Local(self.convolving_room(&cut) * width * 4),
        };
        self.device.launch(DType::Float, self.tasks(items(&cut)), spec)
    }

    /// Adds the gradient of the filters to them.
    pub(super) fn accumulate_on_cpu(&self, filters: &View, scale: f64) -> Result<()> {
        let ([inputs, outputs], width) = (self.vectors(), self.width());
        let blocks = |cut: &Cut| inputs.div_ceil(cut.inputs) * outputs.div_ceil(cut.outputs);
        let cost = |cut: &Cut| {
            let rows = self.multiplied(cut.tiling.inputs);
            let products = POINTS * rows * cut.outputs * (cut.tiles + 4) / 2;
            let transforms = cut.tiles * (cut.inputs + cut.outputs) * TILE_COST;
            blocks(cut) * cut.regions() * (products + transforms)
        };
        let cut = self.cheapest(|cut| self.accumulating_room(cut), cost);
        let items = blocks(&cut) * self.windows[0].size;
        // A part takes enough tiles to repay transforming its filters.
        let most_parts = cut.regions().min(self.tiles() / 128);
        let parts = 1 << (ENOUGH_ITEMS / items).min(most_parts).max(1).ilog2();
        let sizes = [&[parts], filters.sizes()].concat();
        let is_direct = parts == 1 && filters.layout.is_contiguous();
        let partial = (!is_direct).then(|| filters.beside(DType::Float, &sizes)).transpose()?;
        let first = partial.as_ref().map(|all| all.map_layout(|layout| layout.select(0, 0)));
        let spec = Accumulate {
            taps: self.taps(),
            block: self.block(),
            gradient: true,
            out: partial.as_ref().map_or(filters.update(), View::write),
            input: self.x.read(),
            output_gradient: self.y.read(),
            x: Images::of(self.x),
            y: Images::of(self.y),
            filters: Images::of(first.as_ref().unwrap_or(filters)),
            tiling: cut.tiling,
            parts,
            part_stride: filters.count(),
            accumulate: is_direct,
            alpha: scale as f32,
            blocks: Local(self.accumulating_room(&cut) * width * 4),
        };
        self.device.launch(DType::Float, self.tasks(items * parts), spec)?;

        let Some(partial) = &partial else { return Ok(()) };
        let sums = filters.map_layout(|layout| layout.unsqueeze(0));
        let scale = Scale { alpha: 1.0, beta: 1.0 };
        Reduce { scale, ..Reduce::of(&reductions::SUM, &sums, [partial; 2]) }.run()
    }
}
