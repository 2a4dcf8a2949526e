// Reduces operands `a` and `b` into `out`. The host defines:
//
//   TERM          the term for elements `a` and `b`, which may use `position` and `power`
//   COMBINE       the combination of `x` and `y`
//   NEUTRAL       the value that COMBINE leaves unchanged
//   BINARY        1 when `b` is used
//   ALONG_ROWS    1 to lay vectors or work-items along the reduced axis, 0 along the outputs
//
// Each output is cut into `splits` pieces of `piece` reduced elements. With several, the host
// passes a buffer for the partial results, and reduces that next.

#define IDENTITY ((real)(NEUTRAL))
// Running results start afresh this often, which bounds the rounding error of long sums.
#define BLOCK 64

typedef struct {
  uint offsets[3];  // of out, a and b
  uint outputs, reduced, splits, piece, split_stride, share;
  uint unranks;     // 1 when the result is a ranked position, to be stored as an integer
  float alpha, beta, power;
  Shape kept, folded;
} Parameters;

// Positions as ordinary floats that sort in the same order, exact at any size.
#define RANK_BIAS 0x00800000
#define ranked(position) as_real((position) + RANK_BIAS)

INLINE real combine(real x, real y) { return COMBINE; }
INLINE real term(real a, real b, integers position, float power) { return TERM; }

#define TERM_AT(a_cell, b_cell, strides, n, position) \
  term(load(a_cell, strides[1], n), BINARY ? load(b_cell, strides[2], n) : ZERO, position, p.power)

#if ALONG_ROWS

DEFINE_TEAM_REDUCTION(combine_team, COMBINE)

kernel void reduce(const Parameters p, global float *out, global const float *a,
                   global const float *b) {
  local float scratch[MAX_TEAM];
  const Axis inner = p.folded.axes[0];
  const size_t a_step = inner.strides[1], b_step = inner.strides[2];
  const uint hop = TEAM * WIDTH;

  FOR_GROUP_TASKS(task, p.outputs * p.splits, p.share) {
    const uint output = task / p.splits, split = task - output * p.splits;
    const uint3 cells =
        locate(&p.kept, 0, output) + (uint3)(p.offsets[0], p.offsets[1], p.offsets[2]);
    const uint end = min(p.reduced, (split + 1) * p.piece);
    real total = IDENTITY;

    for (uint done = split * p.piece; done < end;) {
      const uint row = done / inner.size, begin = done - row * inner.size;
      const uint stop = min(inner.size, begin + min(end - done, 4 * BLOCK * hop));
      const uint3 row_cells = cells + locate(&p.folded, 1, row);
      global const float *a_row = a + row_cells.y, *b_row = b + row_cells.z;
      done += stop - begin;

#define AT(i, n) \
  TERM_AT(a_row + (i) * a_step, b_row + (i) * b_step, inner.strides, n, LANES + (int)(i))
      real sums[4] = {IDENTITY, IDENTITY, IDENTITY, IDENTITY};
      uint i = begin + MEMBER * WIDTH;
      for (; i + 3 * hop + WIDTH <= stop; i += 4 * hop) {
#pragma unroll
        for (uint k = 0; k < 4; k++) sums[k] = combine(sums[k], AT(i + k * hop, WIDTH));
      }
      for (; i < stop; i += hop) {
        sums[0] = combine(sums[0], first_lanes(AT(i, stop - i), stop - i, NEUTRAL));
      }
      total = combine(total, combine(combine(sums[0], sums[1]), combine(sums[2], sums[3])));
    }

    const float result = combine_team(total, scratch);
    if (MEMBER == 0) {
      global float *cell = out + cells.x + split * p.split_stride;
      if (p.unranks) {
        *cell = as_float(as_int(result) - RANK_BIAS);
      } else {
        *cell = p.beta == 0.0f ? p.alpha * result : p.alpha * result + p.beta * *cell;
      }
    }
  }
}

#else

// The host defines STRIP, the vectors of outputs in a task.
kernel void reduce(const Parameters p, global float *out, global const float *a,
                   global const float *b) {
  const Axis across = p.kept.axes[0], down = p.folded.axes[0];
  const uint strips_per_row = (across.size + STRIP * WIDTH - 1) / (STRIP * WIDTH);
  const uint strips = p.outputs / across.size * strips_per_row;

  FOR_ITEM_TASKS(task, strips * p.splits, p.share) {
    const uint split = task / strips, strip = task - split * strips;
    const uint row = strip / strips_per_row,
               column = (strip - row * strips_per_row) * STRIP * WIDTH;
    const uint3 steps = (uint3)(across.strides[0], across.strides[1], across.strides[2]);
    const uint3 cells = locate(&p.kept, 1, row) + column * steps +
                        (uint3)(p.offsets[0], p.offsets[1], p.offsets[2]);
    const uint columns = min(across.size - column, (uint)(STRIP * WIDTH));
    const uint vectors = STRIP == 1 ? 1 : (columns + WIDTH - 1) / WIDTH;
    const uint end = min(p.reduced, (split + 1) * p.piece);

    real totals[STRIP], sums[STRIP];
    for (uint v = 0; v < vectors; v++) totals[v] = IDENTITY;
    for (uint done = split * p.piece; done < end;) {
      const uint outer = done / down.size, begin = done - outer * down.size;
      const uint stop = min(down.size, begin + min(end - done, (uint)BLOCK));
      const uint3 outer_cells = cells + locate(&p.folded, 1, outer);
      done += stop - begin;

      for (uint v = 0; v < vectors; v++) sums[v] = IDENTITY;
      for (uint i = begin; i < stop; i++) {
        global const float *a_row = a + outer_cells.y + (size_t)i * down.strides[1];
        global const float *b_row = b + outer_cells.z + (size_t)i * down.strides[2];
        for (uint v = 0; v < vectors; v++) {
          const size_t at = v * WIDTH;
          const real value = TERM_AT(a_row + at * steps.y, b_row + at * steps.z, across.strides,
                                     columns - at, (integers)(i));
          sums[v] = combine(sums[v], value);
        }
      }
      for (uint v = 0; v < vectors; v++) totals[v] = combine(totals[v], sums[v]);
    }

    for (uint v = 0; v < vectors; v++) {
      global float *cell = out + cells.x + split * p.split_stride + (size_t)v * WIDTH * steps.x;
      const uint n = columns - v * WIDTH;
      real result = p.alpha * totals[v];
      if (p.beta != 0.0f) result += p.beta * load(cell, steps.x, n);
      if (p.unranks) result = as_real(as_integers(totals[v]) - RANK_BIAS);
      store(result, cell, steps.x, n);
    }
  }
}

#endif
