//! The passes as products with the patches of one region of the windows at a time.

use std::ops::Range;

use super::patches::Patches;
use super::{Region, Regions, Sliding};
use crate::error::Result;
use crate::host::{pool, with_scratch};
use crate::ops::matmul::host::{
    Float, MAX_LANES, Matrix, Plan, Product, Table, cells, ranges, transfer, transfer_cycles,
};
use crate::view::View;

/// The bytes of a region's planes on both sides.
const REGION_BYTES: usize = 512 << 10;
/// The steps in a region. Fewer would not repay packing the filters.
const MIN_STEPS: usize = 512;
const MAX_STEPS: usize = 4096;
/// Rows of patches, and filters, that repay packing the other factor for them alone.
const MIN_ROWS: usize = 256;
const MIN_FILTERS: usize = 64;

/// The tables of the filters and of the target, for some planes of each side.
struct Operands<'a> {
    sliding: &'a Sliding<'a>,
    filters: [Table; 2],
    target: [Table; 2],
}

impl<'a> Operands<'a> {
    fn new(
        sliding: &'a Sliding,
        region: &Region,
        planes: Range<usize>,
        outputs: Range<usize>,
    ) -> Self {
        let (strides, target) = (sliding.filter_strides, sliding.target.layout.strides());
        let rows = |stride| Table::default().wrap_range(outputs.clone(), stride);
        let taps =
            |dim: usize| (0..sliding.axes[dim].taps).map(|tap| tap * strides[dim + 2]).collect();
        Self {
            sliding,
            filters: [rows(strides[0]), sliding.tap_table(planes, strides[1], taps)],
            target: [rows(target[1]), region.table(target[0], |dim| target[dim + 2])],
        }
    }

    /// The filters and the target of a group, with a row for each output.
    fn matrices<T: Float>(&self, group: usize) -> [Matrix<'_, T>; 2] {
        [
            Matrix::listed(self.sliding.filter_cells(group), &self.filters[0], &self.filters[1]),
            Matrix::listed(self.sliding.target_cells(group), &self.target[0], &self.target[1]),
        ]
    }
}

/// How the groups, and the planes of one side, are shared among tasks.
struct Cuts {
    groups: Vec<Range<usize>>,
    planes: Vec<Range<usize>>,
}

impl Cuts {
    /// For about `wanted` tasks, with at least `least` planes each.
    fn new(groups: usize, planes: usize, least: usize, wanted: usize) -> Self {
        let per_task = planes.div_ceil(wanted.div_ceil(groups)).next_multiple_of(least);
        Self {
            groups: ranges(groups, groups.div_ceil(wanted)).collect(),
            planes: ranges(planes, per_task).collect(),
        }
    }

    /// Runs a task for each of the `parts` and each cut.
    fn run(
        &self,
        parts: usize,
        work: usize,
        task: impl Fn(usize, Range<usize>, Range<usize>) -> Result<()> + Sync,
    ) -> Result<()> {
        let (groups, planes) = (self.groups.len(), self.planes.len());
        pool::try_run(parts * groups * planes, work, |i| {
            task(
                i / planes / groups,
                self.groups[i / planes % groups].clone(),
                self.planes[i % planes].clone(),
            )
        })
    }
}

