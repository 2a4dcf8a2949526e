// Running sums and products along the middle dimension of outer x length x inner. The host
// defines PRODUCT, and ACROSS: whether a work-item takes a vector of neighbouring lines, or else
// a work-group takes one line.
//
// Long lines are cut into chunks. A first launch leaves each chunk's total, and the second starts
// each chunk from the totals before it.

#pragma OPENCL FP_CONTRACT OFF

#if ACROSS
typedef real number;
#define LINES WIDTH
#define FOR_TASKS FOR_ITEM_TASKS
#define READ(p) load(p, 1, lines)
#define WRITE(value, p) store(value, p, 1, lines)
#else
typedef float number;
#define LINES 1
#define FOR_TASKS FOR_GROUP_TASKS
#define READ(p) (*(p))
#define WRITE(value, p) (*(p) = (value))
#endif

#define SHARED (!ACROSS && MAX_TEAM > 1)
#define CONSTANT(x) ((number)(x))

// Stands in for the double that Torch7 accumulates in: (high + low) * 2^(64 * shift). Only
// products shift, so that a chunk that overflows alone still gives 0 after a zero.
typedef struct {
  number high, low, shift;
} Running;

INLINE Running running(number high, number low, number shift) {
  const Running result = {high, low, shift};
  return result;
}

#define IDENTITY running(CONSTANT(PRODUCT), CONSTANT(0), CONSTANT(0))

// Moves into `high` as much of `low` as it can hold. Infinities leave a `low` of NaN.
INLINE Running settled(Running a) {
  const number low = fabs(a.low) < INFINITY ? a.low : CONSTANT(0);
  const number high = low == 0.0f ? a.high : a.high + low;
  return running(high, low - (high - a.high), a.shift);
}

#if PRODUCT

INLINE Running rescaled(Running a) {
  const number size = fabs(a.high);
  const number step = size > 0x1p32f ? CONSTANT(1) : size < 0x1p-32f ? CONSTANT(-1) : CONSTANT(0);
  const number scale = step > 0.0f ? CONSTANT(0x1p-64f)
                                   : step < 0.0f ? CONSTANT(0x1p64f) : CONSTANT(1);
  return running(a.high * scale, a.low * scale, a.shift + step);
}

INLINE Running term(number x) { return rescaled(rescaled(running(x, CONSTANT(0), CONSTANT(0)))); }

INLINE Running combined(Running a, Running b) {
  const number high = a.high * b.high;
  const number low = fma(a.high, b.high, -high) + a.high * b.low + a.low * b.high;
  return rescaled(running(high, low, a.shift + b.shift));
}

INLINE number rounded(Running a) {
  const number scale = a.shift > 0.0f ? CONSTANT(0x1p64f) : CONSTANT(0x1p-64f);
  number value = settled(a).high;
  for (int step = 0; step < 3; step++) value *= fabs(a.shift) > (float)step ? scale : CONSTANT(1);
  return value;
}

#else

INLINE Running term(number x) { return running(x, CONSTANT(-0.0f), CONSTANT(0)); }

INLINE Running combined(Running a, Running b) {
  const number high = a.high + b.high, added = high - a.high;
  const number error = (a.high - (high - added)) + (b.high - added);
  return running(high, a.low + (b.low + error), CONSTANT(0));
}

INLINE number rounded(Running a) { return fabs(a.low) < INFINITY ? a.high + a.low : a.high; }

#endif

#if SHARED

#define STEPS 8u
#define WORKER MEMBER
#define WORKERS TEAM

// Returns the combination of the earlier members' values, and leaves that of all in `total`.
INLINE Running team_scan(Running value, Running *total, local Running *scratch) {
  scratch[MEMBER] = value;
  for (uint span = 1; span < TEAM; span *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (MEMBER >= span) value = combined(scratch[MEMBER - span], value);
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[MEMBER] = value;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  *total = scratch[TEAM - 1];
  Running before = IDENTITY;
  if (MEMBER > 0) before = scratch[MEMBER - 1];
  barrier(CLK_LOCAL_MEM_FENCE);
  return before;
}

#else

#define STEPS 256u
#define WORKER 0u
#define WORKERS 1u

#endif

typedef struct {
  uint out_offset, in_offset;
  uint length, inner, chunk, chunks, tasks, share;
  uint totals_only;
  uint remainders;  // whether to write what the rounded sums lack, in place of them
} Parameters;

// `totals` is outer x chunks x 3 x inner.
kernel void scan(const Parameters p, global float *out, global const float *in,
                 global float *totals) {
#if SHARED
  local Running scratch[MAX_TEAM];
#endif
  const uint vectors = (p.inner + LINES - 1) / LINES;

  FOR_TASKS(task, p.tasks, p.share) {
    const uint column = task % vectors * LINES, lines = p.inner - column;
    const uint part = task / vectors % p.chunks, row = task / vectors / p.chunks;
    const size_t first = (size_t)row * p.length * p.inner + column, pitch = p.inner;
    global const float *from = in + p.in_offset + first;
    global float *to = out + p.out_offset + first;
    global float *own_totals = totals + (size_t)row * p.chunks * 3 * pitch + column;

    Running carry = IDENTITY;
    for (uint i = WORKER; i < (p.totals_only ? 0 : part); i += WORKERS) {
      global const float *at = own_totals + i * 3 * pitch;
      carry = combined(carry, running(READ(at), READ(at + pitch), READ(at + 2 * pitch)));
    }
#if SHARED
    team_scan(carry, &carry, scratch);
#endif

    const uint end = min((part + 1) * p.chunk, p.length);
    for (uint tile = part * p.chunk; tile < end; tile += WORKERS * STEPS) {
      const uint begin = tile + WORKER * STEPS, stop = min(begin + STEPS, end);
      Running value = settled(carry);
#if SHARED
      Running own = IDENTITY, all;
      for (uint i = begin; i < stop; i++) own = combined(own, term(from[i * pitch]));
      const Running before = team_scan(own, &all, scratch);
      carry = combined(value, all);
      value = combined(value, before);
#endif
      for (uint i = begin; i < stop && !(SHARED && p.totals_only); i++) {
        value = combined(value, term(READ(from + i * pitch)));
        if (p.totals_only) continue;
        WRITE(!PRODUCT && p.remainders ? settled(value).low : rounded(value), to + i * pitch);
      }
      if (!SHARED) carry = value;
    }

    if (p.totals_only && WORKER == 0) {
      global float *at = own_totals + part * 3 * pitch;
      WRITE(carry.high, at);
      WRITE(carry.low, at + pitch);
      WRITE(carry.shift, at + 2 * pitch);
    }
  }
}
