//! What a step must tell of itself to share a launch with others, as a stage of a chain.

use smallvec::SmallVec;

use super::{Step, Work};
use crate::cl::Queue;
use crate::device::Device;
use crate::dtype::DType;
use crate::error::Result;

/// The buffers that one launch can name. Their pointers fit the 1,024 bytes that every device allows.
pub const MAX_BUFFERS: usize = 64;
/// Adding two elements that are in the cache takes as long as this many multiply-adds.
const CACHED_ELEMENT_WORK: u64 = 4;

/// Elements in a row of `Cut::Pieces`.
pub const PIECE: usize = 4096;

/// How the work of a stage is cut into rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    /// That many equal ones.
    Rows(usize),
    /// That many runs of `PIECE` elements, of which the last may be short.
    Pieces(usize),
}

impl Cut {
    pub fn rows(self) -> usize {
        let (Self::Rows(rows) | Self::Pieces(rows)) = self;
        rows
    }
}

/// Steps that run as one launch.
#[derive(Clone, Copy)]
pub struct Chain<'a> {
    pub steps: &'a [Step],
    /// Different rows share no cell that any step writes. Without a cut, one work-item runs all.
    pub cut: Option<Cut>,
}

pub type LowerChain = fn(&Device, Chain, &mut Queue) -> Result<()>;

/// How a step other than a group is cut into rows.
#[derive(Clone, Copy)]
pub struct Link {
    pub lower: LowerChain,
    pub cut: Cut,
    /// The most rows that are worth taking through a chain together.
    pub rows_at_once: usize,
    /// From one row's cells to the next's, for the first accesses. Zero if all rows use all cells.
    pub pitches: [usize; 3],
    /// In multiply-adds, and for a sum those of one term.
    pub work: u64,
    pub is_product: bool,
}

/// A step that only the chain kernel runs. The accesses are its operands.
pub struct Stage {
    pub link: Link,
    pub label: &'static str,
    pub kind: u32,
    pub words: SmallVec<[u32; 24]>,
}

impl Step {
    #[inline]
    pub fn link(&self) -> Option<&Link> {
        match &self.work {
            Work::Stage(stage) => Some(&stage.link),
            Work::Sum(sum) => sum.link.as_ref(),
            _ => None,
        }
    }

    /// None for a step that cannot be part of a chain.
    #[inline]
    pub fn lower_chain(&self) -> Option<LowerChain> {
        self.group().map_or_else(|| Some(self.link()?.lower), |group| group.lower_chain)
    }

    /// The type that a stage computes in.
    pub fn lane(&self) -> DType {
        self.group().map_or_else(|| self.accesses()[0].buffer.dtype(), |group| group.lane)
    }

    /// A stage's multiply-adds.
    pub fn stage_work(&self) -> u64 {
        match (&self.work, self.link()) {
            (Work::Map(group), _) => (group.grid.count() * group.cost) as u64 * CACHED_ELEMENT_WORK,
            (Work::Sum(sum), Some(link)) => link.work * sum.alphas.len() as u64,
            (_, link) => link.map_or(0, |link| link.work),
        }
    }

    /// The pitch of each access when a stage is cut like that, if it can be.
    pub fn pitches(&self, cut: Cut) -> Option<SmallVec<[usize; 32]>> {
        if let Some(link) = self.link() {
            let pitch = |i| link.pitches.get(i).copied().unwrap_or(0);
            return (link.cut == cut).then(|| (0..self.accesses().len()).map(pitch).collect());
        }
        let (step, length) = match (cut, &self.loops()[..]) {
            (Cut::Rows(rows), &[.., (size, step)]) if size.is_multiple_of(rows) => {
                (step, size / rows)
            }
            (Cut::Pieces(pieces), &[(size, step)]) if size.div_ceil(PIECE) == pieces => {
                (step, PIECE)
            }
            _ => return None,
        };
        Some(self.accesses().iter().map(|view| view.cells.stride_at(step) * length).collect())
    }
}
