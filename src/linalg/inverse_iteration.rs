//! Mends eigenvectors. faer's lose digits where eigenvalues cluster, and overflow for long Jordan
//! blocks. Those with a large residual are found again by inverse iteration, as in LAPACK's `hsein`.

use faer::linalg::evd::hessenberg;
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, c64};

use super::qr::Reflectors;
use super::{Matrix, PAR, matrix, with_scratch, zeros};
use crate::error::Result;

/// The residual that is allowed for each row, in units of rounding.
const SLACK: f64 = 4.0;

/// `a` is `Q h Q'`. The reflectors leave the first row alone.
struct Hessenberg {
    h: Matrix,
    q: Reflectors,
}

impl Hessenberg {
    fn of(a: &Matrix) -> Result<Self> {
        let (n, mut h) = (a.nrows(), a.clone());
        let mut factor = zeros(1, n - 1)?;
        let size = hessenberg::hessenberg_in_place_scratch::<f64>(n, 1, PAR, Default::default());
        with_scratch(size, |stack| {
            hessenberg::hessenberg_in_place(
                h.as_mut(),
                factor.as_mut(),
                PAR,
                stack,
                Default::default(),
            );
        })?;
        let packed = matrix(n - 1, n - 1, |i, j| h[(i + 1, j)])?;
        let taus = factor.row(0).iter().map(|tau| tau.recip()).collect();
        Ok(Self { h, q: Reflectors { packed, taus } })
    }

    /// The rows of U in `h - value I = L U`, each from its diagonal on.
    fn eliminate(&self, value: c64, least_pivot: f64) -> Vec<Vec<c64>> {
        let n = self.h.nrows();
        let row = |i: usize| -> Vec<c64> {
            let element = |j| if j == i { self.h[(i, j)] - value } else { self.h[(i, j)].into() };
            (i.saturating_sub(1)..n).map(element).collect()
        };
        let mut rows = vec![row(0)];
        for k in 0..n {
            let mut below = (k + 1 < n).then(|| row(k + 1));
            let upper = &mut rows[k];
            if let Some(below) = below.as_mut().filter(|row| row[0].l1_norm() > upper[0].l1_norm())
            {
                std::mem::swap(upper, below);
            }
            if upper[0].l1_norm() < least_pivot {
                upper[0] = least_pivot.into();
            }
            if let Some(below) = below {
                let ratio = below[0] / upper[0];
                let rest = below.iter().zip(&*upper).skip(1).map(|(x, u)| x - ratio * u).collect();
                rows.push(rest);
            }
        }
        rows
    }

    /// Fills `parts` with the real and perhaps the imaginary part of an eigenvector of `h`.
    fn solve(&self, value: c64, least_pivot: f64, seed: usize, mut parts: MatMut<f64>) {
        // Each seed starts elsewhere, so that a repeated eigenvalue gets independent vectors.
        let start = |i: usize| c64::from((((i + 1) * (seed + 1)) as f64).sin());
        let mut x: Vec<c64> = (0..self.h.nrows()).map(start).collect();
        for (i, row) in self.eliminate(value, least_pivot).iter().enumerate().rev() {
            let known: c64 = row.iter().zip(&x[i..]).skip(1).map(|(u, x)| u * x).sum();
            x[i] = (x[i] - known) / row[0];
            if x[i].l1_norm() > 1e50 {
                x.iter_mut().for_each(|x| *x *= 1e-50);
            }
        }
        for (part, column) in parts.as_mut().col_iter_mut().enumerate() {
            column.iter_mut().zip(&x).for_each(|(cell, x)| *cell = [x.re, x.im][part]);
        }
    }
}

/// `blocks` gives each eigenvalue's first column and its number of columns.
pub fn mend(a: &Matrix, blocks: &[(c64, usize, usize)], vectors: &mut Matrix) -> Result<()> {
    let (n, rounding) = (a.nrows(), f64::EPSILON * a.norm_l2());
    let mut images = zeros(n, n)?;
    matmul(images.as_mut(), Accum::Replace, a.as_ref(), vectors.as_ref(), 1.0, PAR);
    let is_sound = |&(value, first, width): &(c64, usize, usize)| {
        let at = |of: &Matrix, i| {
            c64::new(of[(i, first)], if width == 2 { of[(i, first + 1)] } else { 0.0 })
        };
        let length = vectors.subcols(first, width).norm_l2();
        let residual = |i| ((at(&images, i) - value * at(vectors, i)) / length).norm_sqr();
        length.is_normal()
            && (0..n).map(residual).sum::<f64>().sqrt() <= SLACK * n as f64 * rounding
    };
    let unsound: Vec<_> = blocks.iter().filter(|block| !is_sound(block)).collect();
    if unsound.is_empty() {
        return Ok(());
    }

    let form = Hessenberg::of(a)?;
    let mut found = zeros(n, n)?;
    for &&(value, first, width) in &unsound {
        form.solve(value, rounding, first, found.as_mut().subcols_mut(first, width));
    }
    form.q.apply(found.get_mut(1.., ..), false)?;
    for &(_, first, width) in unsound {
        vectors.as_mut().subcols_mut(first, width).copy_from(found.subcols(first, width));
    }
    Ok(())
}
