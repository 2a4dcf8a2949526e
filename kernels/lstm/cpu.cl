// All steps of an LSTM layer, for CPUs. Sequences do not depend on each other, so a work-item takes
// its share of the batch from the first step to the last, and never meets the others. The host
// defines BACKWARD, and the register block: MR rows of NV vectors.

#define NR (NV * WIDTH)
#define FOR_ROWS(r) _Pragma("unroll") for (uint r = 0; r < MR; r++)
#define FOR_VECTORS(v) _Pragma("unroll") for (uint v = 0; v < NV; v++)

// out = a * b, plus `out` unless BACKWARD. `b` is in panels of NR columns, padded with zeros.
INLINE void multiply(global float *out, global const float *a, global const float *b, uint rows,
                     uint columns, uint depth) {
  for (uint column = 0; column < columns; column += NR, b += (size_t)depth * NR) {
    for (uint first = 0; first < rows; first += MR) {
      // Rows past the end repeat the last.
      global const float *lines[MR];
      FOR_ROWS(r) lines[r] = a + (size_t)min(first + r, rows - 1) * depth;
      vector sums[MR][NV];
      FOR_ROWS(r) FOR_VECTORS(v) sums[r][v] = ZERO;
      FOR_ROWS(r) PREFETCH(out + (size_t)(first + r) * columns + column);
#pragma unroll 4
      for (size_t k = 0; k < depth; k++) {
        vector panel[NV];
        FOR_VECTORS(v) panel[v] = load_whole(b + k * NR + v * WIDTH);
        FOR_ROWS(r) FOR_VECTORS(v) sums[r][v] += lines[r][k] * panel[v];
      }

      global float *block = out + (size_t)first * columns + column;
      if (first + MR <= rows && column + NR <= columns) {
        FOR_ROWS(r) FOR_VECTORS(v) {
          global float *at = block + (size_t)r * columns + v * WIDTH;
          store_whole(BACKWARD ? sums[r][v] : sums[r][v] + load_whole(at), at);
        }
        continue;
      }
      vector spilled[MR * NV];
      FOR_ROWS(r) FOR_VECTORS(v) spilled[r * NV + v] = sums[r][v];
      for (uint r = 0; r < min(rows - first, (uint)MR); r++) {
        for (uint c = 0; c < min(columns - column, (uint)NR); c += WIDTH) {
          global float *at = block + (size_t)r * columns + c;
          const uint n = columns - column - c;
          store(spilled[r * NV + c / WIDTH] + (BACKWARD ? ZERO : load(at, 1, n)), at, 1, n);
        }
      }
    }
  }
}

// Good to a few parts in 10^7 of its range, and faster than the built-in `exp` and `tanh`.
INLINE vector sigmoid(vector x) {
  // Comparisons, unlike `clamp`, let a NaN through.
  x = x > 40.0f ? (vector)(40.0f) : x < -40.0f ? (vector)(-40.0f) : x;
  // exp(-x) = 2^n exp(r). Adding `shift` rounds n, and leaves it in the lowest bits.
  const float shift = 0x1.8p23f;
  const vector shifted = shift - x * M_LOG2E_F, r = (shift - shifted) * M_LN2_F - x;
  const vector tail = 1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720)));
  const vector series = 1.0f + r * (1.0f + r * (0.5f + r * tail));
  return 1.0f / (1.0f + series * as_vector((as_integers(shifted) + 127) << 23));
}

INLINE vector squash(vector x) { return 2.0f * sigmoid(2.0f * x) - 1.0f; }

// One sequence at one time.
typedef struct {
  global float *gates, *hidden, *cell, *squashed, *grad_gates, *grad_hidden, *grad_cell;
  global const float *cell_before, *grad_output;
} Row;

#define GET(pointer) load((pointer) + i, 1, n)
#define PUT(pointer, value) store(value, (pointer) + i, 1, n)

// The element-wise work of `n` units from the `i`th.
INLINE void update(const Parameters *p, const Row *row, size_t i, uint n) {
  global float *gates = row->gates;
#if BACKWARD
  const vector input = GET(gates), forget = GET(gates + p->width), output = GET(gates + p->output);
  const vector candidate = GET(gates + p->candidate), shown = GET(row->squashed);
  const vector to_hidden = GET(row->grad_hidden) + GET(row->grad_output);
  const vector to_cell = GET(row->grad_cell) + to_hidden * output * (1.0f - shown * shown);
  PUT(row->grad_gates, to_cell * candidate * (1.0f - input) * input);
  PUT(row->grad_gates + p->width, to_cell * GET(row->cell_before) * (1.0f - forget) * forget);
  PUT(row->grad_gates + p->output, to_hidden * shown * (1.0f - output) * output);
  PUT(row->grad_gates + p->candidate, to_cell * input * (1.0f - candidate * candidate));
  PUT(row->grad_cell, to_cell * forget);
#else
  const vector input = sigmoid(GET(gates)), forget = sigmoid(GET(gates + p->width));
  const vector output = sigmoid(GET(gates + p->output));
  const vector candidate = squash(GET(gates + p->candidate));
  const vector cell = forget * GET(row->cell_before) + input * candidate, shown = squash(cell);
  PUT(gates, input);
  PUT(gates + p->width, forget);
  PUT(gates + p->output, output);
  PUT(gates + p->candidate, candidate);
  PUT(row->cell, cell);
  PUT(row->squashed, shown);
  PUT(row->hidden, output * shown);
#endif
}

// Only BACKWARD uses the gradients.
kernel void lstm(ARGUMENTS) {
  APPLY_OFFSETS;
  const uint width = p.width, begin = get_global_id(0) * p.sequences;
  const uint rows = min(p.sequences, p.batch - begin);
  const size_t time_size = (size_t)p.batch * width, start = (size_t)begin * width;
  grad_hidden += start, grad_cell += start;

  for (uint step = 0; step < p.length; step++) {
    const size_t now = (p.reversed != BACKWARD ? p.length - 1 - step : step) * time_size + start;
    const size_t before = now + (p.reversed ? time_size : 0);
    const size_t after = now + (p.reversed ? 0 : time_size);
    if (!BACKWARD) multiply(gates + 4 * now, hidden + before, weight, rows, 4 * width, width);

    for (size_t at = 0; at < (size_t)rows * width; at += width) {
      const Row row = {
          gates + 4 * (now + at), hidden + after + at,         cells + after + at,
          squashed + now + at,    grad_gates + 4 * (now + at), grad_hidden + at,
          grad_cell + at,         cells + before + at,         grad_output + now + at,
      };
      size_t i = 0;
      for (; i + WIDTH <= width; i += WIDTH) update(&p, &row, i, WIDTH);
      if (i < width) update(&p, &row, i, width - i);
    }
    if (BACKWARD) multiply(grad_hidden, grad_gates + 4 * now, weight, rows, width, 4 * width);
  }
}
