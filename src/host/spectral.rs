//! Singular values, and eigenvalues of symmetric matrices, in doubles.
//!
//! nalgebra loses digits on some matrices with widely spread values. So its results are checked by
//! multiplying them out, and Jacobi rotations finish one that falls short.

use nalgebra::{DVector, SVD, SymmetricEigen};

use super::householder::{Reflectors, dot};
use super::lapack::Matrix;
use crate::error::{Result, bail};

const STEPS_PER_VALUE: usize = 30;
const MAX_SWEEPS: usize = 60;
/// The error allowed in a product of factors, in units of rounding.
const SLACK: f64 = 10.0;

/// A power of two near the largest element. Dividing by it is exact, and keeps squares in range.
pub fn magnitude(a: &Matrix) -> f64 {
    let largest = a.amax().max(f64::MIN_POSITIVE);
    f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits())
}

/// `left * diag(values) * right'`, with orthonormal columns on both sides.
struct Factors {
    left: Matrix,
    values: DVector<f64>,
    right: Matrix,
}

fn order_by(len: usize, key: impl Fn(usize) -> f64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..len).collect();
    order.sort_by(|&i, &j| key(i).total_cmp(&key(j)));
    order
}

fn column_pair(matrix: &mut Matrix, i: usize, j: usize) -> [&mut [f64]; 2] {
    let rows = matrix.nrows();
    let (before, after) = matrix.as_mut_slice().split_at_mut(j * rows);
    [&mut before[i * rows..][..rows], &mut after[..rows]]
}

/// Makes each pair of columns of `product` orthogonal in turn, and rotates `basis` alike. Returns
/// whether any pair needed it.
fn sweep(product: &mut Matrix, basis: &mut Matrix) -> bool {
    let (n, mut rotated) = (product.ncols(), false);
    let tolerance = f64::EPSILON * (product.nrows() as f64).sqrt();
    let noise = (f64::EPSILON * product.norm()).powi(2);
    for (i, j) in (0..n).flat_map(|i| (i + 1..n).map(move |j| (i, j))) {
        let [x, y] = column_pair(product, i, j);
        let (xx, yy, xy) = (dot(x, x), dot(y, y), dot(x, y));
        if xy.abs() <= tolerance * (xx * yy).sqrt() || xx.min(yy) <= noise {
            continue;
        }
        let (sine, cosine) = ((2.0 * xy / (yy - xx)).atan() / 2.0).sin_cos();
        for [x, y] in [[x, y], column_pair(basis, i, j)] {
            for (x, y) in x.iter_mut().zip(y) {
                (*x, *y) = (cosine * *x - sine * *y, sine * *x + cosine * *y);
            }
        }
        rotated = true;
    }
    rotated
}

impl Factors {
    fn reproduce(&self, a: &Matrix) -> bool {
        let allowed = SLACK * f64::EPSILON * (a.nrows() as f64).sqrt() * a.norm();
        let product = &self.left * Matrix::from_diagonal(&self.values) * self.right.transpose();
        (product - a).norm() <= allowed
    }

    /// The singular values of a matrix that is not wide, starting from those of a near `guess`.
    fn by_rotations(a: &Matrix, guess: Option<Self>) -> Result<Self> {
        let n = a.ncols();
        let start = guess.map(|guess| guess.right).filter(|right| right.norm().is_finite());
        let mut basis =
            start.map_or(Ok(Matrix::identity(n, n)), |right| Reflectors::of(right).q(n))?;
        let mut product = a * &basis;
        if (0..MAX_SWEEPS).all(|_| sweep(&mut product, &mut basis)) {
            bail!("the algorithm did not converge");
        }
        // QR, longest column first, gives directions even to the columns that vanished.
        let lengths: Vec<f64> = product.column_iter().map(|column| column.norm()).collect();
        let order = order_by(n, |j| -lengths[j]);
        let qr = Reflectors::of(product.select_columns(&order));
        let (mut left, signed) = (qr.q(n)?, qr.r().diagonal());
        left.column_iter_mut().zip(&signed).for_each(|(mut column, x)| column *= x.signum());
        Ok(Self { left, values: signed.abs(), right: basis.select_columns(&order) })
    }

    /// The left side, the values times `scale` as a column, and the right side, in the order of
    /// `direction` times the values.
    fn sorted(self, direction: f64, scale: f64) -> [Matrix; 3] {
        let order = order_by(self.values.len(), |i| direction * self.values[i]);
        let column = Matrix::from_fn(order.len(), 1, |i, _| self.values[order[i]] * scale);
        [self.left.select_columns(&order), column, self.right.select_columns(&order)]
    }
}

/// The eigenvalues in rising order, as a column, and the eigenvectors.
pub fn symmetric_eigen(a: &Matrix) -> Result<[Matrix; 2]> {
    let (n, scale) = (a.nrows(), magnitude(a));
    let a = a / scale;
    let quick =
        SymmetricEigen::try_new(a.clone(), f64::EPSILON, STEPS_PER_VALUE * n).map(|found| {
            Factors {
                left: found.eigenvectors.clone(),
                values: found.eigenvalues,
                right: found.eigenvectors,
            }
        });
    let factors = match quick {
        Some(factors) if factors.reproduce(&a) => factors,
        guess => {
            // Once all eigenvalues are positive, they are the singular values.
            let shift = 2.0 * a.norm();
            let found = Factors::by_rotations(&(&a + Matrix::identity(n, n) * shift), guess)?;
            Factors { values: found.right.tr_mul(&(a * &found.right)).diagonal(), ..found }
        }
    };
    let [_, values, vectors] = factors.sorted(1.0, scale);
    Ok([values, vectors])
}

/// Adds orthonormal columns until the matrix is square.
fn complete(thin: Matrix) -> Result<Matrix> {
    if thin.is_square() {
        return Ok(thin);
    }
    let mut whole = Reflectors::of(thin.clone()).q(thin.nrows())?;
    whole.columns_mut(0, thin.ncols()).copy_from(&thin);
    Ok(whole)
}

/// U, the singular values in falling order as a column, and V.
pub fn svd(a: &Matrix, whole: bool) -> Result<[Matrix; 3]> {
    if a.nrows() < a.ncols() {
        return svd(&a.transpose(), whole).map(|[v, values, u]| [u, values, v]);
    }
    let (steps, scale) = (STEPS_PER_VALUE * a.ncols(), magnitude(a));
    let a = a / scale;
    let quick =
        SVD::try_new_unordered(a.clone(), true, true, f64::EPSILON, steps).and_then(|found| {
            Some(Factors {
                left: found.u?,
                values: found.singular_values,
                right: found.v_t?.transpose(),
            })
        });
    let factors = match quick {
        Some(factors) if factors.reproduce(&a) => factors,
        guess => Factors::by_rotations(&a, guess)?,
    };
    let [u, values, v] = factors.sorted(-1.0, scale);
    Ok([if whole { complete(u)? } else { u }, values, v])
}
