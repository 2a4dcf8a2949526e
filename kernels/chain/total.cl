// Sums contiguous terms. The operands are the sums, `a` and `b`, and a row is PIECE terms with one
// sum. The host defines TERMS, with a `TERM` for each reduction.

#if !IS_INTEGER

#define square(x) ((x) * (x))
// Brings any sum of PIECE products of floats into range.
#define SHRINK_BITS 72

#define TERM(code, value)                                                             \
  case code:                                                                          \
    PLAIN_LOOP for (; i + 4 * WIDTH <= n; i += 4 * WIDTH) {                           \
      _Pragma("unroll") for (uint v = 0; v < 4; v++) {                                \
        const vector a = load_whole(x + i + v * WIDTH) * scale;                       \
        const vector b = load_whole(y + i + v * WIDTH) * scale;                       \
        PREFETCH(x + i + v * WIDTH + 512);                                            \
        sums[v] += value;                                                             \
      }                                                                               \
    }                                                                                 \
    PLAIN_LOOP for (; i < n; i += WIDTH) {                                            \
      const vector a = load(x + i, 1, n - i) * scale, b = load(y + i, 1, n - i) * scale; \
      sums[0] += first_lanes(value, n - i, 0);                                        \
    }                                                                                 \
    break;

OUTLINE scalar sum_terms(uint code, global const scalar *x, global const scalar *y, uint n,
                         scalar scale) {
  const scalar grow = 1;
  vector sums[4] = {ZERO, ZERO, ZERO, ZERO};
  size_t i = 0;
  switch (code) { TERMS }
  return sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

STAGE(run_total, TotalStage) {
  FOR_OWN_ROWS(row, (s->count + PIECE - 1) / PIECE) {
    global const scalar *x = OPERAND(1) + row * PIECE, *y = OPERAND(2) + row * PIECE;
    const uint n = min(s->count - (uint)row * PIECE, (uint)PIECE);
    const vector sum = (vector)(sum_terms(s->code, x, y, n, 1));
    scalar result = FIRST_LANE(divided(sum, (vector)(s->divisor)));
    // Torch7 sums floats in a double, so a mean is right even if its sum is too large for them.
    if (SCALAR_BITS == 32 && !isfinite(result)) {
      const scalar shrunk = sum_terms(s->code, x, y, n, ldexp((scalar)1, -SHRINK_BITS));
      if (isfinite(shrunk)) result = ldexp(shrunk / s->divisor, (int)(SHRINK_BITS * s->degree));
    }
    OPERAND(0)[row] = result;
  }
}

#endif
