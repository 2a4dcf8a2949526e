// Runs a group of element-wise operations over a loop nest: rows, cut into vectors. BODY loads,
// computes and stores one vector, and OUTER is the number of loops outside a row.

// Fused and unfused results must be equal to the bit.
#pragma OPENCL FP_CONTRACT OFF

INLINE size_t row_start(const Parameters *p, uint view, const uint *counters) {
  uint cell = p->buffer_offset[view];
  for (int axis = 0; axis < OUTER; axis++) {
    cell += counters[axis] * p->strides[view * (OUTER + 1) + 1 + axis];
  }
  return cell;
}

// A CPU's window of instructions covers too few cache lines of this loop to keep memory busy.
INLINE size_t with_prefetch(uint type, global const uchar *start, size_t cell, uint stride) {
  if (WIDTH > 1 && type == OWN_TYPE && stride == 1) PREFETCH((global scalar *)start + cell + 256);
  return cell;
}

#define ROW(view) const size_t row##view = row_start(&p, view, counters);
#define STRIDE(view) p.strides[view * (OUTER + 1)]
#define CELL(view, type, stride) \
  with_prefetch(type, buffer##view, row##view + column * (size_t)(stride), stride)
#define LOAD(view, type, stride) load_as(type, buffer##view, CELL(view, type, stride), stride, n)
#define STORE(value, view, type, stride) \
  store_as(type, value, buffer##view, CELL(view, type, stride), stride, n)
#define NUMBER(at) ((vector)(p.numbers[at]))

// A task is one vector.
kernel void elementwise(ARGUMENTS) {
  const uint share = WIDTH == 1 ? 1 : p.share;
  uint task = get_global_id(0) * share;
  const uint end = min(task + share, p.tasks);

  while (task < end) {
    uint row = OUTER > 0 ? task / p.vectors_per_row : 0;
    const uint first = task - row * p.vectors_per_row;
    const uint count = WIDTH == 1 ? 1 : min(end - task, p.vectors_per_row - first);
    task += count;

    uint counters[OUTER + 1];
    for (int axis = 0; axis < OUTER; axis++) {
      const uint rest = axis + 1 < OUTER ? row / p.sizes[1 + axis] : 0;
      counters[axis] = row - rest * p.sizes[1 + axis];
      row = rest;
    }
    EACH_BUFFER(ROW)

    for (size_t column = first * WIDTH; column < (first + count) * WIDTH; column += WIDTH) {
      const uint n = p.sizes[0] - column;
      BODY
    }
  }
}
