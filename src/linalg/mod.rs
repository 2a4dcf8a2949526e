//! Linear solvers and decompositions in doubles, with LAPACK's conventions, over `faer`. Inputs are
//! finite, and of sizes that fit.

pub mod eigen;
mod inverse_iteration;
pub mod qr;
pub mod solve;
pub mod spectral;

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::{MatRef, Par};

use crate::error::{Error, Result};
use crate::simd::vectorised;

pub type Matrix = faer::Mat<f64>;

/// One thread, so that a result does not depend on the number of cores.
const PAR: Par = Par::Seq;

fn out_of_memory(bytes: u128) -> Error {
    Error::OutOfMemory { place: "the host".into(), bytes, reason: "the system refused".into() }
}

/// `Matrix::from_fn`, with an error when memory runs out.
pub fn matrix(
    rows: usize,
    columns: usize,
    element: impl FnMut(usize, usize) -> f64,
) -> Result<Matrix> {
    let mut matrix = Matrix::new();
    matrix
        .try_reserve(rows, columns)
        .map_err(|_| out_of_memory(8 * rows as u128 * columns as u128))?;
    matrix.resize_with(rows, columns, element);
    Ok(matrix)
}

pub fn all_finite(values: &[f64]) -> bool {
    vectorised!(values.iter().fold(true, |all, value| all & value.is_finite()))
}

pub fn is_finite(matrix: &Matrix) -> bool {
    (0..matrix.ncols()).all(|j| all_finite(matrix.col_as_slice(j)))
}

pub fn zeros(rows: usize, columns: usize) -> Result<Matrix> {
    matrix(rows, columns, |_, _| 0.0)
}

pub fn identity(rows: usize, columns: usize) -> Result<Matrix> {
    matrix(rows, columns, |i, j| f64::from(i == j))
}

pub fn upper_triangle(a: MatRef<f64>) -> Result<Matrix> {
    matrix(a.nrows(), a.ncols(), |i, j| if i <= j { a[(i, j)] } else { 0.0 })
}

/// The symmetric matrix with the upper triangle of `a`.
pub fn symmetric(a: MatRef<f64>) -> Result<Matrix> {
    matrix(a.nrows(), a.ncols(), |i, j| a[(i.min(j), i.max(j))])
}

fn with_scratch<T>(size: StackReq, body: impl FnOnce(&mut MemStack) -> T) -> Result<T> {
    let mut buffer =
        MemBuffer::try_new(size).map_err(|_| out_of_memory(size.size_bytes() as u128))?;
    Ok(body(MemStack::new(&mut buffer)))
}

/// `a` over a power of two near its largest element, and that power. The division is exact, and
/// keeps squares in range.
fn scaled(a: &Matrix) -> Result<(Matrix, f64)> {
    let largest = a.norm_max().max(f64::MIN_POSITIVE);
    let scale = f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits());
    Ok((matrix(a.nrows(), a.ncols(), |i, j| a[(i, j)] / scale)?, scale))
}

fn multiply(values: &mut Matrix, factor: f64) {
    values.col_iter_mut().flat_map(|column| column.iter_mut()).for_each(|x| *x *= factor);
}

fn no_convergence<E>(_: E) -> Error {
    Error::Invalid("the algorithm did not converge".into())
}
