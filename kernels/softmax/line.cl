// Softmax of the cells from `start` to `stop`, which lie `inner` apart: for its kernel, and for chains.

#if !IS_INTEGER

DEFINE_TEAM_REDUCTION(team_max, fmax(x, y))

#if ACROSS
#define EACH(statements)                                              \
  for (size_t cell = start, n = lines; cell < stop; cell += inner) {   \
    statements;                                                       \
  }
#else
#define EACH(statements) EACH_VECTOR(start, stop, statements)
#endif

// Forward, `first` is the input. For the gradient, it is the output's gradient, and `second` is
// the output.
INLINE void softmax_line(bool logarithm, bool gradient, global scalar *out,
                         global const scalar *first, global const scalar *second, size_t start,
                         size_t stop, uint inner, uint lines, local scalar *scratch) {
  vector sums = ZERO;
  if (gradient) {
    EACH(sums += ONLY_LINE(logarithm ? AT(first) : AT(first) * AT(second), n));
    const vector total = OF_LINE(team_sum, sums);
    EACH(store(logarithm ? AT(first) - exp(AT(second)) * total : AT(second) * (AT(first) - total),
               out + cell, 1, n));
    return;
  }
  vector peaks = (vector)((scalar)-INFINITY);
  EACH(const vector x = AT(first); peaks = x > peaks ? x : peaks);
  const vector peak = OF_LINE(team_max, peaks);
  EACH(const vector power = exp(AT(first) - peak); sums += ONLY_LINE(power, n);
       if (!logarithm) store(power, out + cell, 1, n));
  const vector total = OF_LINE(team_sum, sums), shift = logarithm ? log(total) : ZERO;
  EACH(store(logarithm ? AT(first) - peak - shift : AT(out) / total, out + cell, 1, n));
}

#endif
