//! Element-wise steps of network layers. Lua reaches them by name, through `native.nn.map`.
//!
//! A layer's gradient takes the gradient of the output, then the input unless it says otherwise,
//! then the layer's settings. A loss and its gradient take the input and the target, and the
//! gradient ends with its scale.

use crate::simd::math::{exp, ln, ln_1p};

elementwise! { "layers":
    /// Operands: the output's gradient, the output.
    SIGMOID_GRAD "sigmoidGrad" (a, b) = a * (1.0 - b) * b, "a * (1.0f - b) * b";
    /// Operands: the output's gradient, the output.
    TANH_GRAD "tanhGrad" (a, b) = a * (1.0 - b * b), "a * (1.0f - b * b)";
    /// `b` is the output.
    SQRT_GRAD "sqrtGrad" (a, b) = if b == 0.0 { 0.0 } else { 0.5 * (a / b) },
        "b == 0.0f ? 0.0f : 0.5f * (a / b)";
    ABS_GRAD "absGrad" (a, b) = if b >= 0.0 { a } else { -a }, "b >= 0.0f ? a : -a";
    THRESHOLD "threshold" (a, b, c) = if a <= b { c } else { a }, "a <= b ? c : a";
    THRESHOLD_GRAD "thresholdGrad" (a, b, c) = if b <= c { 0.0 } else { a }, "b <= c ? 0.0f : a";
    HARD_TANH_GRAD "hardTanhGrad" (a, b, c, d) = if b <= c || b >= d { 0.0 } else { a },
        "b <= c || b >= d ? 0.0f : a";
    /// `a`, times the slope `c` wherever `b` is not positive: a leaky rectifier or its gradient.
    LEAK "leak" (a, b, c) = if b > 0.0 { a } else { a * c }, "b > 0.0f ? a : a * c";
    /// `b` is the output.
    ELU_GRAD "eluGrad" (a, b, c) = if b <= 0.0 { a * (b + c) } else { a },
        "b <= 0.0f ? a * (b + c) : a";
    SOFT_SHRINK "softShrink" (a, b) = if a > b { a - b } else if a < -b { a + b } else { 0.0 },
        "a > b ? a - b : (a < -b ? a + b : 0.0f)";
    /// `a` wherever `b` is further than `c` from zero: a hard shrink, or any shrink's gradient.
    SHRINK "shrink" (a, b, c) = if b.abs() > c { a } else { 0.0 }, "fabs(b) > c ? a : 0.0f";
    SOFT_SIGN "softSign" (a) = a / (1.0 + a.abs()), "a / (1.0f + fabs(a))";
    SOFT_SIGN_GRAD "softSignGrad" (a, b) = a / ((1.0 + b.abs()) * (1.0 + b.abs())),
        "a / ((1.0f + fabs(b)) * (1.0f + fabs(b)))";

    ELU "elu" (a, b) = if a <= 0.0 { (exp(a) - 1.0) * b } else { a },
        "a <= 0.0f ? (exp(a) - 1.0f) * b : a";
    LOG_SIGMOID "logSigmoid" (a) = (if a < 0.0 { a } else { 0.0 }) - ln_1p(exp(-a.abs())),
        "(a < 0.0f ? a : 0.0f) - log1p(exp(-fabs(a)))";
    LOG_SIGMOID_GRAD "logSigmoidGrad" (a, b) = a / (1.0 + exp(b)), "a / (1.0f + exp(b))";
    SOFT_PLUS "softPlus" (a, b, c) = if a * b > c { a } else { ln_1p(exp(a * b)) / b },
        "a * b > c ? a : log1p(exp(a * b)) / b";
    SOFT_PLUS_GRAD "softPlusGrad" (a, b, c, d) =
        if b * c > d { a } else { a / (1.0 + exp(-b * c)) },
        "b * c > d ? a : a / (1.0f + exp(-b * c))";
    /// `a` times the positive `b` to the power `c`, for local response normalisation.
    DAMP "damp" (a, b, c) = a * exp(c * ln(b)), "a * exp(c * log(b))", on: [0.1, 2.0];
    /// Operands: the output's gradient, the output, the base of the power, a factor.
    DAMP_GRAD "dampGrad" (a, b, c, d) = a * b * d / c, "a * b * d / c", on: [0.1, 2.0];

    ABS_LOSS "absLoss" (a, b) = (a - b).abs(), "fabs(a - b)";
    ABS_LOSS_GRAD "absLossGrad" (a, b, c) = if a - b >= 0.0 { c } else { -c },
        "a - b >= 0.0f ? c : -c";
    SQUARE_LOSS_GRAD "squareLossGrad" (a, b, c) = 2.0 * c * (a - b), "2.0f * c * (a - b)";
    SMOOTH_L1_LOSS "smoothL1Loss" (a, b) =
        if (a - b).abs() < 1.0 { 0.5 * (a - b) * (a - b) } else { (a - b).abs() - 0.5 },
        "fabs(a - b) < 1.0f ? 0.5f * (a - b) * (a - b) : fabs(a - b) - 0.5f";
    SMOOTH_L1_LOSS_GRAD "smoothL1LossGrad" (a, b, c) = (a - b).clamp(-1.0, 1.0) * c,
        "(a - b < -ONE ? -ONE : (a - b > ONE ? ONE : a - b)) * c";
    /// `c` is the margin.
    MARGIN_LOSS "marginLoss" (a, b, c) = if a * b < c { c - a * b } else { 0.0 },
        "a * b < c ? c - a * b : 0.0f";
    MARGIN_LOSS_GRAD "marginLossGrad" (a, b, c, d) = if a * b < c { -b * d } else { 0.0 },
        "a * b < c ? -b * d : 0.0f";
    SOFT_MARGIN_LOSS "softMarginLoss" (a, b) =
        ln_1p(exp(-(a * b).abs())) - if a * b < 0.0 { a * b } else { 0.0 },
        "log1p(exp(-fabs(a * b))) - (a * b < 0.0f ? a * b : 0.0f)";
    SOFT_MARGIN_LOSS_GRAD "softMarginLossGrad" (a, b, c) = -b * c / (1.0 + exp(a * b)),
        "-b * c / (1.0f + exp(a * b))";
    KL_LOSS "klLoss" (a, b) = if b > 0.0 { b * (ln(b) - a) } else { 0.0 },
        "b > 0.0f ? b * (log(b) - a) : 0.0f";
    KL_LOSS_GRAD "klLossGrad" (_a, b, c) = if b > 0.0 { -b * c } else { 0.0 },
        "b > 0.0f ? -b * c : 0.0f";
    /// The small constant keeps a probability of 0 or 1 finite.
    BCE_LOSS "bceLoss" (a, b) = -(ln(a + 1e-12) * b + ln(1.0 - a + 1e-12) * (1.0 - b)),
        "-(log(a + LITERAL(1e-12)) * b + log(1.0f - a + LITERAL(1e-12)) * (1.0f - b))",
        on: [0.01, 0.99];
    BCE_LOSS_GRAD "bceLossGrad" (a, b, c) = c * (a - b) / ((1.0 - a + 1e-12) * (a + 1e-12)),
        "c * (a - b) / ((1.0f - a + LITERAL(1e-12)) * (a + LITERAL(1e-12)))", on: [0.01, 0.99];
}
