// Batch normalisation, one work-group a plane. The host defines BACKWARD.

DEFINE_TEAM_REDUCTION(team_sum, x + y)

// Vectors that are summed plainly, before the sum joins a compensated total.
#define CHUNK 32

#define ROW_TEAM (MAX_TEAM == 1 ? 1 : min(p.row_team, TEAM))
#define FOR_ROWS for (uint row = MEMBER / ROW_TEAM; row < p.rows; row += TEAM / ROW_TEAM)
#define FOR_ROW(begin, end) \
  for (uint i = (begin) + MEMBER % ROW_TEAM * WIDTH; i < (end); i += ROW_TEAM * WIDTH)
#define CELL(name) \
  (name + ((size_t)row * p.tasks + plane) * p.inner + (size_t)i * p.step)
#define AT(name) load(CELL(name), p.step, p.length - i)
#define OF_PLANE(name) name[plane * p.name##_stride]

INLINE void add_compensated(vector *total, vector *lost, vector value) {
  const vector term = value - *lost, sum = *total + term;
  *lost = isfinite(sum) ? sum - *total - term : ZERO;
  *total = sum;
}

// Sets the scalar2 `result` to the sums of two expressions over the plane.
#define SUM_PLANE(result, first, second)                                  \
  {                                                                       \
    vector totals[2] = {ZERO, ZERO}, lost[2] = {ZERO, ZERO};                \
    const uint chunk = CHUNK * ROW_TEAM * WIDTH;                          \
    FOR_ROWS for (uint begin = 0; begin < p.length; begin += chunk) {     \
      vector sums[2] = {ZERO, ZERO};                                        \
      FOR_ROW(begin, min(p.length, begin + chunk)) {                      \
        sums[0] += first_lanes(first, p.length - i, 0.0f);                \
        sums[1] += first_lanes(second, p.length - i, 0.0f);               \
      }                                                                   \
      add_compensated(totals, lost, sums[0]);                             \
      add_compensated(totals + 1, lost + 1, sums[1]);                     \
    }                                                                     \
    result.x = team_sum(totals[0], scratch);                              \
    result.y = team_sum(totals[1], scratch);                              \
  }

// For the gradient, `bias` is the bias's gradient.
kernel void batch_norm(ARGUMENTS) {
  APPLY_OFFSETS;
  local scalar scratch[MAX_TEAM];
  const scalar count = (scalar)p.rows * p.length;

  FOR_GROUP_TASKS(plane) {
    const scalar gain = p.weight_given ? OF_PLANE(weight) : 1.0f;
    scalar mean = 0.0f, inverse = 0.0f;
    scalar2 sums;
    if (!p.training) {
      mean = OF_PLANE(running_mean);
      inverse = 1.0f / sqrt(OF_PLANE(running_variance) + p.epsilon);
    }

#if BACKWARD
    if (p.training) {
      mean = OF_PLANE(saved_mean);
      inverse = OF_PLANE(saved_inverse);
    }
    SUM_PLANE(sums, AT(gradient), AT(gradient) * (AT(input) - mean));
    const scalar shift = sums.x / count, slope = sums.y * inverse * inverse / count;
    if (p.out_given) {
      FOR_ROWS FOR_ROW(0, p.length) {
        const vector own = p.training ? shift + (AT(input) - mean) * slope : ZERO;
        store((AT(gradient) - own) * (inverse * gain), CELL(out), p.step, p.length - i);
      }
    }
    // The weight's gradient may be the weight itself.
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (MEMBER == 0 && p.weight_sums_given) OF_PLANE(weight_sums) += p.rate * sums.y * inverse;
    if (MEMBER == 0 && p.bias_given) OF_PLANE(bias) += p.rate * sums.x;
#else
    // The first pass finds the mean, and the second corrects it and finds the variance.
    for (uint pass = 0; pass < 2 * p.training; pass++) {
      SUM_PLANE(sums, AT(input) - mean, (AT(input) - mean) * (AT(input) - mean));
      mean += sums.x / count;
    }
    if (p.training) {
      const scalar excess = sums.y - sums.x * sums.x / count;
      const scalar squares = excess < 0.0f ? 0.0f : excess;
      const bool flat = squares == 0.0f && p.epsilon == 0.0f;
      inverse = flat ? 0.0f : 1.0f / sqrt(squares / count + p.epsilon);
      if (MEMBER == 0) {
        const scalar keep = 1.0f - p.rate, unbiased = squares / (count - 1.0f);
        OF_PLANE(saved_mean) = mean;
        OF_PLANE(saved_inverse) = inverse;
        OF_PLANE(running_mean) = keep * OF_PLANE(running_mean) + p.rate * mean;
        OF_PLANE(running_variance) = keep * OF_PLANE(running_variance) + p.rate * unbiased;
      }
    }
    const scalar shift = p.bias_given ? OF_PLANE(bias) : 0.0f;
    FOR_ROWS FOR_ROW(0, p.length) {
      store((AT(input) - mean) * (inverse * gain) + shift, CELL(out), p.step, p.length - i);
    }
#endif
  }
}
