//! How a GPU's work-groups read the factors of a contraction.

use super::{A, B, Contract, Nest};
use crate::device::tiles::{Fetch, MIN_SPECIAL_WORK, PLAIN_FETCHES, Piece};

impl Nest {
    /// Whether all of an operand's steps are multiples of four, but for those within its first run.
    fn keeps_alignment(&self, operand: usize, is_dense: bool) -> bool {
        let (mut run, whole) = (1, if is_dense { self.run(operand) } else { 1 });
        self.0.iter().all(|axis| {
            let is_within = run < whole;
            run *= axis.size;
            is_within || axis.strides[operand].is_multiple_of(4)
        })
    }
}

impl Contract<'_> {
    fn fetch(&self, operand: usize, across: &Nest) -> Fetch {
        let (loops, depth) = (&self.loops, &self.loops.depth);
        // Taps and pixels are both one cell apart, and the longer run decides.
        let density = |nest: &Nest| (nest.step(operand), usize::MAX - nest.run(operand));
        let along_depth = density(depth) < density(across);
        let start = self.operands[operand].layout.offset().wrapping_add(loops.offsets[operand]);
        let is_aligned = start.is_multiple_of(4)
            && [(depth, along_depth), (across, !along_depth), (&loops.batch, false)]
                .into_iter()
                .all(|(nest, is_dense)| nest.keeps_alignment(operand, is_dense));
        let piece = match if along_depth { depth } else { across }.run(operand) % 4 {
            // A run could reach over the edge of a row.
            _ if loops.is_bounded(operand) => Piece::Cell,
            0 if is_aligned => Piece::AlignedFour,
            0 => Piece::Four,
            _ => Piece::Cell,
        };
        Fetch { along_depth, piece, is_huge: Fetch::is_huge(self.operands[operand].array()) }
    }

    pub(super) fn fetches(&self) -> [Fetch; 2] {
        let own = [self.fetch(A, &self.loops.rows), self.fetch(B, &self.loops.columns)];
        let is_small = self.sizes().work() < MIN_SPECIAL_WORK;
        if is_small && own.iter().all(|fetch| !fetch.is_huge) { PLAIN_FETCHES } else { own }
    }
}
