//! The real Schur form, by Francis's double-shift iteration. nalgebra's stalls on permutations and
//! on clusters of eigenvalues.

use super::lapack::Matrix;
use crate::error::{Result, ensure};

const STEPS_PER_VALUE: usize = 300;
/// After this many steps without a split, the shifts are replaced to break a cycle.
const PATIENCE: usize = 10;

/// The matrix is `q t q'`. `t` is upper triangular, but for blocks of two rows with complex
/// eigenvalues.
pub struct Schur {
    pub q: Matrix,
    pub t: Matrix,
}

/// The eigenvalues of the block of two rows at `i` are `mean ± sqrt(discriminant)`.
pub fn mean_and_discriminant(t: &Matrix, i: usize) -> [f64; 2] {
    let half_gap = (t[(i, i)] - t[(i + 1, i + 1)]) / 2.0;
    [t[(i, i)] - half_gap, half_gap * half_gap + t[(i, i + 1)] * t[(i + 1, i)]]
}

impl Schur {
    /// The largest elements must be near one.
    pub fn of(a: Matrix) -> Result<Self> {
        let (mut end, floor) = (a.nrows(), f64::EPSILON * f64::EPSILON * a.norm());
        let (q, t) = a.hessenberg().unpack();
        let (mut schur, mut steps) = (Self { q, t }, 0);
        while end > 0 {
            // A slow split is accepted once it is negligible beside the whole matrix.
            let start =
                schur.split(end, if steps > 3 * PATIENCE { floor / f64::EPSILON } else { floor });
            if end - start > 2 {
                steps += 1;
                ensure!(steps <= STEPS_PER_VALUE, "the algorithm did not converge");
                schur.step(start, end, steps.is_multiple_of(PATIENCE));
                continue;
            }
            if end - start == 2 {
                schur.separate_real_pair(start);
            }
            (end, steps) = (start, 0);
        }
        Ok(schur)
    }

    /// The first row of the unreduced block that ends before `end`.
    fn split(&mut self, end: usize, floor: f64) -> usize {
        let t = &mut self.t;
        let negligible = |&i: &usize| {
            let beside = t[(i, i)].abs() + t[(i - 1, i - 1)].abs();
            t[(i, i - 1)].abs() <= floor.max(f64::EPSILON * beside)
        };
        let Some(start) = (1..end).rev().find(negligible) else { return 0 };
        t[(start, start - 1)] = 0.0;
        start
    }

    /// Reflects rows and columns from `at` on, so that `direction` falls on the first of them.
    fn reflect<const N: usize>(&mut self, at: usize, direction: [f64; N]) {
        if direction[1..].iter().all(|&x| x == 0.0) {
            return;
        }
        let length = direction.into_iter().fold(0.0, f64::hypot).copysign(direction[0]);
        let (tau, mut v) =
            (1.0 + direction[0] / length, direction.map(|x| x / (direction[0] + length)));
        v[0] = 1.0;
        let turn = |cells: &mut [f64], first: usize, stride: usize| {
            let factor = tau * (0..N).map(|k| v[k] * cells[first + k * stride]).sum::<f64>();
            (0..N).for_each(|k| cells[first + k * stride] -= factor * v[k]);
        };
        let (n, t, q) = (self.t.nrows(), self.t.as_mut_slice(), self.q.as_mut_slice());
        (at.saturating_sub(1)..n).for_each(|column| turn(t, column * n + at, 1));
        (0..n.min(at + N + 1)).for_each(|row| turn(t, at * n + row, n));
        (0..n).for_each(|row| turn(q, at * n + row, n));
    }

    /// Starts a bulge at the top of the block, and chases it out at the bottom.
    fn step(&mut self, start: usize, end: usize, exceptional: bool) {
        let (t, last) = (&self.t, end - 1);
        let [mut mean, mut discriminant] = mean_and_discriminant(t, last - 1);
        if exceptional {
            let size = t[(last, last - 1)].abs() + t[(last - 1, last - 2)].abs();
            (mean, discriminant) = (t[(last, last)] + 0.7 * size, -0.4 * size * size);
        } else if discriminant > 0.0 {
            // Of two real shifts, the nearer one is used twice.
            (mean, discriminant) =
                (mean + discriminant.sqrt().copysign(t[(last, last)] - mean), 0.0);
        }
        // Subtracting the mean first keeps the digits that tell a cluster's members apart.
        let [first, second] = [start, start + 1].map(|i| t[(i, i)] - mean);
        let below = t[(start + 1, start)];
        let top = first * first - discriminant + t[(start, start + 1)] * below;
        self.reflect(start, [top, below * (first + second), below * t[(start + 2, start + 1)]]);

        for at in start + 1..last {
            let bulge = |k: usize| self.t[(at + k, at - 1)];
            if at + 2 <= last {
                self.reflect(at, [0, 1, 2].map(bulge));
                self.t[(at + 2, at - 1)] = 0.0;
            } else {
                self.reflect(at, [0, 1].map(bulge));
            }
            self.t[(at + 1, at - 1)] = 0.0;
        }
    }

    /// Turns the block's first column into an eigenvector, if it has real ones.
    fn separate_real_pair(&mut self, i: usize) {
        let [_, discriminant] = mean_and_discriminant(&self.t, i);
        if discriminant >= 0.0 {
            let half_gap = (self.t[(i, i)] - self.t[(i + 1, i + 1)]) / 2.0;
            self.reflect(
                i,
                [half_gap + discriminant.sqrt().copysign(half_gap), self.t[(i + 1, i)]],
            );
            self.t[(i + 1, i)] = 0.0;
        }
    }
}
