//! Arithmetic, rounding, comparisons and selection.

use super::{BY_NUMBER, BY_TENSOR, COMPARISON, POSITIVE, UNARY};

#[inline(always)]
fn truth<T: From<u8>>(condition: bool) -> T {
    if condition { T::from(1) } else { T::from(0) }
}

// A divisor of zero is refused before these run, but another thread may write one meanwhile.
fn quotient(a: i64, b: i64) -> i64 {
    if b == 0 { 0 } else { a.wrapping_div(b) }
}

pub(super) fn truncated_remainder(a: i64, b: i64) -> i64 {
    a.checked_rem(b).unwrap_or(0)
}

/// The remainder with the sign of the divisor.
fn floored_remainder(a: i64, b: i64) -> i64 {
    let rest = truncated_remainder(a, b);
    if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest }
}

elementwise! { "arithmetic":
    COPY "copy" (a) = a, "a", int: a;
    NEG "neg" (a) = -a, "-a", int: a.wrapping_neg(), lua: ["neg" UNARY];
    ABS "abs" (a) = a.abs(), "magnitude(a)", int: a.wrapping_abs(), lua: ["abs" UNARY];
    SIGN "sign" (a) = truth::<Scalar>(a > 0.0) - truth::<Scalar>(a < 0.0),
        "a > ZERO ? ONE : (a < ZERO ? -ONE : ZERO)", int: a.signum(), lua: ["sign" UNARY];
    SQRT "sqrt" (a) = a.sqrt(), "square_root(a)", on: POSITIVE, lua: ["sqrt" UNARY];
    RSQRT "rsqrt" (a) = 1.0 / a.sqrt(), "divided(ONE, square_root(a))", on: POSITIVE, lua: ["rsqrt" UNARY];
    INVERSE "cinv" (a) = 1.0 / a, "divided(ONE, a)", lua: ["cinv" UNARY];
    CEIL "ceil" (a) = a.ceil(), "ceil(a)", int: a => "a", lua: ["ceil" UNARY];
    FLOOR "floor" (a) = a.floor(), "floor(a)", int: a => "a", lua: ["floor" UNARY];
    ROUND "round" (a) = a.round(), "round(a)", int: a => "a", lua: ["round" UNARY];
    TRUNC "trunc" (a) = a.trunc(), "trunc(a)", int: a => "a", lua: ["trunc" UNARY];
    FRAC "frac" (a) = a - a.trunc(), "a - trunc(a)", lua: ["frac" UNARY];

    ADD "add" (a, b) = a + b, "a + b", int: a.wrapping_add(b),
        lua: ["add" BY_NUMBER, "add" BY_TENSOR];
    SUB "sub" (a, b) = a - b, "a - b", int: a.wrapping_sub(b),
        lua: ["csub" BY_NUMBER, "csub" BY_TENSOR];
    MUL "mul" (a, b) = a * b, "a * b", int: a.wrapping_mul(b),
        lua: ["mul" BY_NUMBER, "cmul" BY_TENSOR];
    DIV "div" (a, b) = a / b, "divided(a, b)", int: quotient(a, b) => "quotient(a, b)",
        lua: ["div" BY_NUMBER, "cdiv" BY_TENSOR];
    REMAINDER "remainder" (a, b) = a - b * (a / b).floor(), "a - b * floor(divided(a, b))",
        int: floored_remainder(a, b) => "floored_remainder(a, b)",
        lua: ["remainder" BY_NUMBER, "cremainder" BY_TENSOR];
    MAX "max" (a, b) = if a > b { a } else { b }, "a > b ? a : b", int: a.max(b),
        lua: ["cmax" BY_NUMBER, "cmax" BY_TENSOR];
    MIN "min" (a, b) = if a < b { a } else { b }, "a < b ? a : b", int: a.min(b),
        lua: ["cmin" BY_NUMBER, "cmin" BY_TENSOR];
    CUBE "cube" (a) = a * a * a, "a * a * a", int: a.wrapping_pow(3);
    INVERSE_SQUARE "inverseSquare" (a) = 1.0 / (a * a), "divided(ONE, a * a)";

    AND "bitand" (a, b), int: a & b => "a & b", lua: ["bitand" BY_NUMBER, "cbitand" BY_TENSOR];
    OR "bitor" (a, b), int: a | b => "a | b", lua: ["bitor" BY_NUMBER, "cbitor" BY_TENSOR];
    XOR "bitxor" (a, b), int: a ^ b => "a ^ b", lua: ["bitxor" BY_NUMBER, "cbitxor" BY_TENSOR];

    ADD_SCALED "addScaled" (a, b, c) = a + b * c, "a + b * c",
        int: a.wrapping_add(b.wrapping_mul(c)), lua: ["add" ["out src x T"]];
    SUB_SCALED "subScaled" (a, b, c) = a - b * c, "a - b * c",
        int: a.wrapping_sub(b.wrapping_mul(c)), lua: ["csub" ["out src x T"]];
    ADDCMUL "addcmul" (a, b, c, d) = a + b * c * d, "a + b * c * d",
        int: a.wrapping_add(b.wrapping_mul(c).wrapping_mul(d)),
        lua: ["addcmul" ["out src x=1 T T"]];
    ADDCDIV "addcdiv" (a, b, c, d) = a + b * c / d, "a + divided(b * c, d)",
        int: a.wrapping_add(quotient(b.wrapping_mul(c), d)) => "a + quotient(b * c, d)",
        lua: ["addcdiv" ["out src x=1 T T"]];
    PRODUCT "product" (a, b, c) = a * b * c, "a * b * c", int: a.wrapping_mul(b).wrapping_mul(c);
    SUM_OF_PRODUCTS "sumOfProducts" (a, b, c, d, e) = a * b + c * d * e, "a * b + c * d * e",
        int: a.wrapping_mul(b).wrapping_add(c.wrapping_mul(d).wrapping_mul(e));
    LERP "lerp" (a, b, c) = a + c * (b - a), "a + c * (b - a)",
        lua: ["lerp" ["out src T x", "n n n"]];
    CLAMP "clamp" (a, b, c) = if a < b { b } else if a > c { c } else { a },
        "a < b ? b : (a > c ? c : a)", int: if a < b { b } else { a.min(c) },
        lua: ["clamp" ["out src x x"]];

    LT "lt" (a, b) = truth(a < b), "a < b ? ONE : ZERO", int: truth(a < b), lua: ["lt" COMPARISON];
    LE "le" (a, b) = truth(a <= b), "a <= b ? ONE : ZERO", int: truth(a <= b),
        lua: ["le" COMPARISON];
    GT "gt" (a, b) = truth(a > b), "a > b ? ONE : ZERO", int: truth(a > b), lua: ["gt" COMPARISON];
    GE "ge" (a, b) = truth(a >= b), "a >= b ? ONE : ZERO", int: truth(a >= b),
        lua: ["ge" COMPARISON];
    EQ "eq" (a, b) = truth(a == b), "a == b ? ONE : ZERO", int: truth(a == b),
        lua: ["eq" COMPARISON];
    NE "ne" (a, b) = truth(a != b), "a != b ? ONE : ZERO", int: truth(a != b),
        lua: ["ne" COMPARISON];
    /// `a`, except for `c` where the mask `b` is set.
    MASKED_FILL "maskedFill" (a, b, c) = if b == 0.0 { a } else { c }, "b == ZERO ? a : c",
        int: if b == 0 { a } else { c };
    /// `a` where `b <= c`, and zero elsewhere.
    KEEP_IF_LE "keepIfLe" (a, b, c) = if b <= c { a } else { 0.0 }, "b <= c ? a : ZERO",
        int: if b <= c { a } else { 0 };
    /// Scales `a`, from a slice of norm `b`, so that the norm is at most `c`.
    LIMIT_NORM "limitNorm" (a, b, c) = if b > c { a * (c / (b + 1e-7)) } else { a },
        "b > c ? a * (c / (b + LITERAL(1e-7))) : a", on: POSITIVE;
}
