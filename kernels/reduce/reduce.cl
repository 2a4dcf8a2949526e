// Reduces operands `a` and `b` into `out`. The host defines:
//
//   TERM          the term for elements `a` and `b`, which may use `position`, `power` and `grow`
//   COMBINE       the combination of `x` and `y`
//   NEUTRAL       the value that COMBINE leaves unchanged
//   BINARY        1 when `b` is used
//   ALONG_ROWS    1 to lay vectors or work-items along the reduced axis, 0 along the outputs
//   MAX_STRIP     in that second case, the most vectors of outputs in a task
//
// Each output is cut into `splits` pieces of `piece` reduced elements. With several, the host
// passes a buffer for the partial results, and reduces that next.

#define IDENTITY ((vector)((scalar)NEUTRAL))
// Running results start afresh this often, which bounds the rounding error of long sums.
#define BLOCK 64
// How far before its use a CPU asks for an element.
#define AHEAD 512

#if SCALAR_BITS == 32
// Positions as ordinary floats that sort in the same order, exact at any size.
#define RANK_BIAS 0x00800000
#define ranked(position) as_vector((position) + RANK_BIAS)
#define unranked(x) (as_integers(x) - RANK_BIAS)
#else
#define ranked(position) convert_vector(position)
#define unranked(x) convert_integers(x)
#endif

INLINE vector square(vector x) { return x * x; }

// A product's exponents gather in `exponent`.
INLINE vector combine(vector x, vector y, vector *exponent) {
  return normalized(COMBINE, exponent);
}

// The term of operands that are scaled by 2^shift.
INLINE vector term(vector a, vector b, integers position, scalar power, vector shift,
                   vector *exponent) {
#if HAS_EXPONENTS && NORMALIZES
  *exponent += b;
  return a;
#elif HAS_EXPONENTS
  return scaled(a, b + DEGREE * shift);
#else
  const vector grow = GROW(shift);
  a *= SHRINK(shift);
  b *= SHRINK(shift);
  return normalized(TERM, exponent);
#endif
}

// The operands at these cells. Lanes past `n` repeat the last.
#define OPERANDS(a_cell, b_cell, strides, n)   \
  load_as(A_TYPE, a, a_cell, strides[1], n),   \
      BINARY ? load_as(B_TYPE, b, b_cell, strides[2], n) : ZERO

// Stores `n` results that lie `stride` apart.
#if UNRANKS

INLINE void deliver(const Parameters *p, vector value, vector exponent, global int *cell,
                    uint stride, uint n) {
  integer lanes[WIDTH];
  store_whole(unranked(value), lanes);
  for (uint i = 0; i < min(n, (uint)WIDTH); i++) cell[(size_t)i * stride] = lanes[i];
}

#else

#if ALONG_ROWS
#define FETCH(cell) ((vector)(*(cell)))
#define PUT(value, cell) (*(cell) = FIRST_LANE(value))
#else
#define FETCH(cell) load(cell, stride, n)
#define PUT(value, cell) store(value, cell, stride, n)
#endif

INLINE void deliver(const Parameters *p, vector value, vector exponent, global scalar *cell,
                    uint stride, uint n) {
  if (p->exponent_gap != 0) {
    PUT(value, cell);
    PUT(exponent, cell + p->exponent_gap);
    return;
  }
#if !IS_INTEGER
  if (p->divisor != 1) value = divided(value, (vector)(p->divisor));
  if (p->root) value = square_root(value), exponent *= 0.5f;
#endif
  value *= p->alpha;
  if ((DEGREE || NORMALIZES) && ANY(exponent != ZERO)) value = scaled(value, exponent);
  if (p->beta != 0) value += p->beta * FETCH(cell);
  PUT(value, cell);
}

#endif

#if ALONG_ROWS

DEFINE_LANE_REDUCTION(combine_lanes, COMBINE)
DEFINE_LANE_REDUCTION(add_lanes, x + y)

// A value and its exponent.
typedef struct {
  vector value, exponent;
} Partial;

INLINE Partial join(Partial x, Partial y) {
  Partial both = {ZERO, x.exponent + y.exponent};
#if DEGREE
  both.exponent = x.value == ZERO ? y.exponent
                  : y.value == ZERO ? x.exponent : fmax(x.exponent, y.exponent);
  if (ANY(x.exponent != y.exponent)) {
    x.value = scaled(x.value, x.exponent - both.exponent);
    y.value = scaled(y.value, y.exponent - both.exponent);
  }
#endif
  both.value = combine(x.value, y.value, &both.exponent);
  return both;
}

DEFINE_MEMBER_REDUCTION(join_team, Partial, join(x, y))

