//! Small filters give threads too little to share, so their gradient is summed in pieces, each
//! over some of the regions. The shapes alone fix their number.

use super::{Region, Regions, Sliding};
use crate::error::Result;
use crate::expr::Input::Tensor as Operand;
use crate::expr::arithmetic;
use crate::ops::map::apply;
use crate::ops::matmul::host::share;
use crate::view::View;

/// The elements of all the partial sums.
const MAX_PARTIAL_SUMS: usize = 1 << 19;

pub struct Pieces<'a> {
    sliding: &'a Sliding<'a>,
    regions: &'a Regions,
    /// The first piece goes straight to the filters.
    partials: Vec<View>,
}

impl Sliding<'_> {
    pub(super) fn pieces<'a>(&'a self, regions: &'a Regions) -> Result<Pieces<'a>> {
        let affordable = 1 + MAX_PARTIAL_SUMS / self.filters.count();
        let most = affordable.min(self.tasks().div_ceil(self.groups));
        // A power of two divides evenly among the usual numbers of cores.
        let count = 1 << most.min(regions.len()).ilog2();
        let partial = |_| View::temporary(&self.filters.place(), self.filters.sizes());
        Ok(Pieces {
            sliding: self,
            regions,
            partials: (1..count).map(partial).collect::<Result<_>>()?,
        })
    }
}

impl Pieces<'_> {
    pub fn len(&self) -> usize {
        1 + self.partials.len()
    }

    /// Calls `sum` with the piece's filters, each of its regions, and whether it must add to them.
    pub fn run(
        &self,
        piece: usize,
        mut sum: impl FnMut(&Sliding, &Region, bool) -> Result<()>,
    ) -> Result<()> {
        let own = match piece {
            0 => *self.sliding,
            _ => self.sliding.with_filters(&self.partials[piece - 1]),
        };
        let mut regions = share(self.regions.len(), 1, piece, self.len()).enumerate();
        regions.try_for_each(|(done, region)| {
            sum(&own, &self.regions.get(region), piece == 0 || done > 0)
        })
    }

    pub fn finish(self) -> Result<()> {
        let filters = self.sliding.filters;
        let add = |partial| apply(&arithmetic::ADD, filters, &[Operand(filters), Operand(partial)]);
        self.partials.iter().try_for_each(add)
    }
}
