//! The passes as products with the patches of one region of the windows at a time.

use std::ops::Range;

use super::patches::Patches;
use super::{MIN_TASKS, Region, Regions, Sliding};
use crate::error::Result;
use crate::expr::Input::Tensor as Operand;
use crate::expr::arithmetic;
use crate::host::pool;
use crate::ops::map::apply;
use crate::ops::matmul::host::{Float, Matrix, Product, Table, ranges, share, transfer};
use crate::view::View;

/// The elements of all the partial sums of a gradient of filters.
const MAX_PARTIAL_SUMS: usize = 1 << 19;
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
    /// The tasks that the work deserves. Its cuts decide the order of sums, so threads have no say.
    fn tasks(&self) -> usize {
        (self.work() / (8 * pool::GRAIN)).clamp(1, MIN_TASKS)
    }

    fn plane_cuts(&self, parts: usize) -> Cuts {
        let least = MIN_ROWS.div_ceil(self.taps()).next_multiple_of(4);
        Cuts::new(self.groups, self.planes, least, self.tasks().div_ceil(parts))
    }

    /// `target = filters * patches + bias`
    pub(super) fn gather<T: Float>(&self, bias: Option<&View>) -> Result<()> {
        let regions = Regions::new(self, self.tasks().div_ceil(self.groups));
        let cuts =
            Cuts::new(self.groups, self.outputs, MIN_FILTERS, self.tasks().div_ceil(regions.len()));
        cuts.run(regions.len(), self.work(), |region, groups, outputs| {
            let region = regions.get(region);
            let operands = Operands::new(self, &region, 0..self.planes, outputs.clone());
            Patches::new(self, &region, 0..self.planes).for_groups(groups, false, |group, b| {
                let [a, out] = operands.matrices(group);
                if let Some(bias) = bias {
                    let stride = bias.layout.strides()[0];
                    let first =
                        bias.layout.offset() + (group * self.outputs + outputs.start) * stride;
                    transfer(
                        out,
                        Matrix::strided(&bias.cells()[first..], out.sizes(), [stride, 0]),
                        T::ZERO,
                    );
                }
                Product {
                    out,
                    a,
                    b,
                    alpha: T::ONE,
                    beta: if bias.is_some() { T::ONE } else { T::ZERO },
                }
                .run()
            })
        })
    }

    /// `patches += filters' * target`
    pub(super) fn scatter<T: Float>(&self) -> Result<()> {
        let regions = Regions::new(self, self.tasks().div_ceil(self.groups));
        for round in regions.rounds(&self.axes) {
            let work = self.work() / regions.len() * round.len();
            self.plane_cuts(round.len()).run(round.len(), work, |region, groups, planes| {
                let region = regions.get(round[region]);
                let operands = Operands::new(self, &region, planes.clone(), 0..self.outputs);
                Patches::new(self, &region, planes).for_groups(groups, true, |group, out| {
                    let [filters, b] = operands.matrices(group);
                    Product { out, a: filters.transposed(), b, alpha: T::ONE, beta: T::ONE }.run()
                })
            })?;
        }
        Ok(())
    }

    /// `filters += scale * target * patches'`
    pub(super) fn accumulate<T: Float>(&self, scale: f64) -> Result<()> {
        let regions = Regions::new(self, self.tasks().div_ceil(self.groups));
        // Small filters are summed in pieces, of which the first goes straight to them.
        let most =
            (1 + MAX_PARTIAL_SUMS / self.filters.count()).min(self.tasks().div_ceil(self.groups));
        let pieces = regions.len().div_ceil(regions.len().div_ceil(most));
        let partial = |_| View::temporary(&self.filters.place(), self.filters.sizes());
        let partials = (1..pieces).map(partial).collect::<Result<Vec<View>>>()?;
        self.plane_cuts(pieces).run(pieces, self.work(), |piece, groups, planes| {
            let own =
                piece.checked_sub(1).map_or(*self, |piece| self.with_filters(&partials[piece]));
            share(regions.len(), 1, piece, pieces).enumerate().try_for_each(|(done, region)| {
                let beta = if piece > 0 && done == 0 { T::ZERO } else { T::ONE };
                let region = regions.get(region);
                let operands = Operands::new(&own, &region, planes.clone(), 0..self.outputs);
                Patches::new(&own, &region, planes.clone()).for_groups(
                    groups.clone(),
                    false,
                    |group, patches| {
                        let [out, a] = operands.matrices(group);
                        Product { out, a, b: patches.transposed(), alpha: T::from_f64(scale), beta }
                            .run()
                    },
                )
            })
        })?;
        let add = |partial| {
            apply(&arithmetic::ADD, self.filters, &[Operand(self.filters), Operand(partial)])
        };
        partials.iter().try_for_each(add)
    }
}
