//! QR by Householder reflectors, packed as LAPACK packs them. Scripts see this packing through
//! `geqrf`, and nalgebra's differs.

use super::lapack::{Matrix, zeros};
use crate::error::Result;

/// Columns that are finished together, and so stay in the cache.
const PANEL: usize = 16;

/// Q is the product of `I - taus[k] v v'`, where `v` is zero above row `k`, one at it, and column
/// `k` of `packed` below. The rest of `packed` is R.
pub struct Reflectors {
    pub packed: Matrix,
    pub taus: Vec<f64>,
}

/// Neither overflows nor underflows on the way.
pub fn norm(values: &[f64]) -> f64 {
    let largest = values.iter().fold(f64::MIN_POSITIVE, |largest, x| x.abs().max(largest));
    largest * values.iter().map(|x| (x / largest).powi(2)).sum::<f64>().sqrt()
}

/// Separate sums let the compiler use vectors.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let sums = a
        .iter()
        .zip(b)
        .fold([0.0; 8], |sums, (a, b)| std::array::from_fn(|i| sums[i] + a[i] * b[i]));
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

/// `tail` is the part of `v` below its one, and `column` starts at the row of that one.
fn reflect(tau: f64, tail: &[f64], column: &mut [f64]) {
    let factor = tau * (column[0] + dot(tail, &column[1..]));
    column[0] -= factor;
    column[1..].iter_mut().zip(tail).for_each(|(x, v)| *x -= factor * v);
}

/// Turns a column from the diagonal down into R's element and a reflector, and returns its tau.
fn make_reflector(column: &mut [f64]) -> f64 {
    let (head, below) = (column[0], norm(&column[1..]));
    if below == 0.0 {
        return 0.0;
    }
    let diagonal = -head.hypot(below).copysign(head);
    column[1..].iter_mut().for_each(|x| *x /= head - diagonal);
    column[0] = diagonal;
    (diagonal - head) / diagonal
}

/// Applies the reflector of column `k` to each of `columns`.
fn reflect_all(tau: f64, reflector: &[f64], k: usize, columns: &mut [f64]) {
    for column in columns.chunks_mut(reflector.len()) {
        reflect(tau, &reflector[k + 1..], &mut column[k..]);
    }
}

impl Reflectors {
    pub fn of(mut packed: Matrix) -> Self {
        let ((rows, columns), mut taus) = (packed.shape(), Vec::new());
        for first in (0..columns).step_by(PANEL) {
            let end = columns.min(first + PANEL);
            for k in 0..end.min(rows) {
                let (done, rest) = packed.as_mut_slice()[..end * rows].split_at_mut((k + 1) * rows);
                let reflector = &mut done[k * rows..];
                if k >= first {
                    taus.push(make_reflector(&mut reflector[k..]));
                }
                reflect_all(taus[k], reflector, k, &mut rest[first.saturating_sub(k + 1) * rows..]);
            }
        }
        Self { packed, taus }
    }

    fn apply_each(&self, order: impl Iterator<Item = usize>, panel: &mut [f64]) {
        let rows = self.packed.nrows();
        for k in order {
            reflect_all(self.taus[k], &self.packed.as_slice()[k * rows..][..rows], k, panel);
        }
    }

    /// Multiplies by Q or its transpose, from the left.
    pub fn apply(&self, matrix: &mut Matrix, transposed: bool) {
        let count = self.taus.len();
        for panel in matrix.as_mut_slice().chunks_mut(PANEL * self.packed.nrows()) {
            self.apply_each((0..count).map(|k| if transposed { k } else { count - 1 - k }), panel);
        }
    }

    /// The first columns of Q.
    pub fn q(&self, columns: usize) -> Result<Matrix> {
        let rows = self.packed.nrows();
        let mut q = zeros(rows, columns)?;
        q.fill_diagonal(1.0);
        for (i, panel) in q.as_mut_slice().chunks_mut(PANEL * rows).enumerate() {
            // Later reflectors meet only zeros in these columns of the identity.
            self.apply_each((0..self.taus.len().min((i + 1) * PANEL)).rev(), panel);
        }
        Ok(q)
    }

    pub fn r(&self) -> Matrix {
        self.packed.rows(0, self.taus.len()).upper_triangle()
    }
}
