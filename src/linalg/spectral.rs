//! Singular values, and eigenvalues of symmetric matrices.

use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::svd::{self, ComputeSvdVectors};

use super::{Matrix, PAR, multiply, no_convergence, scaled, with_scratch, zeros};
use crate::error::Result;

/// The eigenvalues in rising order, as a column, and the eigenvectors if wanted.
pub fn symmetric_eigen(a: &Matrix, with_vectors: bool) -> Result<(Matrix, Option<Matrix>)> {
    let (n, (a, scale)) = (a.nrows(), scaled(a)?);
    let (mut values, mut vectors) = (zeros(n, 1)?, with_vectors.then(|| zeros(n, n)).transpose()?);
    let wanted = if with_vectors { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    let size = evd::self_adjoint_evd_scratch::<f64>(n, wanted, PAR, Default::default());
    with_scratch(size, |stack| {
        let (s, u) = (values.col_mut(0).as_diagonal_mut(), vectors.as_mut().map(Matrix::as_mut));
        evd::self_adjoint_evd(a.as_ref(), s, u, PAR, stack, Default::default())
    })?
    .map_err(no_convergence)?;
    multiply(&mut values, scale);
    Ok((values, vectors))
}

/// U, the singular values in falling order as a column, and V. `whole` makes U and V square.
pub fn svd(a: &Matrix, whole: bool) -> Result<[Matrix; 3]> {
    let ((rows, columns), (a, scale)) = (a.shape(), scaled(a)?);
    let count = rows.min(columns);
    let side = |len| zeros(len, if whole { len } else { count });
    let (mut u, mut values, mut v) = (side(rows)?, zeros(count, 1)?, side(columns)?);
    let wanted = if whole { ComputeSvdVectors::Full } else { ComputeSvdVectors::Thin };
    let size = svd::svd_scratch::<f64>(rows, columns, wanted, wanted, PAR, Default::default());
    with_scratch(size, |stack| {
        let s = values.col_mut(0).as_diagonal_mut();
        svd::svd(a.as_ref(), s, Some(u.as_mut()), Some(v.as_mut()), PAR, stack, Default::default())
    })?
    .map_err(no_convergence)?;
    multiply(&mut values, scale);
    Ok([u, values, v])
}
