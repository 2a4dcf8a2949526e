// Batch normalisation in the CPU family. A line is one plane of all samples. The host defines
// BACKWARD, and ACROSS if a plane has one element.
//
// A task is a chunk of a line. Where there are several, a first launch only `measures` them into
// `partials`, and a second joins those and `applies` them.

#if WIDTH > 1

// Vectors that are summed plainly, before the sum joins a compensated total.
#define BLOCK 64

// Runs the statements for the line's elements from `begin` to `end`.
#if ACROSS
#define EACH(begin, end, statements)                      \
  for (uint i = begin, n = lines; i < end; i++) {         \
    const size_t cell = (size_t)i * p.planes + plane;     \
    statements;                                           \
  }
#else
#define EACH(begin, end, statements)                                                  \
  for (uint i = begin, row = i / p.inner; i < end; i = ++row * p.inner) {             \
    const size_t gap = ((size_t)row * (p.planes - 1) + plane) * p.inner;              \
    const size_t row_end = gap + min(end, (row + 1) * p.inner);                       \
    EACH_VECTOR(gap + i, row_end, statements)                                         \
  }
#endif

#define OF_PLANE(name) FETCH(name + plane * p.name##_stride, p.name##_stride)
#define SET_PLANE(name, value) PUT(value, name + plane * p.name##_stride, p.name##_stride)
#define PARTIAL(part, which) (partials + ((part) * 3 + (which)) * p.planes + plane)

INLINE void add_compensated(vector *total, vector *lost, vector value) {
  const vector term = value - *lost, sum = *total + term;
  *lost = fabs(sum) < INFINITY ? sum - *total - term : ZERO;
  *total = sum;
}

// While it sums, a CPU fetches what it will read soon, and what it will write next.
#define FORESEE(cell)                              \
  PREFETCH(input + cell + 512);                    \
  if (BACKWARD) PREFETCH(gradient + cell + 512);   \
  PREFETCH(out + cell)

// Sets `sum` to the chunk's sum of `term`, and `dot` to that of `term` times the centred input.
#define SUM_CHUNK(term)                                                                        \
  {                                                                                            \
    vector totals[2] = {ZERO, ZERO}, lost[2] = {ZERO, ZERO};                                   \
    const uint step = ACROSS ? BLOCK : BLOCK * TEAM * WIDTH;                                   \
    for (uint block = begin; block < end; block += step) {                                     \
      const uint block_end = min(block + step, end);                                           \
      vector sums = ZERO, dots = ZERO;                                                         \
      EACH(block, block_end, FORESEE(cell); const vector centred = AT(input) - mean;           \
           sums += ONLY_LINE(term, n); dots += ONLY_LINE(term * centred, n));                  \
      add_compensated(totals, lost, sums);                                                     \
      add_compensated(totals + 1, lost + 1, dots);                                             \
    }                                                                                          \
    sum = OF_LINE(team_sum, totals[0]);                                                        \
    dot = OF_LINE(team_sum, totals[1]);                                                        \
  }

// For the gradient, `bias` is the bias's gradient.
kernel void batch_norm(ARGUMENTS) {
  APPLY_OFFSETS;
  local scalar scratch[MAX_TEAM];
  const uint vectors = (p.planes + LINES - 1) / LINES;
  const scalar count = p.length;

  FOR_TASKS(task) {
    const uint plane = task % vectors * LINES, lines = p.planes - plane, part = task / vectors;
    const uint begin = part * p.chunk, end = min(begin + p.chunk, p.length);
    const bool joins = p.partials_given && p.applies, reports = IS_LEADER && part == 0;
    // The weight's gradient may be the weight itself, which another chunk is about to change.
    const vector gain = joins ? FETCH(PARTIAL(0, 2), 1) : p.weight_given ? OF_PLANE(weight) : ONE;
    vector mean = ZERO, inverse = ZERO, sum = ZERO, dot = ZERO;
    if (!p.training) {
      mean = OF_PLANE(running_mean);
      inverse = ONE / sqrt(OF_PLANE(running_variance) + p.epsilon);
    }

#if BACKWARD
    if (p.training) {
      mean = OF_PLANE(saved_mean);
      inverse = OF_PLANE(saved_inverse);
    }
    if (p.measures) SUM_CHUNK(AT(gradient));
    for (uint i = 0; joins && i < p.chunks; i++) {
      sum += FETCH(PARTIAL(i, 0), 1);
      dot += FETCH(PARTIAL(i, 1), 1);
    }
#else
    // Squares are summed about the first element, and again about the mean if that lies far off.
    if (p.measures) {
      const size_t first = ((size_t)(begin / p.inner) * p.planes + plane) * p.inner;
      mean = FETCH(input + first + begin % p.inner, 1);
    }
    for (uint tries = 2 * p.measures; tries > 0; tries--) {
      SUM_CHUNK(centred);
      const vector offset = sum / (scalar)(end - begin);
      mean += offset;
      dot -= sum * offset;
      if (!ANY(!(sum * offset <= 3.0f * dot))) break;
    }
    if (joins) {
      mean = FETCH(PARTIAL(0, 0), 1);
#define CHUNK_SIZE(i) (scalar) min(p.chunk, p.length - i * p.chunk)
      for (uint i = 1; i < p.chunks; i++) sum += (FETCH(PARTIAL(i, 0), 1) - mean) * CHUNK_SIZE(i);
      mean += sum / count;
      for (uint i = 0; i < p.chunks; i++) {
        const vector offset = FETCH(PARTIAL(i, 0), 1) - mean;
        dot += FETCH(PARTIAL(i, 1), 1) + offset * offset * CHUNK_SIZE(i);
      }
    }
#endif

    if (!p.applies && IS_LEADER) {
      PUT(BACKWARD ? sum : mean, PARTIAL(part, 0), 1);
      PUT(dot, PARTIAL(part, 1), 1);
      PUT(gain, PARTIAL(part, 2), 1);
    }
    if (!p.applies) continue;

#if BACKWARD
    const vector shift = sum / count, slope = dot * inverse * inverse / count;
    if (p.out_given) {
      EACH(begin, end, const vector own = p.training ? shift + (AT(input) - mean) * slope : ZERO;
           store((AT(gradient) - own) * (inverse * gain), out + cell, 1, n));
    }
    if (reports && p.weight_sums_given) {
      SET_PLANE(weight_sums, OF_PLANE(weight_sums) + p.rate * dot * inverse);
    }
    if (reports && p.bias_given) SET_PLANE(bias, OF_PLANE(bias) + p.rate * sum);
#else
    if (p.training) {
      const vector squares = dot < ZERO ? ZERO : dot, variance = squares / count + p.epsilon;
      inverse = squares == ZERO && variance == ZERO ? ZERO : ONE / sqrt(variance);
      if (reports) {
        const vector keep = ONE - p.rate, unbiased = squares / (count - 1.0f);
        SET_PLANE(saved_mean, mean);
        SET_PLANE(saved_inverse, inverse);
        SET_PLANE(running_mean, keep * OF_PLANE(running_mean) + p.rate * mean);
        SET_PLANE(running_variance, keep * OF_PLANE(running_variance) + p.rate * unbiased);
      }
    }
    const vector shift = p.bias_given ? OF_PLANE(bias) : ZERO;
    EACH(begin, end, store((AT(input) - mean) * (inverse * gain) + shift, out + cell, 1, n));
#endif
  }
}

#endif
