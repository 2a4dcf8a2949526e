// Batch normalisation in the GPU family. A work-item takes a *unit* at a time: four cells if the host
// defines FOURS, and else one. A *line* is the units of one plane in all samples. With ACROSS
// too, a plane has one element, and a line is four neighbouring planes.
//
// A work-group takes a chunk of each of `team.lines` neighbouring lines, so that it reads long runs
// even of small planes. Where there are several chunks, a first launch only `measures` them into
// `partials`, and a second joins those and `applies` them.

#if WIDTH == 1

#if FOURS
#define UNIT 4
typedef scalar4 unit;
#else
#define UNIT 1
typedef scalar unit;
#endif
#define UNIT_AT(name) (*(global const unit *)(name + cell))

// A `figure` has a number for each of a line's planes. OF_PLANES makes one from a macro of a plane.
#if ACROSS
#define PLANES 4
typedef scalar4 figure;
#define OF_PLANES(at) (scalar4)(at(first), at(first + 1), at(first + 2), at(first + 3))
#define SET_PLANES(at, value) \
  (at(first) = (value).x, at(first + 1) = (value).y, at(first + 2) = (value).z, at(first + 3) = (value).w)
#else
#define PLANES 1
typedef scalar figure;
#define OF_PLANES(at) (at(first))
#define SET_PLANES(at, value) (at(first) = (value))
#endif
#define NOUGHT ((figure)((scalar)0))

#define WEIGHT(i) weight[(i) * p.weight_stride]
#define WEIGHT_SUM(i) weight_sums[(i) * p.weight_sums_stride]
#define BIAS(i) bias[(i) * p.bias_stride]
#define RUNNING_MEAN(i) running_mean[(i) * p.running_mean_stride]
#define RUNNING_VARIANCE(i) running_variance[(i) * p.running_variance_stride]
#define RUNNING_INVERSE(i) inverse_deviation(RUNNING_VARIANCE(i), p.epsilon)
#define SAVED_MEAN(i) saved_mean[(i) * p.saved_mean_stride]
#define SAVED_INVERSE(i) saved_inverse[(i) * p.saved_inverse_stride]
// Of chunk `part`.
#define PARTIAL_SUM(i) partials[part * 3 * p.planes + (i)]
#define PARTIAL_DOT(i) partials[(part * 3 + 1) * p.planes + (i)]
#define PARTIAL_GAIN(i) partials[2 * p.planes + (i)]

// Forwards, the mean of `count` elements and the sum of their squares about it. Backwards, the sums of
// the gradient and of its products with the centred input.
typedef struct {
  scalar count;
  figure sum, dot;
} Sums;

INLINE Sums joined(Sums a, Sums b) {
  const scalar count = a.count + b.count;
  if (BACKWARD || a.count == 0 || b.count == 0) return (Sums){count, a.sum + b.sum, a.dot + b.dot};
  const scalar share = b.count / count;
  const figure gap = b.sum - a.sum;
  return (Sums){count, a.sum + gap * share, a.dot + b.dot + gap * gap * (a.count * share)};
}

INLINE Sums of_units(scalar count, unit sum, unit dot) {
#if UNIT == PLANES
  return (Sums){count, sum, dot};
#else
  return joined(joined((Sums){count, sum.x, dot.x}, (Sums){count, sum.y, dot.y}),
                joined((Sums){count, sum.z, dot.z}, (Sums){count, sum.w, dot.w}));
#endif
}

