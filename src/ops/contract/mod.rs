//! A matrix product in which the batch, the rows, the columns and the depth are each a nest of
//! strided loops. Every pass of a convolution is one, with no matrix of patches ever stored.

mod device;
mod host;

use smallvec::SmallVec;

use super::Primitive;
use crate::device::Device;
use crate::error::Result;
use crate::layout::Axis;
use crate::view::View;

/// The operands, in the order of an axis's strides.
const OUT: usize = 0;
const A: usize = 1;
const B: usize = 2;

/// Loops over the three operands, innermost first.
#[derive(Clone, Default)]
pub struct Nest(SmallVec<[Axis<3>; 4]>);

impl Nest {
    /// Adds a loop around those so far. Only in the depth may a stride be negative, as a wrapped
    /// number.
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

    /// Puts the shortest steps innermost, where `wrap` may join them.
    fn sort(&mut self) {
        let mut axes = std::mem::take(&mut self.0);
        let distance = |step: usize| (step as isize).unsigned_abs();
        axes.sort_by_key(|axis| axis.strides.map(distance).iter().sum::<usize>());
        axes.iter().for_each(|axis| _ = self.wrap(axis.size, axis.strides));
    }

    fn count(&self) -> usize {
        self.0.iter().map(|axis| axis.size).product()
    }

    /// How far apart an operand's cells lie in the innermost loop.
    fn step(&self, operand: usize) -> usize {
        self.0.first().map_or(usize::MAX, |axis| (axis.strides[operand] as isize).unsigned_abs())
    }
}

/// `out[batch][row][column]` from the sum over the depth of `a[batch][row][depth]` times
/// `b[batch][depth][column]`.
#[derive(Clone, Default)]
pub struct Contraction {
    pub batch: Nest,
    pub rows: Nest,
    pub columns: Nest,
    pub depth: Nest,
    /// Where the loops start, from each operand's first cell.
    pub offsets: [usize; 3],
}

impl Contraction {
    /// The cells of `out` that the loops visit.
    pub fn results(&self) -> usize {
        self.batch.count() * self.rows.count() * self.columns.count()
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

    /// Stores the product times `alpha`, or adds it if `accumulate`. The loops stay inside the
    /// operands, and visit no cell of `out` twice. `out` is apart from the factors.
    pub fn run(mut self, mut operands: [&View; 3], alpha: f64, accumulate: bool) -> Result<()> {
        [&mut self.rows, &mut self.columns, &mut self.depth].into_iter().for_each(Nest::sort);
        // Results are stored along the columns.
        if self.rows.step(OUT) < self.columns.step(OUT) {
            std::mem::swap(&mut self.rows, &mut self.columns);
            self.swap_operands(A, B);
            operands.swap(A, B);
        }
        Contract { loops: &self, operands, alpha, accumulate }.run()
    }
}

/// The operands are of a lane's type.
struct Contract<'a> {
    loops: &'a Contraction,
    operands: [&'a View; 3],
    alpha: f64,
    accumulate: bool,
}

impl<'a> Primitive<'a> for Contract<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        self.operands.into_iter()
    }

    fn on_host(self) -> Result<()> {
        host::run(&self)
    }

    fn on_device(self, device: &Device) -> Result<()> {
        device::run(&self, device)
    }
}
