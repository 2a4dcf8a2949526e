//! Triangular, LU, least-squares and Cholesky solvers.

use faer::linalg::cholesky::{llt, llt_pivoting};
use faer::linalg::lu::partial_pivoting as lu;
use faer::linalg::triangular_solve;
use faer::{MatMut, MatRef};

use super::qr::Reflectors;
use super::{Matrix, PAR, matrix, upper_triangle, with_scratch, zeros};
use crate::error::{Result, bail, ensure};
use crate::host::for_chunks;

/// Solves `upper x = b`, or the system of its transpose, in place.
pub fn triangular(upper: MatRef<f64>, transposed: bool, b: MatMut<f64>) -> Result<()> {
    if let Some(i) = (0..upper.nrows()).find(|&i| upper[(i, i)] == 0.0) {
        bail!("the matrix is singular: diagonal element {} is zero", i + 1);
    }
    match transposed {
        true => triangular_solve::solve_lower_triangular_in_place(upper.transpose(), b, PAR),
        false => triangular_solve::solve_upper_triangular_in_place(upper, b, PAR),
    }
    Ok(())
}

/// Solves `upper' upper x = b` in place.
pub fn with_cholesky(upper: &Matrix, b: &mut Matrix) -> Result<()> {
    triangular(upper.as_ref(), true, b.as_mut())?;
    triangular(upper.as_ref(), false, b.as_mut())
}

/// Whether a pivot is no more than the rounding error of the terms that it came from. A test for
/// zero would depend on the order of the sums.
fn is_noise(pivot: f64, terms: f64) -> bool {
    pivot.abs() <= f64::EPSILON * terms
}

/// The factors of a square matrix that is not singular.
pub struct Lu {
    /// L and U in one matrix.
    pub packed: Matrix,
    /// The row of the matrix that each row of the factors' product is.
    order: Vec<usize>,
    /// The other way round.
    inverse: Vec<usize>,
}

impl Lu {
    pub fn of(mut packed: Matrix) -> Result<Self> {
        let n = packed.nrows();
        let (mut order, mut inverse) = (vec![0; n], vec![0; n]);
        let size = lu::factor::lu_in_place_scratch::<usize, f64>(n, n, PAR, Default::default());
        with_scratch(size, |stack| {
            let a = packed.as_mut();
            lu::factor::lu_in_place(a, &mut order, &mut inverse, PAR, stack, Default::default());
        })?;
        for i in 0..n {
            let terms = (0..i).map(|k| (packed[(i, k)] * packed[(k, i)]).abs()).sum();
            let vanishes = is_noise(packed[(i, i)], terms);
            ensure!(!vanishes, "the matrix is singular: pivot {} vanishes", i + 1);
        }
        Ok(Self { packed, order, inverse })
    }

    pub fn solve(&self, b: &Matrix) -> Result<Matrix> {
        let (factors, order) = (self.packed.as_ref(), &self.order);
        let mut x = matrix(b.nrows(), b.ncols(), |i, j| b[(order[i], j)])?;
        triangular_solve::solve_unit_lower_triangular_in_place(factors, x.as_mut(), PAR);
        triangular(factors, false, x.as_mut())?;
        Ok(x)
    }

    /// Writes the columns of the inverse, and returns the place of each among them.
    pub fn invert(&self, columns: &mut [f64]) -> &[usize] {
        let (factors, n) = (self.packed.as_ref(), self.order.len());
        let band = (n / 8).next_multiple_of(8).clamp(32, 256);
        for_chunks(columns, band * n, n * n * n / 4, |i, columns| {
            let (start, width) = (i * band, columns.len() / n);
            columns.fill(0.0);
            let mut x = MatMut::from_column_major_slice_mut(columns, n, width);
            (0..width).for_each(|j| x[(start + j, j)] = 1.0);
            // The zeros above the ones stay.
            let (lower, rest) = (factors.get(start.., start..), x.as_mut().get_mut(start.., ..));
            triangular_solve::solve_unit_lower_triangular_in_place(lower, rest, PAR);
            triangular_solve::solve_upper_triangular_in_place(factors, x, PAR);
        });
        &self.inverse
    }
}

/// The least-squares or least-norm solution, and the packed QR or LQ factors. Below a
/// least-squares solution come rows with the norms of the residuals.
pub fn least_squares(a: Matrix, b: &Matrix) -> Result<[Matrix; 2]> {
    let wide = a.nrows() < a.ncols();
    let factors = Reflectors::of(if wide { a.transpose().to_owned() } else { a })?;
    let r = factors.r()?;
    let deficient = (0..r.ncols()).any(|i| is_noise(r[(i, i)], r.col(i).norm_l2()));
    ensure!(!deficient, "the matrix does not have full rank");

    let mut x = zeros(factors.packed.nrows(), b.ncols())?;
    x.as_mut().subrows_mut(0, b.nrows()).copy_from(b);
    if !wide {
        factors.apply(x.as_mut(), true)?;
    }
    triangular(r.as_ref(), wide, x.as_mut().subrows_mut(0, r.nrows()))?;
    if wide {
        factors.apply(x.as_mut(), false)?;
    }
    Ok([x, if wide { factors.packed.transpose().to_owned() } else { factors.packed }])
}

/// The upper factor.
pub fn cholesky(mut symmetric: Matrix) -> Result<Matrix> {
    use llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
    let size = cholesky_in_place_scratch::<f64>(symmetric.nrows(), PAR, Default::default());
    let outcome = with_scratch(size, |stack| {
        cholesky_in_place(symmetric.as_mut(), Default::default(), PAR, stack, Default::default())
    })?;
    ensure!(outcome.is_ok(), "the matrix is not positive definite");
    upper_triangle(symmetric.transpose())
}

/// The upper factor of the matrix with its rows and columns in the returned order. Each pivot is
/// the largest left, and must exceed `tolerance`.
pub fn pivoted_cholesky(mut symmetric: Matrix, tolerance: f64) -> Result<(Matrix, Vec<usize>)> {
    use llt_pivoting::factor::{cholesky_in_place, cholesky_in_place_scratch};
    let n = symmetric.nrows();
    let (mut order, mut inverse) = (vec![0; n], vec![0; n]);
    let size = cholesky_in_place_scratch::<usize, f64>(n, PAR, Default::default());
    let factored = with_scratch(size, |stack| {
        let a = symmetric.as_mut();
        let outcome =
            cholesky_in_place(a, &mut order, &mut inverse, PAR, stack, Default::default());
        outcome.map_or(0, |(info, _)| info.rank)
    })?;
    let rank = (0..factored).take_while(|&i| symmetric[(i, i)].powi(2) > tolerance).count();
    ensure!(
        rank == n,
        "the matrix is rank deficient or not positive semidefinite: its rank is {rank} of {n}"
    );
    Ok((upper_triangle(symmetric.transpose())?, order))
}
