// Softmax along the middle dimension of outer x length x inner. The host defines LOGARITHM and
// GRADIENT, and ACROSS unless `inner` is 1.

DEFINE_TEAM_REDUCTION(team_max, fmax(x, y))

#if ACROSS
#define EACH(statements)                                              \
  for (size_t cell = start, n = lines; cell < stop; cell += p.inner) { \
    statements;                                                       \
  }
#else
#define EACH(statements) EACH_VECTOR(start, stop, statements)
#endif

// Forward, `first` is the input. For the gradient, it is the output's gradient, and `second` is
// the output.
kernel void softmax(ARGUMENTS) {
  APPLY_OFFSETS;
  local scalar scratch[MAX_TEAM];
  const uint vectors = ACROSS ? (p.inner + LINES - 1) / LINES : 1;

  FOR_TASKS(task) {
    const uint column = task % vectors * LINES, lines = p.inner - column;
    const size_t span = (size_t)p.length * p.inner;
    const size_t start = task / vectors * span + column, stop = start + span;
    vector sums = ZERO;

#if GRADIENT
    EACH(sums += ONLY_LINE(LOGARITHM ? AT(first) : AT(first) * AT(second), n));
    const vector total = OF_LINE(team_sum, sums);
    EACH(store(LOGARITHM ? AT(first) - exp(AT(second)) * total : AT(second) * (AT(first) - total),
               out + cell, 1, n));
#else
    vector peaks = (vector)((scalar)-INFINITY);
    EACH(const vector x = AT(first); peaks = x > peaks ? x : peaks);
    const vector peak = OF_LINE(team_max, peaks);
    EACH(const vector power = exp(AT(first) - peak); sums += ONLY_LINE(power, n);
         if (!LOGARITHM) store(power, out + cell, 1, n));
    const vector total = OF_LINE(team_sum, sums), shift = LOGARITHM ? log(total) : ZERO;
    EACH(store(LOGARITHM ? AT(first) - peak - shift : AT(out) / total, out + cell, 1, n));
#endif
  }
}
