// Runs a group of element-wise operations over a loop nest: rows, cut into vectors. The host
// defines:
//
//   BUFFERS    the pointer parameters, one for each view
//   WORDS      the length of `words`
//   OUTER      the loops outside a row
//   POINTERS   declares each view's row, using ROW
//   BODY       loads, computes and stores one vector, using LOAD and STORE
//
// `words` holds the four fields below, the outer loops' sizes, each view's offset, column stride
// and outer strides, and the numbers.

// Fused and unfused results must be equal to the bit.
#pragma OPENCL FP_CONTRACT OFF

typedef struct {
  uint vectors;
  uint vectors_per_item;
  uint vectors_per_row;
  uint columns;
  uint words[WORDS];
} Parameters;

INLINE size_t row_start(const Parameters *p, uint view, const uint *counters) {
  const uint at = OUTER + view * (OUTER + 2);
  uint cell = p->words[at];
  for (int axis = 0; axis < OUTER; axis++) cell += counters[axis] * p->words[at + 2 + axis];
  return cell;
}

// A CPU's window of instructions covers too few cache lines of this loop to keep memory busy.
INLINE real load_ahead(global const float *p, uint stride, uint n) {
  if (WIDTH > 1 && stride == 1) PREFETCH(p + 256);
  return load(p, stride, n);
}

INLINE void store_ahead(real value, global float *p, uint stride, uint n) {
  if (WIDTH > 1 && stride == 1) PREFETCH(p + 256);
  store(value, p, stride, n);
}

#define ROW(view) global float *const row##view = buffer##view + row_start(&p, view, counters);
#define STRIDE(view) p.words[OUTER + view * (OUTER + 2) + 1]
#define LOAD(view, stride) load_ahead(row##view + column * (size_t)(stride), stride, n)
#define STORE(value, view, stride) \
  store_ahead(value, row##view + column * (size_t)(stride), stride, n)
#define NUMBER(at) ((real)(as_float(p.words[at])))

kernel void elementwise(const Parameters p, BUFFERS) {
  const uint share = WIDTH == 1 ? 1 : p.vectors_per_item;
  uint vector = get_global_id(0) * share;
  const uint end = min(vector + share, p.vectors);

  while (vector < end) {
    uint row = OUTER > 0 ? vector / p.vectors_per_row : 0;
    const uint first = vector - row * p.vectors_per_row;
    const uint count = WIDTH == 1 ? 1 : min(end - vector, p.vectors_per_row - first);
    vector += count;

    uint counters[OUTER + 1];
    for (int axis = 0; axis < OUTER; axis++) {
      const uint rest = axis + 1 < OUTER ? row / p.words[axis] : 0;
      counters[axis] = row - rest * p.words[axis];
      row = rest;
    }
    POINTERS

    for (size_t column = first * WIDTH; column < (first + count) * WIDTH; column += WIDTH) {
      const uint n = p.columns - column;
      BODY
    }
  }
}
