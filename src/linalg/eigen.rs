//! Eigenvalues and eigenvectors of general matrices.

use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::{MatMut, c64};

use super::inverse_iteration::mend;
use super::{Matrix, PAR, matrix, multiply, no_convergence, scaled, with_scratch, zeros};
use crate::error::Result;

/// Makes each row about as long as its column, by a similarity with the returned powers of two on
/// its diagonal. Without it, small eigenvalues of a badly scaled matrix lose their digits.
fn balance(a: &mut Matrix) -> Vec<f64> {
    let (mut weights, mut changed) = (vec![1.0; a.nrows()], true);
    while std::mem::take(&mut changed) {
        for (i, weight) in weights.iter_mut().enumerate() {
            let (column, row) = (a.col(i).norm_l2(), a.row(i).norm_l2());
            let factor = ((row / column).log2() / 2.0).round().exp2();
            let shrinks = column * factor + row / factor < 0.95 * (column + row);
            if shrinks && (1e-100..1e100).contains(&(*weight * factor)) {
                a.col_mut(i).iter_mut().for_each(|x| *x *= factor);
                a.row_mut(i).iter_mut().for_each(|x| *x /= factor);
                (*weight, changed) = (*weight * factor, true);
            }
        }
    }
    weights
}

/// As LAPACK does: to length one, and a complex vector's largest element becomes real. `parts` is a
/// real vector, or the real and imaginary parts of a complex one.
fn normalise(mut parts: MatMut<f64>) {
    let (len, length) = (parts.nrows(), parts.as_ref().norm_l2());
    if parts.ncols() == 1 {
        return parts.col_mut(0).iter_mut().for_each(|x| *x /= length);
    }
    let vector: Vec<c64> = (0..len).map(|i| c64::new(parts[(i, 0)], parts[(i, 1)])).collect();
    let size = |i: usize| vector[i].re.hypot(vector[i].im);
    let largest = (0..len).fold(0, |best, i| if size(i) > size(best) { i } else { best });
    let turn = vector[largest].conj() / size(largest) / length;
    for (i, element) in vector.iter().enumerate() {
        c64 { re: parts[(i, 0)], im: parts[(i, 1)] } = element * turn;
    }
    parts[(largest, 1)] = 0.0;
}

/// The eigenvalues as rows of a real and an imaginary part, and the right eigenvectors if wanted.
/// A conjugate pair has two columns: the real and the imaginary part of the first one's vector.
pub fn eigen(a: &Matrix, with_vectors: bool) -> Result<(Matrix, Option<Matrix>)> {
    let (n, (mut a, scale)) = (a.nrows(), scaled(a)?);
    let weights = balance(&mut a);
    // faer does not report the values that it failed to find: it leaves them unwritten.
    let mut values = matrix(n, 2, |_, _| f64::NAN)?;
    let mut vectors = with_vectors.then(|| zeros(n, n)).transpose()?;
    let wanted = if with_vectors { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    let size = evd::evd_scratch::<f64>(n, ComputeEigenvectors::No, wanted, PAR, Default::default());
    with_scratch(size, |stack| {
        let (re, im) = values.as_mut().two_cols_mut(0, 1);
        let (re, im) = (re.as_diagonal_mut(), im.as_diagonal_mut());
        let right = vectors.as_mut().map(Matrix::as_mut);
        evd::evd_real(a.as_ref(), re, im, None, right, PAR, stack, Default::default())
    })?
    .map_err(no_convergence)?;
    if values.has_nan() {
        return Err(no_convergence(()));
    }

    if let Some(vectors) = &mut vectors {
        let block = |i| {
            let value = c64::new(values[(i, 0)], values[(i, 1)]);
            (value.im >= 0.0).then_some((value, i, if value.im > 0.0 { 2 } else { 1 }))
        };
        let blocks: Vec<_> = (0..n).filter_map(block).collect();
        mend(&a, &blocks, vectors)?;
        for column in vectors.col_iter_mut() {
            column.iter_mut().zip(&weights).for_each(|(x, weight)| *x *= weight);
        }
        for (_, first, width) in blocks {
            normalise(vectors.as_mut().subcols_mut(first, width));
        }
    }
    multiply(&mut values, scale);
    Ok((values, vectors))
}
