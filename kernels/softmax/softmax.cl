// Softmax over contiguous rows, one work-group a row. The host defines LOGARITHM and GRADIENT.

DEFINE_TEAM_REDUCTION(team_sum, x + y)
DEFINE_TEAM_REDUCTION(team_max, fmax(x, y))

// Forward, `first` is the input. For the gradient, it is the output's gradient, and `second` is
// the output.
kernel void softmax(ARGUMENTS) {
  APPLY_OFFSETS;
  local scalar scratch[MAX_TEAM];

  FOR_GROUP_TASKS(row) {
    const size_t start = (size_t)row * p.columns;
    global scalar *out = results + start;
    global const scalar *a = first + start, *b = second + start;
#define LEFT (p.columns - i)
#define AT(row) load(row + i, 1, LEFT)

#if GRADIENT
    vector sums = ZERO;
    FOR_TEAM(i, 0, p.columns) sums += first_lanes(LOGARITHM ? AT(a) : AT(a) * AT(b), LEFT, 0.0f);
    const scalar total = team_sum(sums, scratch);
    FOR_TEAM(i, 0, p.columns) {
      store(LOGARITHM ? AT(a) - exp(AT(b)) * total : AT(b) * (AT(a) - total), out + i, 1, LEFT);
    }
#else
    vector peaks = (vector)((scalar)-INFINITY), sums = ZERO;
    FOR_TEAM(i, 0, p.columns) {
      const vector x = AT(a);
      peaks = x > peaks ? x : peaks;
    }
    const scalar peak = team_max(peaks, scratch);
    FOR_TEAM(i, 0, p.columns) {
      const vector power = exp(AT(a) - peak);
      sums += first_lanes(power, LEFT, 0.0f);
      if (!LOGARITHM) store(power, out + i, 1, LEFT);
    }
    const scalar total = team_sum(sums, scratch), shift = log(total);
    FOR_TEAM(i, 0, p.columns) {
      store(LOGARITHM ? AT(a) - peak - shift : AT(out) / total, out + i, 1, LEFT);
    }
#endif
  }
}
