//! Functions from the maths library, which take longer to compile than arithmetic.

use super::arithmetic::truncated_remainder;
use super::{BY_NUMBER, BY_TENSOR, POSITIVE, UNARY};
use crate::simd::math::{exp, ln, ln_1p, sigmoid, tanh};
use crate::simd::partial::{cos, pow, sin};

fn integer_power(mut base: i64, exponent: i64) -> i64 {
    if exponent < 0 && base.unsigned_abs() != 1 {
        return 0;
    }
    let (mut result, mut bits) = (1i64, exponent.unsigned_abs());
    while bits != 0 {
        result = if bits & 1 == 1 { result.wrapping_mul(base) } else { result };
        (base, bits) = (base.wrapping_mul(base), bits >> 1);
    }
    result
}

/// Torch7 shifts zeros in, even for signed types of `bits` bits.
fn shift_right(value: i64, by: i64, bits: i64) -> i64 {
    let unsigned = value as u64 & (u64::MAX >> (64 - bits.clamp(1, 64)));
    u32::try_from(by).ok().and_then(|by| unsigned.checked_shr(by)).unwrap_or(0) as i64
}

elementwise! { "math":
    EXP "exp" (a) = exp(a), "exp(a)", lua: ["exp" UNARY];
    // PoCL's NaN for a negative number has bits that LuaJIT's FFI would take for a pointer.
    LOG "log" (a) = ln(a), "a < ZERO ? NAN * ONE : log(a)", on: POSITIVE, lua: ["log" UNARY];
    LOG1P "log1p" (a) = ln_1p(a), "log1p(a)", on: [-0.9, 2.0], lua: ["log1p" UNARY];
    SIGMOID "sigmoid" (a) = sigmoid(a), "ONE / (ONE + exp(-a))",
        lua: ["sigmoid" UNARY];
    TANH "tanh" (a) = tanh(a), "tanh(a)", lua: ["tanh" UNARY];
    SINH "sinh" (a) = a.sinh(), "sinh(a)", lua: ["sinh" UNARY];
    COSH "cosh" (a) = a.cosh(), "cosh(a)", lua: ["cosh" UNARY];
    SIN "sin" (a) = sin(a), "sine(a)", lua: ["sin" UNARY];
    COS "cos" (a) = cos(a), "cosine(a)", lua: ["cos" UNARY];
    TAN "tan" (a) = a.tan(), "tangent(a)", lua: ["tan" UNARY];
    ASIN "asin" (a) = a.asin(), "asin(a)", on: [-1.0, 1.0], lua: ["asin" UNARY];
    ACOS "acos" (a) = a.acos(), "acos(a)", on: [-1.0, 1.0], lua: ["acos" UNARY];
    ATAN "atan" (a) = a.atan(), "atan(a)", lua: ["atan" UNARY];
    ATAN2 "atan2" (a, b) = a.atan2(b), "atan2(a, b)", lua: ["atan2" ["out src T", "n n"]];
    POW "pow" (a, b) = pow(a, b), "raised(a, b)", int: integer_power(a, b) => "integer_power(a, b)",
        on: POSITIVE, lua: ["pow" ["out src x", "out x T", "n n"], "cpow" BY_TENSOR];
    FMOD "fmod" (a, b) = a % b, "modulo(a, b)",
        int: truncated_remainder(a, b) => "truncated_remainder(a, b)",
        lua: ["fmod|mod" BY_NUMBER, "cfmod|cmod" BY_TENSOR];
    SHIFT_LEFT "lshift" (a, b) = a * b.exp2(), "a * two_to_the(b)",
        int: u32::try_from(b).ok().and_then(|by| a.checked_shl(by)).unwrap_or(0)
            => "b >= 0 && b < 64 ? a << b : ZERO",
        lua: ["lshift" BY_NUMBER, "clshift" BY_TENSOR];
    /// `c` is the element type's number of bits.
    SHIFT_RIGHT "rshift" (a, b, _c) = a / b.exp2(), "divided(a, two_to_the(b))",
        int: shift_right(a, b, _c) => "shift_right(a, b, c)";
}