// Joins the sums of each line's work-items, and gives them the result. `own` is at `place`, which is
// lanes x lines.
INLINE Sums of_team(Sums own, uint place, uint lines, uint first_span, local aligned_block *blocks) {
  local figure *sums = (local figure *)blocks, *dots = sums + TEAM;
  local scalar *counts = (local scalar *)(dots + TEAM);
#define SHARED(i) (Sums){counts[i], sums[i], dots[i]}
  counts[place] = own.count, sums[place] = own.sum, dots[place] = own.dot;
  // The weight's gradient may be the weight itself, which all must have read by now.
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  for (uint span = first_span; span >= lines; span /= 2) {
    if (MEMBER < span) {
      const Sums both = joined(SHARED(MEMBER), SHARED(MEMBER + span));
      counts[MEMBER] = both.count, sums[MEMBER] = both.sum, dots[MEMBER] = both.dot;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return SHARED(place & (lines - 1));
}

// Steps `cell` over this work-item's units, with no division.
#define FOR_UNITS                                                                          \
  for (uint step = 0, cell = start * UNIT, column = start_column; step < steps; step++,    \
            column += columns_on, cell += (column < row ? ahead : ahead + gap) * UNIT,     \
            column -= column < row ? 0 : row)

// For the gradient, `bias` is the bias's gradient.
kernel void batch_norm(ARGUMENTS) {
  START_FOLLOWERS;
  APPLY_OFFSETS;
  const Team team = p.team;
  const uint all_lines = p.planes / PLANES, bands = (all_lines + team.lines - 1) / team.lines;
  const uint lanes = TEAM / team.lines, slot = MEMBER / team.run % team.lines;
  const uint lane = MEMBER / (team.run * team.lines) * team.run + MEMBER % team.run;
  const uint wanted_line = get_group_id(0) % bands * team.lines + slot;
  const uint line = min(wanted_line, all_lines - 1), first = line * PLANES;
  const bool is_real = line == wanted_line;

  // A line has a row of units in each sample.
  const uint row = p.inner * PLANES / UNIT, gap = (all_lines - 1) * row;
  const uint part = get_group_id(0) / bands, begin = part * p.chunk + lane;
  const uint end = min((part + 1) * p.chunk, team.units);
  const uint steps = is_real && begin < end ? (end - begin + lanes - 1) / lanes : 0;
  const uint start_column = begin % row, start = (begin / row * all_lines + line) * row + start_column;
  const uint columns_on = lanes % row, ahead = lanes + lanes / row * gap;

  const bool joins = p.partials_given && p.applies, leads = is_real && lane == 0;
  // Another chunk may be about to change the weight.
  const figure gain = joins            ? OF_PLANES(PARTIAL_GAIN)
                      : p.weight_given ? OF_PLANES(WEIGHT)
                                       : NOUGHT + 1;
  figure mean = NOUGHT, inverse = NOUGHT;
  if (!p.training) {
    mean = OF_PLANES(RUNNING_MEAN), inverse = OF_PLANES(RUNNING_INVERSE);
  } else if (BACKWARD) {
    mean = OF_PLANES(SAVED_MEAN), inverse = OF_PLANES(SAVED_INVERSE);
  }

  Sums own = {0, NOUGHT, NOUGHT};
  if (p.measures && steps > 0) {
    unit sum = 0, dot = 0;
#if BACKWARD
#pragma unroll 4
    FOR_UNITS {
      const unit slope = UNIT_AT(gradient);
      sum += slope;
      dot += slope * (UNIT_AT(input) - mean);
    }
#else
    // Welford's method, about the first unit so that a large mean costs no digits.
    const unit pivot = *(global const unit *)(input + start * UNIT);
#pragma unroll 4
    FOR_UNITS {
      const unit x = UNIT_AT(input) - pivot, offset = x - sum;
      sum += offset * ((scalar)1 / (scalar)(step + 1));
      dot += offset * (x - sum);
    }
    sum += pivot;
#endif
    own = of_units(steps, sum, dot);
  }
  for (uint part = lane; joins && part < p.chunks; part += lanes) {
    const uint cells = min(p.chunk, team.units - part * p.chunk) * (UNIT / PLANES);
    own = joined(own, (Sums){cells, OF_PLANES(PARTIAL_SUM), OF_PLANES(PARTIAL_DOT)});
  }
  const uint first_span = p.measures || joins ? TEAM / 2 : 0;
  const Sums all = of_team(own, lane * team.lines + slot, team.lines, first_span, blocks);

  if (!p.applies && leads) {
    SET_PLANES(PARTIAL_SUM, all.sum), SET_PLANES(PARTIAL_DOT, all.dot);
    if (part == 0) SET_PLANES(PARTIAL_GAIN, gain);
  }
  const bool reports = p.applies && leads && part == 0;
  const scalar count = p.length;

#if BACKWARD
  if (reports && p.weight_sums_given) {
    const figure sums = OF_PLANES(WEIGHT_SUM) + p.rate * all.dot * inverse;
    SET_PLANES(WEIGHT_SUM, sums);
  }
  if (reports && p.bias_given) {
    const figure sums = OF_PLANES(BIAS) + p.rate * all.sum;
    SET_PLANES(BIAS, sums);
  }
  const figure shift = all.sum / count, slope = all.dot * inverse * inverse / count;
#else
  if (p.training) {
    const figure squares = all.dot < NOUGHT ? NOUGHT : all.dot;
    const figure variance = squares / count + p.epsilon;
    mean = all.sum;
    inverse = squares == NOUGHT && variance == NOUGHT ? NOUGHT : (scalar)1 / sqrt(variance);
    if (reports) {
      const scalar keep = 1 - p.rate;
      const figure means = keep * OF_PLANES(RUNNING_MEAN) + p.rate * mean;
      const figure variances = keep * OF_PLANES(RUNNING_VARIANCE) + p.rate * (squares / (count - 1));
      SET_PLANES(SAVED_MEAN, mean), SET_PLANES(SAVED_INVERSE, inverse);
      SET_PLANES(RUNNING_MEAN, means), SET_PLANES(RUNNING_VARIANCE, variances);
    }
  }
  const figure shift = p.bias_given ? OF_PLANES(BIAS) : NOUGHT;
#endif

  if (!p.out_given) return;
  const figure factor = inverse * gain;
  FOR_UNITS {
#if BACKWARD
    const unit common = p.training ? shift + (UNIT_AT(input) - mean) * slope : (unit)((scalar)0);
    const scalar4 results = (scalar4)((UNIT_AT(gradient) - common) * factor);
#else
    const scalar4 results =
        normalised((scalar4)(UNIT_AT(input)), (scalar4)(mean), (scalar4)(factor), (scalar4)(shift));
#endif
    STORE_AND_FOLLOW(results, out, cell, UNIT);
  }
}

#endif