impl Sliding<'_> {
    fn regions(&self) -> Regions {
        let spread: f64 = self.axes.iter().map(|axis| axis.stride.min(axis.taps) as f64).product();
        let step_cells = self.planes as f64 * spread + self.outputs as f64;
        let fitting = (REGION_BYTES / self.source.dtype().bytes()) as f64 / step_cells;
        let room = (fitting as usize).min(self.steps() / self.tasks().div_ceil(self.groups));
        let [depth, height, width] = self.axes.map(|axis| axis.steps);
        Regions::new([self.samples(), depth, height, width], room.clamp(MIN_STEPS, MAX_STEPS))
    }

    fn plane_cuts(&self, parts: usize) -> Cuts {
        let least = MIN_ROWS.div_ceil(self.taps()).next_multiple_of(MAX_LANES);
        Cuts::new(self.groups, self.planes, least, self.tasks().div_ceil(parts))
    }

    /// Whether vectors can run along the planes of the source, and of the target.
    fn has_many_planes(&self) -> [bool; 2] {
        [self.planes, self.outputs].map(|count| count >= MAX_LANES)
    }

    /// `target = filters * patches + bias`
    pub(super) fn gather<T: Float>(&self, bias: Option<&View>) -> Result<()> {
        let regions = self.regions();
        let cuts =
            Cuts::new(self.groups, self.outputs, MIN_FILTERS, self.tasks().div_ceil(regions.len()));
        // Transposing the planes is faster than picking out every other pixel.
        let planes_last = self.has_many_planes() == [true; 2] && self.axes[2].stride > 1;
        cuts.run(regions.len(), self.work(), |region, groups, outputs| {
            let region = regions.get(region);
            let operands = Operands::new(self, &region, 0..self.planes, outputs.clone());
            let patches = Patches::new(self, &region, 0..self.planes, planes_last);
            patches.for_groups(groups, false, |group, patches| {
                let [filters, out] = operands.matrices(group);
                if let Some(bias) = bias {
                    let stride = bias.layout.strides()[0];
                    let cells =
                        super::cells_from(bias, (group * self.outputs + outputs.start) * stride);
                    transfer(out, Matrix::strided(cells, out.sizes(), [stride, 0]), T::ZERO);
                }
                multiply_patches(&Product::new(out, [filters, patches], bias.is_some()))
            })
        })
    }

    /// `patches += filters' * target`
    pub(super) fn scatter<T: Float>(&self) -> Result<()> {
        let regions = self.regions();
        // Then patches are folded in whole vectors, however small the pictures are.
        let planes_last =
            self.has_many_planes()[0] && self.taps() > 1 && self.steps() >= MIN_STEPS / 2;
        let filters =
            if planes_last { &self.filters_with_planes_last::<T>()? } else { self.filters };
        let sliding = &self.with_filters(filters);
        for round in regions.rounds(&self.axes) {
            let work = self.work() / regions.len() * round.len();
            self.plane_cuts(round.len()).run(round.len(), work, |region, groups, planes| {
                let region = regions.get(round[region]);
                let operands = Operands::new(sliding, &region, planes.clone(), 0..self.outputs);
                let patches = Patches::new(sliding, &region, planes, planes_last);
                patches.for_groups(groups, true, |group, patches| {
                    let [filters, target] = operands.matrices::<T>(group);
                    Product::new(patches, [filters.transposed(), target], true).run()
                })
            })?;
        }
        Ok(())
    }

    fn filters_with_planes_last<T: Float>(&self) -> Result<View> {
        if self.filter_strides[1] == 1 {
            return Ok(self.filters.clone());
        }
        let sizes = self.filters.map_layout(|layout| layout.permute([0, 2, 3, 4, 1]));
        let copy = View::temporary(&self.filters.place(), sizes.sizes())?;
        let copy = copy.map_layout(|layout| layout.permute([0, 4, 1, 2, 3]));
        let tables = |view: &View| {
            let wrap = |table: Table, dim: usize| {
                table.wrap_range(0..view.sizes()[dim], view.layout.strides()[dim])
            };
            [wrap(Table::default(), 1), [4, 3, 2].into_iter().fold(Table::default(), wrap)]
        };
        let sides = [&copy, self.filters].map(|view| (view, tables(view)));
        pool::run(copy.sizes()[0], 4 * copy.count(), |filter| {
            let [to, from] = sides.each_ref().map(|(view, [planes, taps])| {
                Matrix::listed(
                    super::cells_from::<T>(view, filter * view.layout.strides()[0]),
                    planes,
                    taps,
                )
            });
            transfer(to, from, T::ZERO);
        });
        Ok(copy)
    }

    /// `filters += scale * target * patches'`
    pub(super) fn accumulate<T: Float>(&self, scale: T) -> Result<()> {
        let regions = self.regions();
        let pieces = self.pieces(&regions)?;
        self.plane_cuts(pieces.len()).run(pieces.len(), self.work(), |piece, groups, planes| {
            pieces.run(piece, |sliding, region, adds| {
                let operands = Operands::new(sliding, region, planes.clone(), 0..self.outputs);
                let patches = Patches::new(sliding, region, planes.clone(), false);
                patches.for_groups(groups.clone(), false, |group, patches| {
                    let [filters, target] = operands.matrices(group);
                    Product {
                        alpha: scale,
                        ..Product::new(filters, [target, patches.transposed()], adds)
                    }
                    .run()
                })
            })
        })?;
        pieces.finish()
    }
}

/// The rows of a small picture are too short for vectors. It may be faster to compute a result for
/// the gaps between them too, and to leave those out afterwards.
fn multiply_patches<T: Float>(product: &Product<T>) -> Result<()> {
    let plan = Plan::new(product);
    let [rows, steps] = product.out.sizes();
    let Some((gapless, columns)) =
        product.b.without_gaps().filter(|(b, _)| b.sizes()[1] <= 2 * steps)
    else {
        return plan.run(product);
    };
    let width = gapless.sizes()[1];
    let pitch = width.next_multiple_of(2 * MAX_LANES) + MAX_LANES;
    with_scratch(rows * pitch, |buffer| {
        let sums = Matrix::dense(cells(buffer), [rows, width], pitch);
        let (wide, results) =
            (Product::new(sums, [product.a, gapless], false), sums.picked(columns));
        let wide_plan = Plan::new(&wide);
        if wide_plan.cycles + transfer_cycles(&product.out, &results) > plan.cycles {
            return plan.run(product);
        }
        wide_plan.run(&wide)?;
        transfer(product.out, results, product.beta);
        Ok(())
    })?
}
