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
#define NUMBER(at) ((vector)(p.numbers[at]))

#if IN_FOURS

// A GPU's work-item takes four neighbours. Each view that moves along a row is of the scalar's type,
// dense and aligned, so it needs one load and one store. The host defines a bit for each such view
// in MOVING, and for each view in IS_READ and IS_WRITTEN.
#define SPAN 4
#define HAS(bits, view) ((bits) >> (view) & 1)
#define FOUR_AT(view) ((global scalar *)buffer##view + row##view + column)
#define FOR_FOUR(i) _Pragma("unroll") for (uint i = 0; i < 4; i++)

#define FETCH_FOUR(view)                                          \
  scalar four##view[4] = {0};                                     \
  if (HAS(MOVING & IS_READ, view) && n >= 4) {                    \
    const scalar4 x = *(global scalar4 *)FOUR_AT(view);           \
    four##view[0] = x.s0, four##view[1] = x.s1;                   \
    four##view[2] = x.s2, four##view[3] = x.s3;                   \
  } else if (HAS(MOVING & IS_READ, view)) {                       \
    FOR_FOUR(i) four##view[i] = FOUR_AT(view)[min(i, n - 1)];     \
  }
#define PUT_FOUR(view)                                            \
  if (HAS(IS_WRITTEN, view) && n >= 4) {                          \
    *(global scalar4 *)FOUR_AT(view) =                            \
        (scalar4)(four##view[0], four##view[1], four##view[2], four##view[3]); \
  } else if (HAS(IS_WRITTEN, view)) {                             \
    FOR_FOUR(i) if (i < n) FOUR_AT(view)[i] = four##view[i];      \
  }
#define LOAD(view, type, stride) \
  (HAS(MOVING, view) ? four##view[lane] : read_as(type, buffer##view, row##view))
#define STORE(value, view, type, stride) (four##view[lane] = (value))
#define RUN_BODY EACH_BUFFER(FETCH_FOUR) FOR_FOUR(lane) { BODY } EACH_BUFFER(PUT_FOUR)

#else

#define SPAN WIDTH
#define LOAD(view, type, stride) load_as(type, buffer##view, CELL(view, type, stride), stride, n)
#define STORE(value, view, type, stride) \
  store_as(type, value, buffer##view, CELL(view, type, stride), stride, n)
#define RUN_BODY BODY

#endif

// A task is SPAN elements of a row.
kernel void elementwise(ARGUMENTS) {
  GUARD_LOADS;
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

    for (size_t column = first * SPAN; column < (first + count) * SPAN; column += SPAN) {
      const uint n = p.sizes[0] - column;
      RUN_BODY
      // A GPU's compiler must see that these are no loops, or the arguments outgrow its registers.
      if (WIDTH == 1) return;
    }
    if (WIDTH == 1) return;
  }
}