kernel void reduce(ARGUMENTS) {
  APPLY_OFFSETS;
  local Partial scratch[MAX_TEAM];
  const Axis inner = p.folded.axes[0];
  const size_t a_step = inner.strides[1], b_step = inner.strides[2];
  const uint hop = TEAM * WIDTH;

  FOR_GROUP_TASKS(task) {
    const uint output = p.splits == 1 ? task : task / p.splits, split = task - output * p.splits;
    const uint3 cells = locate(&p.surviving, 0, output);
    const uint end = min(p.reduced, (split + 1) * p.piece);
    Partial own;

    for (vector shift = ZERO;;) {
      vector total = IDENTITY, exponent = ZERO;
      for (uint done = split * p.piece; done < end;) {
        const uint row = done < inner.size ? 0 : done / inner.size, begin = done - row * inner.size;
        const uint stop = min(inner.size, begin + min(end - done, 4 * BLOCK * hop));
        const uint3 starts = cells + locate(&p.folded, 1, row);
        done += stop - begin;

#define AT(i, n, shift, exponent)                                                           \
  term(OPERANDS(starts.y + (i) * a_step, starts.z + (i) * b_step, inner.strides, n),        \
       LANES + (integer)(i), p.power, shift, exponent)
        vector sums[4] = {IDENTITY, IDENTITY, IDENTITY, IDENTITY};
        uint i = begin + MEMBER * WIDTH;
        // A second try is rare, and takes the slow loop alone.
        const uint quick_stop = FIRST_LANE(shift) == 0 ? stop : 0;
        for (; i + 3 * hop + WIDTH <= quick_stop; i += 4 * hop) {
#pragma unroll
          for (uint k = 0; k < 4; k++) {
            PREFETCH(a + starts.y + (i + k * hop + AHEAD) * a_step);
            if (BINARY) PREFETCH(b + starts.z + (i + k * hop + AHEAD) * b_step);
            sums[k] = combine(sums[k], AT(i + k * hop, WIDTH, ZERO, &exponent), &exponent);
          }
        }
        for (; i < stop; i += hop) {
          vector exponents = ZERO;
          const vector terms = first_lanes(AT(i, stop - i, shift, &exponents), stop - i, NEUTRAL);
          if (NORMALIZES) exponent += first_lanes(exponents, stop - i, 0);
          sums[0] = combine(sums[0], terms, &exponent);
        }
        sums[0] = combine(sums[0], sums[1], &exponent);
        sums[2] = combine(sums[2], sums[3], &exponent);
        total = combine(total, combine(sums[0], sums[2], &exponent), &exponent);
      }

      own.exponent = NORMALIZES ? (vector)(add_lanes(exponent)) : -DEGREE * shift;
      own.value = normalized((vector)(combine_lanes(total)), &own.exponent);
      if (!DEGREE || FIRST_LANE(shift) != 0) break;
      shift = needed_shift(own.value);
      if (FIRST_LANE(shift) == 0) break;
    }

    const Partial all = join_team(own, scratch);
    if (MEMBER == 0) deliver(&p, all.value, all.exponent, out + cells.x + split * p.outputs, 0, 1);
  }
}

#else

#define STRIP (MAX_STRIP == 1 ? 1 : p.strip)

kernel void reduce(ARGUMENTS) {
  APPLY_OFFSETS;
  const Axis across = p.surviving.axes[0], down = p.folded.axes[0];
  const uint strips_per_row = (across.size + STRIP * WIDTH - 1) / (STRIP * WIDTH);
  const uint strips = p.outputs / across.size * strips_per_row;

  FOR_ITEM_TASKS(task) {
    const uint split = task / strips, strip = task - split * strips;
    const uint row = strip / strips_per_row,
               column = (strip - row * strips_per_row) * STRIP * WIDTH;
    const uint3 steps = (uint3)(across.strides[0], across.strides[1], across.strides[2]);
    const uint3 cells = locate(&p.surviving, 1, row) + column * steps;
    const uint columns = min(across.size - column, (uint)(STRIP * WIDTH));
    const uint vectors = MAX_STRIP == 1 ? 1 : (columns + WIDTH - 1) / WIDTH;
    const uint end = min(p.reduced, (split + 1) * p.piece);

    // A product's exponents, or a sum's shifts.
    vector totals[MAX_STRIP], sums[MAX_STRIP], powers[DEGREE || NORMALIZES ? MAX_STRIP : 1];
#define POWER(v) powers[DEGREE || NORMALIZES ? v : 0]
    for (uint v = 0; v < vectors; v++) POWER(v) = ZERO;

    for (bool is_again = false;; is_again = true) {
      for (uint v = 0; v < vectors; v++) totals[v] = IDENTITY;
      for (uint done = split * p.piece; done < end;) {
        const uint outer = done / down.size, begin = done - outer * down.size;
        const uint stop = min(down.size, begin + min(end - done, (uint)BLOCK));
        const uint3 starts = cells + locate(&p.folded, 1, outer);
        done += stop - begin;

        for (uint v = 0; v < vectors; v++) sums[v] = IDENTITY;
        for (uint i = begin; i < stop; i++) {
          const size_t a_row = starts.y + (size_t)i * down.strides[1];
          const size_t b_row = starts.z + (size_t)i * down.strides[2];
#define ADD_ROW(shift)                                                                        \
  for (uint v = 0; v < vectors; v++) {                                                        \
    const size_t at = v * WIDTH;                                                              \
    const vector terms =                                                                      \
        term(OPERANDS(a_row + at * steps.y, b_row + at * steps.z, across.strides, columns - at), \
             (integers)((integer)i), p.power, shift, &POWER(v));                              \
    sums[v] = combine(sums[v], terms, &POWER(v));                                             \
  }
          if (DEGREE && is_again) ADD_ROW(POWER(v)) else ADD_ROW(ZERO)
        }
        for (uint v = 0; v < vectors; v++) totals[v] = combine(totals[v], sums[v], &POWER(v));
      }
      if (!DEGREE || is_again) break;
      integers strays = 0;
      for (uint v = 0; v < vectors; v++) strays |= (POWER(v) = needed_shift(totals[v])) != ZERO;
      if (!ANY(strays)) break;
    }

    for (uint v = 0; v < vectors; v++) {
      deliver(&p, totals[v], NORMALIZES ? POWER(v) : -DEGREE * POWER(v),
              out + cells.x + split * p.outputs + (size_t)v * WIDTH * steps.x, steps.x,
              columns - v * WIDTH);
    }
  }
}

#endif
