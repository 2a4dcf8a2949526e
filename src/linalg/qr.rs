//! QR, packed as LAPACK packs it, because scripts see the packing through `geqrf`. faer's own QR
//! skips dependent columns, so this puts its reflectors together.

use faer::linalg::householder;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Conj, MatMut, MatRef};

use super::{Matrix, PAR, identity, matrix, upper_triangle, with_scratch};
use crate::error::Result;

/// The most reflectors that are applied as one.
const BLOCK: usize = 32;

/// Q is the product of `I - taus[k] v v'`, where `v` is zero above row `k`, one at it, and column
/// `k` of `packed` below. The rest of `packed` is R.
pub struct Reflectors {
    pub packed: Matrix,
    pub taus: Vec<f64>,
}

/// Multiplies `target` by the product of a few reflectors, or by its transpose, from the left.
fn apply_block(
    basis: MatRef<f64>,
    taus: &[f64],
    transposed: bool,
    target: MatMut<f64>,
) -> Result<()> {
    let count = taus.len();
    // faer's tau is the reciprocal of LAPACK's.
    let mut factor = matrix(count, count, |i, j| if i == j { taus[i].recip() } else { 0.0 })?;
    householder::upgrade_householder_factor(factor.as_mut(), basis, count, 1, PAR);
    let apply = match transposed {
        true => householder::apply_block_householder_transpose_on_the_left_in_place_with_conj,
        false => householder::apply_block_householder_on_the_left_in_place_with_conj,
    };
    with_scratch(faer::linalg::temp_mat_scratch::<f64>(count, target.ncols()), |stack| {
        apply(basis, factor.as_ref(), Conj::No, target, PAR, stack);
    })
}

/// Turns the first columns, one for each tau, into reflectors, and applies them to the others.
fn factorise(a: MatMut<f64>, taus: &mut [f64]) -> Result<()> {
    let (mut panel, rest) = a.split_at_col_mut(taus.len());
    if let [tau] = taus {
        let (mut head, tail) = panel.rb_mut().col_mut(0).split_at_row_mut(1);
        *tau = householder::make_householder_in_place(&mut head[0], tail).tau.recip();
    } else {
        let half = taus.len() / 2;
        factorise(panel.rb_mut(), &mut taus[..half])?;
        factorise(panel.rb_mut().get_mut(half.., half..), &mut taus[half..])?;
    }
    if rest.ncols() == 0 { Ok(()) } else { apply_block(panel.rb(), taus, true, rest) }
}

impl Reflectors {
    pub fn of(mut packed: Matrix) -> Result<Self> {
        let mut taus = vec![0.0; packed.nrows().min(packed.ncols())];
        for (first, block) in (0..).step_by(BLOCK).zip(taus.chunks_mut(BLOCK)) {
            factorise(packed.get_mut(first.., first..), block)?;
        }
        Ok(Self { packed, taus })
    }

    /// The first reflector of each block.
    fn blocks(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.taus.len()).step_by(BLOCK)
    }

    /// `target` starts at row `first`.
    fn apply_from(&self, first: usize, transposed: bool, target: MatMut<f64>) -> Result<()> {
        let end = self.taus.len().min(first + BLOCK);
        apply_block(
            self.packed.get(first.., first..end),
            &self.taus[first..end],
            transposed,
            target,
        )
    }

    /// Multiplies by Q or its transpose, from the left.
    pub fn apply(&self, mut target: MatMut<f64>, transposed: bool) -> Result<()> {
        let apply =
            |first| self.apply_from(first, transposed, target.rb_mut().get_mut(first.., ..));
        match transposed {
            true => self.blocks().try_for_each(apply),
            false => self.blocks().rev().try_for_each(apply),
        }
    }

    /// The columns of Q, one for each reflector.
    pub fn q(&self) -> Result<Matrix> {
        let mut q = identity(self.packed.nrows(), self.taus.len())?;
        for first in self.blocks().rev() {
            // The earlier columns of the identity are zero in these rows.
            self.apply_from(first, false, q.get_mut(first.., first..))?;
        }
        Ok(q)
    }

    pub fn r(&self) -> Result<Matrix> {
        upper_triangle(self.packed.get(..self.taus.len(), ..))
    }
}
