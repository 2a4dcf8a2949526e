//! Arithmetic, rounding, comparisons and selection.

fn truth<T: From<u8>>(condition: bool) -> T {
    T::from(u8::from(condition))
}

/// The remainder with the sign of the divisor.
fn floored_remainder(a: i64, b: i64) -> i64 {
    let rest = a.wrapping_rem(b);
    if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest }
}

elementwise! { "arithmetic":
    COPY "copy" (a) = a, "a", int: a;
    NEG "neg" (a) = -a, "-a", int: a.wrapping_neg();
    ABS "abs" (a) = a.abs(), "fabs(a)", int: a.wrapping_abs();
    SIGN "sign" (a) = truth::<Real>(a > 0.0) - truth::<Real>(a < 0.0),
        "a > 0.0f ? ONE : (a < 0.0f ? -ONE : ZERO)", int: a.signum();
    SQRT "sqrt" (a) = a.sqrt(), "sqrt(a)";
    RSQRT "rsqrt" (a) = 1.0 / a.sqrt(), "1.0f / sqrt(a)";
    INVERSE "cinv" (a) = 1.0 / a, "1.0f / a";
    CEIL "ceil" (a) = a.ceil(), "ceil(a)", int: a;
    FLOOR "floor" (a) = a.floor(), "floor(a)", int: a;
    ROUND "round" (a) = a.round(), "round(a)", int: a;
    TRUNC "trunc" (a) = a.trunc(), "trunc(a)", int: a;
    FRAC "frac" (a) = a - a.trunc(), "a - trunc(a)";

    ADD "add" (a, b) = a + b, "a + b", int: a.wrapping_add(b);
    SUB "sub" (a, b) = a - b, "a - b", int: a.wrapping_sub(b);
    MUL "mul" (a, b) = a * b, "a * b", int: a.wrapping_mul(b);
    DIV "div" (a, b) = a / b, "a / b", int: a.wrapping_div(b);
    REMAINDER "remainder" (a, b) = a - b * (a / b).floor(), "a - b * floor(a / b)",
        int: floored_remainder(a, b);
    MAX "max" (a, b) = if a > b { a } else { b }, "a > b ? a : b", int: a.max(b);
    MIN "min" (a, b) = if a < b { a } else { b }, "a < b ? a : b", int: a.min(b);
    CUBE "cube" (a) = a * a * a, "a * a * a", int: a.wrapping_pow(3);
    INVERSE_SQUARE "inverseSquare" (a) = 1.0 / (a * a), "1.0f / (a * a)";

    ADD_SCALED "addScaled" (a, b, c) = a + b * c, "a + b * c",
        int: a.wrapping_add(b.wrapping_mul(c));
    SUB_SCALED "subScaled" (a, b, c) = a - b * c, "a - b * c",
        int: a.wrapping_sub(b.wrapping_mul(c));
    ADDCMUL "addcmul" (a, b, c, d) = a + b * c * d, "a + b * c * d",
        int: a.wrapping_add(b.wrapping_mul(c).wrapping_mul(d));
    ADDCDIV "addcdiv" (a, b, c, d) = a + b * c / d, "a + b * c / d",
        int: a.wrapping_add(b.wrapping_mul(c).wrapping_div(d));
    PRODUCT "product" (a, b, c) = a * b * c, "a * b * c", int: a.wrapping_mul(b).wrapping_mul(c);
    SUM_OF_PRODUCTS "sumOfProducts" (a, b, c, d, e) = a * b + c * d * e, "a * b + c * d * e",
        int: a.wrapping_mul(b).wrapping_add(c.wrapping_mul(d).wrapping_mul(e));
    LERP "lerp" (a, b, c) = a + c * (b - a), "a + c * (b - a)";
    CLAMP "clamp" (a, b, c) = if a < b { b } else if a > c { c } else { a },
        "a < b ? b : (a > c ? c : a)", int: if a < b { b } else { a.min(c) };

    LT "lt" (a, b) = truth(a < b), "a < b ? ONE : ZERO", int: truth(a < b);
    LE "le" (a, b) = truth(a <= b), "a <= b ? ONE : ZERO", int: truth(a <= b);
    GT "gt" (a, b) = truth(a > b), "a > b ? ONE : ZERO", int: truth(a > b);
    GE "ge" (a, b) = truth(a >= b), "a >= b ? ONE : ZERO", int: truth(a >= b);
    EQ "eq" (a, b) = truth(a == b), "a == b ? ONE : ZERO", int: truth(a == b);
    NE "ne" (a, b) = truth(a != b), "a != b ? ONE : ZERO", int: truth(a != b);
    /// `a`, except for `c` where the mask `b` is set.
    MASKED_FILL "maskedFill" (a, b, c) = if b == 0.0 { a } else { c }, "b == 0.0f ? a : c",
        int: if b == 0 { a } else { c };
    /// `a` where `b <= c`, and zero elsewhere.
    KEEP_IF_LE "keepIfLe" (a, b, c) = if b <= c { a } else { 0.0 }, "b <= c ? a : ZERO",
        int: if b <= c { a } else { 0 };
    /// Scales `a`, from a slice of norm `b`, so that the norm is at most `c`.
    LIMIT_NORM "limitNorm" (a, b, c) = if b > c { a * (c / (b + 1e-7)) } else { a },
        "b > c ? a * (c / (b + 1e-7f)) : a";

    /// An integer position from 0 as an index from 1.
    POSITION_TO_INDEX "positionToIndex" (a) = a + 1.0, "convert_real(as_integers(a) + 1)",
        int: a.wrapping_add(1);
    /// On a device, `a` holds an integer's bits.
    COUNT_TO_NUMBER "countToNumber" (a) = a, "convert_real(as_integers(a))", int: a;
    /// On a device, gives an integer's bits, and 0 for a number that no index can be.
    NUMBER_TO_COUNT "numberToCount" (a) = a.trunc(),
        "as_real(convert_integers(a > 0.0f && a < 0x1p31f ? a : ZERO))";
}
