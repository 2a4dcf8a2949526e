//! Elementary functions without branches or calls, so that loops over them vectorise. They use no
//! fused multiply-add, and so give the same bits in any lane, at any level, on any processor.

use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub};

use crate::dtype::Lane;

/// `f32` or `f64`.
pub trait Real:
    Lane
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + MulAssign
{
    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    /// Bits of the fraction, and the exponent's bias.
    const FRACTION: u32;
    const BIAS: u32;
    /// Terms of the series that reach the last bit.
    const EXP_TERMS: usize;
    const LN_TERMS: usize;

    fn abs(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    /// Two factors of 2^(n - 2 BIAS), for the whole number n in the low bits of `self`. Unlike
    /// their product, both are normal numbers.
    fn half_powers(self) -> [Self; 2];
    /// A positive normal number as 2^k m, with m between the roots of 1/2 and 2. Returns k and m.
    fn split(self) -> [Self; 2];
}

macro_rules! reals {
    ($($real:ident $bits:ty: $exp_terms:literal, $ln_terms:literal;)+) => {$(
        impl Real for $real {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = Self::INFINITY;
            const FRACTION: u32 = Self::MANTISSA_DIGITS - 1;
            const BIAS: u32 = Self::MAX_EXP as u32 - 1;
            const EXP_TERMS: usize = $exp_terms;
            const LN_TERMS: usize = $ln_terms;

            #[inline(always)]
            fn abs(self) -> Self { self.abs() }
            #[inline(always)]
            fn copysign(self, sign: Self) -> Self { self.copysign(sign) }

            #[inline(always)]
            fn half_powers(self) -> [Self; 2] {
                let (whole, half) = (self.to_bits(), self.to_bits() >> 1);
                let power = |exponent: $bits| Self::from_bits(exponent << Self::FRACTION);
                [power(half), power(whole - half)]
            }

            #[inline(always)]
            fn split(self) -> [Self; 2] {
                let (least, unit) = (std::$real::consts::FRAC_1_SQRT_2.to_bits(), 1 << Self::FRACTION);
                let shifted = self.to_bits().wrapping_add(Self::ONE.to_bits() - least);
                // AVX2 cannot convert longs, so the exponent is read as the low bits of a float.
                let whole = unit as Self;
                let exponent = Self::from_bits(whole.to_bits() | shifted >> Self::FRACTION);
                [exponent - (whole + Self::BIAS as Self), Self::from_bits(shifted % unit + least)]
            }
        }
    )+};
}

reals! {
    f32 u32: 6, 4;
    f64 u64: 12, 10;
}

/// ln 2 as a part with so few bits that its product with an exponent is exact, and the rest.
const LN_2: [f64; 2] = [0.693_145_751_953_125, 1.428_606_820_309_417_3e-6];

/// 1/n!
pub(super) const INVERSE_FACTORIALS: [f64; 20] = {
    let (mut table, mut factorial, mut n) = ([1.0; 20], 1.0, 1);
    while n < table.len() {
        factorial *= n as f64;
        table[n] = 1.0 / factorial;
        n += 1;
    }
    table
};

#[inline(always)]
fn real<T: Real>(number: f64) -> T {
    T::from_f64(number)
}

/// The sum of `coefficient(i) x^i`, for an even number of terms. Taking them in pairs halves the
/// chain of operations that wait for each other.
#[inline(always)]
pub(super) fn polynomial<T: Real>(x: T, terms: usize, coefficient: impl Fn(usize) -> f64) -> T {
    let pair = |i: usize| real::<T>(coefficient(2 * i)) + x * real(coefficient(2 * i + 1));
    let mut sum = pair(terms / 2 - 1);
    for i in (0..terms / 2 - 1).rev() {
        sum = sum * (x * x) + pair(i);
    }
    sum
}

/// e^x as (1 + q) times two factors, for |x| up to 1.9 BIAS ln 2. Returns q and the factors.
#[inline(always)]
fn exp_parts<T: Real>(x: T) -> (T, [T; 2]) {
    // Adding this rounds to a whole number, and leaves it in the low bits.
    let rounder = real::<T>((3u64 << (T::FRACTION - 1)) as f64 + f64::from(2 * T::BIAS));
    let rounded = x * real(std::f64::consts::LOG2_E) + rounder;
    let k = rounded - rounder;
    let r = x - k * real(LN_2[0]) - k * real(LN_2[1]);
    (r + r * r * polynomial(r, T::EXP_TERMS, |i| INVERSE_FACTORIALS[i + 2]), rounded.half_powers())
}

#[inline(always)]
pub fn exp<T: Real>(x: T) -> T {
    let limit = real::<T>(f64::from(T::BIAS + T::FRACTION + 1) * std::f64::consts::LN_2);
    // Arithmetic that underflows is slow on some processors, and masks make it common.
    let vanishes = x < -limit;
    let x = if x > limit { limit } else { x };
    let (q, [first, second]) = exp_parts(if vanishes { T::ZERO } else { x });
    if vanishes { T::ZERO } else { (T::ONE + q) * first * second }
}

#[inline(always)]
pub fn sigmoid<T: Real>(x: T) -> T {
    T::ONE / (T::ONE + exp(-x))
}

#[inline(always)]
pub fn tanh<T: Real>(x: T) -> T {
    let (twice, limit) = (x.abs() + x.abs(), real(40.0));
    let (q, [first, second]) = exp_parts(if twice > limit { limit } else { twice });
    let scale = first * second;
    ((q * scale + (scale - T::ONE)) / (q * scale + (scale + T::ONE))).copysign(x)
}

/// ln x + `correction`, which is below the last bit of 1.
#[inline(always)]
fn corrected_ln<T: Real>(x: T, correction: T) -> T {
    let is_denormal = x < real(f64::from_bits(u64::from(1024 - T::BIAS) << 52));
    let [k, m] =
        (x * if is_denormal { real((1u64 << T::FRACTION) as f64) } else { T::ONE }).split();
    let k = k - if is_denormal { real(T::FRACTION.into()) } else { T::ZERO };
    // ln m = 2 atanh s = 2 s + s tail, and 2 s = f - s f.
    let f = m - T::ONE;
    let s = f / (f + real(2.0));
    let tail = s * s * polynomial(s * s, T::LN_TERMS, |i| 2.0 / (2 * i + 3) as f64);
    let small = s * (f - tail) - (k * real(LN_2[1]) + correction);
    let result = k * real(LN_2[0]) + (f - small);
    let beyond = if x == T::ZERO { -T::INFINITY } else { x };
    let beyond = if x < T::ZERO { real(f64::NAN) } else { beyond };
    if (x > T::ZERO) & (x < T::INFINITY) { result } else { beyond }
}

#[inline(always)]
pub fn ln<T: Real>(x: T) -> T {
    corrected_ln(x, -T::ZERO)
}

#[inline(always)]
pub fn ln_1p<T: Real>(x: T) -> T {
    let sum = T::ONE + x;
    let result = corrected_ln(sum, (x - (sum - T::ONE)) / sum);
    if sum == T::ONE { x } else { result }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::partial;

    /// Special values, then numbers of every size, then those where the functions bend.
    fn arguments() -> impl Iterator<Item = f64> {
        let special = [0.0, 1.0, f64::INFINITY, f64::NAN, f64::MAX, f32::MAX.into(), 5e-324];
        let sizes = (-10_740..10_240).map(|i| (f64::from(i) / 10.0).exp2());
        let bends = (0..10_000).flat_map(|i| [1.13e-4, 7.6e-2].map(|step| f64::from(i) * step));
        special.into_iter().chain(sizes).chain(bends).flat_map(|x| [x, -x])
    }

    fn expect_near<T: Real>(name: &str, ulps: f64, ours: fn(T) -> T, exact: fn(f64) -> f64) {
        for x in arguments().map(T::from_f64) {
            let (ours, exact) = (ours(x).to_f64(), T::from_f64(exact(x.to_f64())).to_f64());
            let exponent = exact.abs().log2().floor().max(1.0 - f64::from(T::BIAS));
            let ulp = (exponent - f64::from(T::FRACTION)).exp2();
            let is_near = match exact {
                _ if exact.is_nan() => ours.is_nan(),
                _ if exact == 0.0 || exact.is_infinite() => ours.to_bits() == exact.to_bits(),
                _ => (ours - exact).abs() <= ulps * ulp,
            };
            assert!(is_near, "{name}({:e}) is {ours:e}, not {exact:e}", x.to_f64());
        }
    }

    fn expect_accuracy<T: Real>() {
        expect_near::<T>("exp", 1.0, exp, f64::exp);
        expect_near::<T>("ln", 1.0, ln, f64::ln);
        expect_near::<T>("ln_1p", 1.0, ln_1p, f64::ln_1p);
        let sin =
            |x: T| if x.to_f64().abs() < 1e6 { partial::sin(x) } else { real(x.to_f64().sin()) };
        let cos =
            |x: T| if x.to_f64().abs() < 1e6 { partial::cos(x) } else { real(x.to_f64().cos()) };
        expect_near::<T>("sin", 2.0, sin, f64::sin);
        expect_near::<T>("cos", 2.0, cos, f64::cos);
        expect_near::<T>("pow", 1.0, |x| partial::pow(x, real(-7.0)), |x| x.powf(-7.0));
        expect_near::<T>("pow", 1.0, |x| partial::pow(real(0.75), x), |x| 0.75f64.powf(x));
        expect_near::<T>("tanh", 3.0, tanh, f64::tanh);
    }

    #[test]
    fn floats_are_accurate() {
        expect_accuracy::<f32>();
    }

    #[test]
    fn doubles_are_accurate() {
        expect_accuracy::<f64>();
    }
}
