//! Element-wise steps of network layers. Lua reaches them by name, through `native.nn.map`.

elementwise! { "layers":
    /// Operands: the output's gradient, the output.
    SIGMOID_GRAD "sigmoidGrad" (a, b) = a * (1.0 - b) * b, "a * (1.0f - b) * b";
    /// Operands: the output's gradient, the output.
    TANH_GRAD "tanhGrad" (a, b) = a * (1.0 - b * b), "a * (1.0f - b * b)";
}
