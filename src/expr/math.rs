//! Functions from the maths library, which take longer to compile than arithmetic.

fn integer_power(base: i64, exponent: i64) -> i64 {
    match (base, u32::try_from(exponent)) {
        (_, Ok(exponent)) => base.wrapping_pow(exponent),
        (1 | -1, _) => base.pow(u32::from(exponent % 2 != 0)),
        _ => 0,
    }
}

/// Torch7 shifts zeros in, even for signed types of `bits` bits.
fn shift_right(value: i64, by: i64, bits: i64) -> i64 {
    let unsigned = value as u64 & (u64::MAX >> (64 - bits.clamp(1, 64)));
    u32::try_from(by).ok().and_then(|by| unsigned.checked_shr(by)).unwrap_or(0) as i64
}

elementwise! { "math":
    EXP "exp" (a) = a.exp(), "exp(a)";
    LOG "log" (a) = a.ln(), "log(a)";
    LOG1P "log1p" (a) = a.ln_1p(), "log1p(a)";
    SIGMOID "sigmoid" (a) = 1.0 / (1.0 + (-a).exp()), "1.0f / (1.0f + exp(-a))";
    TANH "tanh" (a) = a.tanh(), "tanh(a)";
    SINH "sinh" (a) = a.sinh(), "sinh(a)";
    COSH "cosh" (a) = a.cosh(), "cosh(a)";
    SIN "sin" (a) = a.sin(), "sin(a)";
    COS "cos" (a) = a.cos(), "cos(a)";
    TAN "tan" (a) = a.tan(), "tan(a)";
    ASIN "asin" (a) = a.asin(), "asin(a)";
    ACOS "acos" (a) = a.acos(), "acos(a)";
    ATAN "atan" (a) = a.atan(), "atan(a)";
    ATAN2 "atan2" (a, b) = a.atan2(b), "atan2(a, b)";
    POW "pow" (a, b) = a.powf(b), "pow(a, b)", int: integer_power(a, b);
    FMOD "fmod" (a, b) = a % b, "fmod(a, b)", int: a.wrapping_rem(b);
    SHIFT_LEFT "lshift" (a, b) = a * b.exp2(), "a * exp2(b)",
        int: u32::try_from(b).ok().and_then(|by| a.checked_shl(by)).unwrap_or(0);
    /// `c` is the element type's number of bits.
    SHIFT_RIGHT "rshift" (a, b, _c) = a / b.exp2(), "a / exp2(b)", int: shift_right(a, b, _c);
}
