//! A matrix product in which the batch, the rows, the columns and the depth are each a nest of
//! strided loops. On a device every pass of a convolution is one, with no matrix of patches stored.

mod cpu;
mod device;
mod fetch;
mod parts;

use smallvec::SmallVec;

use crate::device::kernel::record;
use crate::error::Result;
use crate::layout::Axis;
use crate::view::View;

/// The operands, in the order of an axis's strides.
const OUT: usize = 0;
pub const A: usize = 1;
pub const B: usize = 2;

/// Loops over the three operands, innermost first.
#[derive(Clone, Default)]
pub struct Nest(SmallVec<[Axis<3>; 4]>);

impl Nest {
    /// Adds a loop around those so far. A factor's stride may be negative, as a wrapped number.
    pub fn wrap(&mut self, size: usize, strides: [usize; 3]) -> &mut Self {
        match self.0.last_mut() {
            _ if size == 1 => {}
            Some(inner) if inner.strides.map(|step| step.wrapping_mul(inner.size)) == strides => {
                inner.size *= size;
            }
            _ => self.0.push(Axis { size, strides }),
        }
        self
    }

    /// Puts the shortest steps innermost, where `wrap` may join them. The strides of `ignored` are
    /// not in memory.
    fn sort(&mut self, ignored: Option<usize>) {
        let mut axes = std::mem::take(&mut self.0);
        let distance = |step: usize| (step as isize).unsigned_abs();
        let counted = (0..3).filter(|&operand| Some(operand) != ignored);
        axes.sort_by_key(|axis| counted.clone().map(|i| distance(axis.strides[i])).sum::<usize>());
        axes.iter().for_each(|axis| _ = self.wrap(axis.size, axis.strides));
    }

    fn count(&self) -> usize {
        self.0.iter().map(|axis| axis.size).product()
    }

    /// How far apart an operand's cells lie in the innermost loop.
    fn step(&self, operand: usize) -> usize {
        self.0.first().map_or(usize::MAX, |axis| (axis.strides[operand] as isize).unsigned_abs())
    }

    /// How many of an operand's cells follow each other in memory.
    fn run(&self, operand: usize) -> usize {
        let longer = |run, axis: &Axis<3>| {
            if axis.strides[operand] == run { Ok(run * axis.size) } else { Err(run) }
        };
        self.0.iter().try_fold(1, longer).unwrap_or_else(|run| run)
    }
}

record! {
    /// Zeros around a factor, in the GPU family. A cell's *place* is its coordinates, packed into one
    /// word with a sign bit for each. The cell is outside if the place or `last - place` has one of
    /// them set. Places step through the strides of the operand that a loop leaves alone.
    #[derive(Default)]
    Bounds {
        /// `A` or `B`.
        operand: usize,
        /// The place where the loops start.
        first: usize,
        last: usize,
        signs: usize,
    }
}

/// `out[batch][row][column]` from the sum over the depth of `a[batch][row][depth]` times
/// `b[batch][depth][column]`. The rows may step through a bias in place of `b`, and each batch then
/// has an equal share of it.
#[derive(Clone, Default)]
pub struct Contraction {
    pub batch: Nest,
    pub rows: Nest,
    pub columns: Nest,
    pub depth: Nest,
    /// Where the loops start, from each operand's first cell.
    pub offsets: [usize; 3],
    pub bounds: Option<Bounds>,
}

impl Contraction {
    /// The cells of `out` that the loops visit.
    pub fn results(&self) -> usize {
        self.batch.count() * self.rows.count() * self.columns.count()
    }

    /// Moves where the loops start, in each operand and among the places.
    pub fn advance(&mut self, cells: [usize; 3], places: usize) {
        self.offsets = std::array::from_fn(|i| self.offsets[i].wrapping_add(cells[i]));
        if let Some(bounds) = &mut self.bounds {
            bounds.first = bounds.first.wrapping_add(places);
        }
    }

    fn is_bounded(&self, operand: usize) -> bool {
        self.bounds.is_some_and(|bounds| bounds.operand == operand)
    }

    /// Whether the rows step through the bias, or else the columns.
    fn has_bias_by_row(&self) -> bool {
        let steps = || self.rows.0.iter().any(|axis| axis.strides[B] != 0);
        self.bounds.map_or_else(steps, |bounds| bounds.operand == B)
    }

    fn swap_operands(&mut self, first: usize, second: usize) {
        for nest in [&mut self.batch, &mut self.rows, &mut self.columns, &mut self.depth] {
            nest.0.iter_mut().for_each(|axis| axis.strides.swap(first, second));
        }
        self.offsets.swap(first, second);
    }

    /// The loops for the gradient of `a`, in which `a` and `out` change places.
    pub fn solved_for_a(mut self) -> Self {
        std::mem::swap(&mut self.columns, &mut self.depth);
        self.swap_operands(OUT, A);
        self
    }

    fn b_is_along_depth(&self) -> bool {
        self.depth.step(B) < self.columns.step(B)
    }

    /// The loops stay inside the operands or their bounds, and visit no cell of `out` twice. `out`
    /// is apart from the rest, and all are on one device and of a lane's type.
    pub fn run(mut self, operands: [&View; 3], epilogue: Epilogue) -> Result<()> {
        self.rows.sort(self.is_bounded(A).then_some(B));
        self.columns.sort(self.is_bounded(B).then_some(A));
        self.depth.sort(self.bounds.map(|_| OUT));
        let (bias, alpha, accumulate) = match epilogue {
            Epilogue::Store(bias) => (bias, 1.0, false),
            Epilogue::Add(alpha) => (None, alpha, true),
        };
        // Results are stored along the columns, unless a plan knows better.
        let is_turned = self.rows.step(OUT) < self.columns.step(OUT);
        let contract = Contract { loops: self, operands, bias, alpha, accumulate };
        device::run(if is_turned { contract.transposed() } else { contract })
    }
}

/// What becomes of the product.
#[derive(Clone, Copy)]
pub enum Epilogue<'a> {
    /// It replaces `out`, plus a bias.
    Store(Option<&'a View>),
    /// It is added to `out`, times a scale.
    Add(f64),
}

#[derive(Clone)]
struct Contract<'a> {
    loops: Contraction,
    operands: [&'a View; 3],
    bias: Option<&'a View>,
    alpha: f64,
    accumulate: bool,
}

impl Contract<'_> {
    /// The same work, with the rows as the columns.
    fn transposed(mut self) -> Self {
        std::mem::swap(&mut self.loops.rows, &mut self.loops.columns);
        self.loops.swap_operands(A, B);
        self.operands.swap(A, B);
        if let Some(bounds) = &mut self.loops.bounds {
            bounds.operand = A + B - bounds.operand;
        }
        self
    }
}
