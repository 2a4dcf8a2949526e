//! Partial functions: sine, cosine and powers. Each gives NaN where it would need a branch, and
//! `map_chunks` then asks the C library.

use super::math::{INVERSE_FACTORIALS, Real, exp, ln, polynomial};
use crate::dtype::DType;

/// Pi/2 in three parts. The products of the first two with a number below 2^20 are exact.
const HALF_PI: [f64; 3] =
    [1.570_796_326_734_125_6, 6.077_100_506_303_966e-11, 2.022_266_248_795_950_6e-21];

/// The sine of `x` plus some quarter turns.
#[inline(always)]
fn shifted_sine<T: Real>(x: T, quarters: u64) -> T {
    // Adding this rounds to a whole number, and leaves it in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let rounded = x.to_f64() * std::f64::consts::FRAC_2_PI + ROUNDER;
    let (k, quadrant) = (rounded - ROUNDER, rounded.to_bits().wrapping_add(quarters));
    let r = T::from_f64(x.to_f64() - k * HALF_PI[0] - k * HALF_PI[1] - k * HALF_PI[2]);
    let (square, terms) = (-(r * r), if T::DTYPE == DType::Float { 4 } else { 8 });
    let sine = r * (square * polynomial(square, terms, |i| INVERSE_FACTORIALS[2 * i + 3])) + r;
    let tail = square * polynomial(square, terms, |i| INVERSE_FACTORIALS[2 * i + 4]);
    let cosine = T::ONE + square * (T::from_f64(0.5) + tail);
    let value = if quadrant & 1 == 0 { sine } else { cosine };
    let value = if quadrant & 2 == 0 { value } else { -value };
    if x.abs() < T::from_f64(1e6) { value } else { T::from_f64(f64::NAN) }
}

#[inline(always)]
pub fn sin<T: Real>(x: T) -> T {
    if x == T::ZERO { x } else { shifted_sine(x, 0) }
}

#[inline(always)]
pub fn cos<T: Real>(x: T) -> T {
    shifted_sine(x, 1)
}

/// Floats go through doubles. Doubles have nothing wider, and take the C library's.
#[inline(always)]
pub fn pow<T: Real>(base: T, exponent: T) -> T {
    let (x, y) = (base.to_f64(), exponent.to_f64());
    if T::DTYPE == DType::Double {
        return T::from_f64(x.powf(y));
    }
    let size = exp(y * ln(x.abs()));
    let (is_whole, is_even) = (y.trunc() == y, (y * 0.5).trunc() == y * 0.5);
    let signed = if is_whole & !is_even { size.copysign(x) } else { size };
    T::from_f64(if (x < 0.0) & !is_whole { f64::NAN } else { signed })
}
