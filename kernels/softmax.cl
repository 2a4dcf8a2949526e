// Softmax over contiguous rows, one work-group a row. The host defines LOGARITHM and GRADIENT.

DEFINE_TEAM_REDUCTION(team_sum, x + y)
DEFINE_TEAM_REDUCTION(team_max, fmax(x, y))

typedef struct {
  uint offsets[3];
  uint rows, columns, share;
} Parameters;

// Forward, `first` is the input. For the gradient, it is the output's gradient, and `second` is
// the output.
kernel void softmax(const Parameters p, global float *results, global const float *first,
                    global const float *second) {
  local float scratch[MAX_TEAM];

  FOR_GROUP_TASKS(row, p.rows, p.share) {
    const size_t start = (size_t)row * p.columns;
    global float *out = results + p.offsets[0] + start;
    global const float *a = first + p.offsets[1] + start, *b = second + p.offsets[2] + start;
#define LEFT (p.columns - i)
#define AT(row) load(row + i, 1, LEFT)

#if GRADIENT
    real sums = ZERO;
    FOR_TEAM(i, 0, p.columns) sums += first_lanes(LOGARITHM ? AT(a) : AT(a) * AT(b), LEFT, 0.0f);
    const float total = team_sum(sums, scratch);
    FOR_TEAM(i, 0, p.columns) {
      store(LOGARITHM ? AT(a) - exp(AT(b)) * total : AT(b) * (AT(a) - total), out + i, 1, LEFT);
    }
#else
    real peaks = (real)(-INFINITY), sums = ZERO;
    FOR_TEAM(i, 0, p.columns) {
      const real x = AT(a);
      peaks = x > peaks ? x : peaks;
    }
    const float peak = team_max(peaks, scratch);
    FOR_TEAM(i, 0, p.columns) {
      const real power = exp(AT(a) - peak);
      sums += first_lanes(power, LEFT, 0.0f);
      if (!LOGARITHM) store(power, out + i, 1, LEFT);
    }
    const float total = team_sum(sums, scratch), shift = log(total);
    FOR_TEAM(i, 0, p.columns) {
      store(LOGARITHM ? AT(a) - peak - shift : AT(out) / total, out + i, 1, LEFT);
    }
#endif
  }
}
