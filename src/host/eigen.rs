//! Eigenvalues and eigenvectors of general matrices, in doubles.

use nalgebra::Complex;

use super::householder::norm;
use super::lapack::Matrix;
use super::schur::{Schur, mean_and_discriminant};
use super::spectral::magnitude;
use crate::error::Result;

/// A block on the diagonal of a real Schur form: one row for a real eigenvalue, or two for a
/// conjugate pair.
struct Block {
    start: usize,
    len: usize,
    /// Of a pair, the one with a positive imaginary part.
    value: Complex<f64>,
}

fn blocks(t: &Matrix) -> Vec<Block> {
    let paired = |i: usize| i + 1 < t.nrows() && t[(i + 1, i)] != 0.0;
    let block = |start: usize| {
        if !paired(start) {
            return Block { start, len: 1, value: t[(start, start)].into() };
        }
        let [mean, discriminant] = mean_and_discriminant(t, start);
        Block { start, len: 2, value: Complex::new(mean, (-discriminant).sqrt()) }
    };
    (0..t.nrows()).filter(|&i| i == 0 || !paired(i - 1)).map(block).collect()
}

/// The eigenvector of `t` for the last of `blocks`, by back substitution.
fn schur_vector(t: &Matrix, blocks: &[Block]) -> Vec<Complex<f64>> {
    let (own, mut x) = (&blocks[blocks.len() - 1], vec![Complex::ZERO; t.nrows()]);
    let shifted = |i: usize| t[(i, i)] - own.value;
    // A repeated eigenvalue would divide by zero.
    let floor = (f64::EPSILON * own.value.norm()).max(1e-50);
    let divisor = |d: Complex<f64>| if d.norm() < floor { floor.into() } else { d };

    for &Block { start: i, len, .. } in blocks.iter().rev() {
        match (len, i == own.start) {
            (1, true) => x[i] = Complex::ONE,
            (_, true) => (x[i], x[i + 1]) = (t[(i, i + 1)].into(), -shifted(i)),
            (1, false) => x[i] /= divisor(shifted(i)),
            (_, false) => {
                // Elimination with the larger pivot. An equation is two factors and a right side.
                let mut rows = [
                    [shifted(i), t[(i, i + 1)].into(), x[i]],
                    [t[(i + 1, i)].into(), shifted(i + 1), x[i + 1]],
                ];
                rows.sort_by(|a, b| b[0].norm().total_cmp(&a[0].norm()));
                let ([first, second], pivot) = (rows, divisor(rows[0][0]));
                let ratio = second[0] / pivot;
                x[i + 1] = (second[2] - ratio * first[2]) / divisor(second[1] - ratio * first[1]);
                x[i] = (first[2] - first[1] * x[i + 1]) / pivot;
            }
        }
        let largest = x[i].norm().max(x[i + len - 1].norm());
        if largest > 1e50 {
            x.iter_mut().for_each(|x| *x /= largest);
        }
        for j in i..i + len {
            let solved = x[j];
            x[..i].iter_mut().zip(&t.column(j)).for_each(|(x, t)| *x -= solved * t);
        }
    }
    x
}

/// As LAPACK does: to length one, and a complex vector's largest element becomes real. `parts` is a
/// real vector, or the real and imaginary parts of a complex one.
fn normalise(parts: &mut [f64], len: usize) {
    let length = norm(parts);
    parts.iter_mut().for_each(|x| *x /= length);
    let (real, imaginary) = parts.split_at_mut(len);
    let element = |i: usize| Complex::new(real[i], imaginary[i]);
    let by_size = |&i: &usize, &j: &usize| element(i).norm().total_cmp(&element(j).norm());
    let Some(largest) = (0..imaginary.len()).rev().max_by(by_size) else { return };
    let turn = element(largest).conj() / element(largest).norm();
    for (re, im) in real.iter_mut().zip(imaginary.iter_mut()) {
        Complex { re: *re, im: *im } = Complex::new(*re, *im) * turn;
    }
    imaginary[largest] = 0.0;
}

/// The eigenvalues as rows of a real and an imaginary part, and the right eigenvectors if wanted.
/// A conjugate pair has two columns: the real and the imaginary part of the first one's vector.
pub fn eigen(a: &Matrix, with_vectors: bool) -> Result<(Matrix, Option<Matrix>)> {
    let (n, scale) = (a.nrows(), magnitude(a));
    let mut balanced = a / scale;
    let weights = nalgebra::linalg::balancing::balance_parlett_reinsch(&mut balanced);
    let Schur { q, t } = Schur::of(balanced)?;
    let blocks = blocks(&t);

    let mut values = Matrix::zeros(n, 2);
    for Block { start, len, value } in &blocks {
        for (i, im) in (*start..start + len).zip([value.im, -value.im]) {
            (values[(i, 0)], values[(i, 1)]) = (value.re * scale, im * scale);
        }
    }
    if !with_vectors {
        return Ok((values, None));
    }
    let mut vectors = Matrix::zeros(n, n);
    for (k, block) in blocks.iter().enumerate() {
        let x = schur_vector(&t, &blocks[..=k]);
        let parts = Matrix::from_fn(n, block.len, |i, part| [x[i].re, x[i].im][part]);
        vectors.columns_mut(block.start, block.len).copy_from(&parts);
    }
    vectors = q * vectors;
    vectors.column_iter_mut().for_each(|mut column| column.component_mul_assign(&weights));
    for block in &blocks {
        normalise(&mut vectors.as_mut_slice()[block.start * n..][..block.len * n], n);
    }
    Ok((values, Some(vectors)))
}
