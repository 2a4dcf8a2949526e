//! Linear solvers in doubles. Their inputs are finite, and of sizes that fit.

use super::householder::{Reflectors, norm};
use super::vector;
use crate::error::{Result, bail, ensure};

pub type Matrix = nalgebra::DMatrix<f64>;

/// For a result that can be far larger than the input. nalgebra aborts when memory runs out.
pub fn zeros(rows: usize, columns: usize) -> Result<Matrix> {
    Ok(Matrix::from_vec(rows, columns, vector(0.0, rows.saturating_mul(columns))?))
}

/// Solves `upper x = b`, or the system of its transpose, in place.
pub fn solve_triangular(upper: &Matrix, transposed: bool, b: &mut Matrix) -> Result<()> {
    if let Some(i) = upper.diagonal().iter().position(|&x| x == 0.0) {
        bail!("the matrix is singular: diagonal element {} is zero", i + 1);
    }
    match transposed {
        true => upper.tr_solve_upper_triangular_unchecked_mut(b),
        false => upper.solve_upper_triangular_unchecked_mut(b),
    }
    Ok(())
}

/// Solves `upper' upper x = b` in place.
pub fn solve_cholesky(upper: &Matrix, b: &mut Matrix) -> Result<()> {
    solve_triangular(upper, true, b)?;
    solve_triangular(upper, false, b)
}

/// Whether a pivot is no more than the rounding error of the terms that it came from. A test for
/// zero would depend on the order of the sums.
fn is_noise(pivot: f64, terms: f64) -> bool {
    pivot.abs() <= f64::EPSILON * terms
}

/// Solves `a x = b` in place, and returns L and U in one matrix.
pub fn solve(a: Matrix, b: &mut Matrix) -> Result<Matrix> {
    let lu = a.lu();
    let mut packed = lu.l();
    packed.fill_diagonal(0.0);
    packed += lu.u();
    for i in 0..packed.nrows() {
        let terms = (0..i).map(|k| (packed[(i, k)] * packed[(k, i)]).abs()).sum();
        ensure!(
            !is_noise(packed[(i, i)], terms),
            "the matrix is singular: pivot {} vanishes",
            i + 1
        );
    }
    ensure!(lu.solve_mut(b), "the matrix is singular");
    Ok(packed)
}

/// The least-squares or least-norm solution, and the packed QR or LQ factors. Below a
/// least-squares solution come rows with the norms of the residuals.
pub fn least_squares(a: Matrix, b: Matrix) -> Result<[Matrix; 2]> {
    let wide = a.nrows() < a.ncols();
    let factors = Reflectors::of(if wide { a.transpose() } else { a });
    let (r, rank) = (factors.r(), factors.taus.len());
    for (i, column) in r.as_slice().chunks(rank).enumerate() {
        ensure!(!is_noise(column[i], norm(column)), "the matrix does not have full rank");
    }
    let mut x = zeros(factors.packed.nrows(), b.ncols())?;
    x.rows_mut(0, b.nrows()).copy_from(&b);
    if !wide {
        factors.apply(&mut x, true);
    }
    let mut top = x.rows(0, rank).into_owned();
    solve_triangular(&r, wide, &mut top)?;
    x.rows_mut(0, rank).copy_from(&top);
    if wide {
        factors.apply(&mut x, false);
    }
    Ok([x, if wide { factors.packed.transpose() } else { factors.packed }])
}

/// The upper factor.
pub fn cholesky(symmetric: Matrix) -> Result<Matrix> {
    let Some(factor) = symmetric.cholesky() else { bail!("the matrix is not positive definite") };
    Ok(factor.unpack().transpose())
}

/// The upper factor of the matrix with its rows and columns in the returned order. Each pivot is
/// the largest left, and must exceed `tolerance`.
pub fn pivoted_cholesky(mut a: Matrix, tolerance: f64) -> Result<(Matrix, Vec<usize>)> {
    let n = a.nrows();
    let mut order: Vec<usize> = (0..n).collect();
    for k in 0..n {
        let best = (k..n).fold(k, |best, i| if a[(i, i)] > a[(best, best)] { i } else { best });
        ensure!(
            a[(best, best)] > tolerance,
            "the matrix is rank deficient or not positive semidefinite: its rank is {k} of {n}"
        );
        order.swap(k, best);
        a.swap_rows(k, best);
        a.swap_columns(k, best);
        let column = a.view((k, k), (n - k, 1)).column(0) / a[(k, k)].sqrt();
        a.view_mut((k, k), (n - k, n - k)).ger(-1.0, &column, &column, 1.0);
        a.view_mut((k, k), (n - k, 1)).copy_from(&column);
    }
    Ok((a.lower_triangle().transpose(), order))
}
