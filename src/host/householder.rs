//! QR by Householder reflectors, packed as LAPACK packs them. Scripts see this packing through
//! `geqrf`, and nalgebra's differs.

use super::lapack::{Matrix, zeros};
use crate::error::Result;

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

impl Reflectors {
    /// Each column is finished before the next, so it stays in the cache.
    pub fn of(mut packed: Matrix) -> Self {
        let (rows, mut taus) = (packed.nrows(), Vec::new());
        for j in 0..packed.ncols() {
            let (done, rest) = packed.as_mut_slice().split_at_mut(j * rows);
            let column = &mut rest[..rows];
            for (k, (&tau, reflector)) in taus.iter().zip(done.chunks(rows)).enumerate() {
                reflect(tau, &reflector[k + 1..], &mut column[k..]);
            }
            let Some((head, tail)) = column.get_mut(j..).and_then(<[f64]>::split_first_mut) else {
                continue;
            };
            let below = norm(tail);
            if below == 0.0 {
                taus.push(0.0);
                continue;
            }
            let diagonal = -head.hypot(below).copysign(*head);
            tail.iter_mut().for_each(|x| *x /= *head - diagonal);
            taus.push((diagonal - *head) / diagonal);
            *head = diagonal;
        }
        Self { packed, taus }
    }

    /// Multiplies by Q or its transpose, from the left.
    pub fn apply(&self, matrix: &mut Matrix, transposed: bool) {
        let (rows, count) = (self.packed.nrows(), self.taus.len());
        for column in matrix.as_mut_slice().chunks_mut(rows) {
            for k in (0..count).map(|step| if transposed { step } else { count - 1 - step }) {
                let tail = &self.packed.as_slice()[k * rows..][k + 1..rows];
                reflect(self.taus[k], tail, &mut column[k..]);
            }
        }
    }

    /// The first columns of Q.
    pub fn q(&self, columns: usize) -> Result<Matrix> {
        let mut q = zeros(self.packed.nrows(), columns)?;
        q.fill_diagonal(1.0);
        self.apply(&mut q, false);
        Ok(q)
    }

    pub fn r(&self) -> Matrix {
        self.packed.rows(0, self.taus.len()).upper_triangle()
    }
}
