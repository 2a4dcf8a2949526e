// Running sums and products along the middle dimension of outer x length x inner. The host
// defines PRODUCT, and ACROSS: whether a work-item takes a vector of neighbouring lines, or else
// a work-group takes one line, and a vector holds successive elements.
//
// Long lines are cut into chunks. A first launch leaves each chunk's total, and the second starts
// each chunk from the totals before it.

#pragma OPENCL FP_CONTRACT OFF

#if ACROSS
#define LINES WIDTH
#define FOR_TASKS FOR_ITEM_TASKS
#define READ(p) load(p, 1, lines)
#define WRITE(value, p) store(value, p, 1, lines)
#else
#define LINES 1
#define FOR_TASKS FOR_GROUP_TASKS
#define READ(p) ((real)(*(p)))
#define WRITE(value, p) store(value, p, 1, 1)
#endif

#define SHARED (!ACROSS && MAX_TEAM > 1)
#define CONSTANT(x) ((real)(x))

// Stands in for the double that Torch7 accumulates in: (high + low) * 2^(64 * shift). Only
// products shift, so that a chunk that overflows alone still gives 0 after a zero.
typedef struct {
  real high, low, shift;
} Running;

INLINE Running running(real high, real low, real shift) {
  const Running result = {high, low, shift};
  return result;
}

#define IDENTITY running(CONSTANT(PRODUCT), ZERO, ZERO)

// Moves into `high` as much of `low` as it can hold. Infinities leave a `low` of NaN.
INLINE Running settled(Running a) {
  const real low = fabs(a.low) < INFINITY ? a.low : ZERO;
  const real high = low == 0.0f ? a.high : a.high + low;
  return running(high, low - (high - a.high), a.shift);
}

#if PRODUCT

INLINE Running rescaled(Running a) {
  const real size = fabs(a.high);
  const real step = size > 0x1p32f ? ONE : size < 0x1p-32f ? CONSTANT(-1) : ZERO;
  const real scale = step > 0.0f ? CONSTANT(0x1p-64f) : step < 0.0f ? CONSTANT(0x1p64f) : ONE;
  return running(a.high * scale, a.low * scale, a.shift + step);
}

INLINE Running term(real x) { return rescaled(rescaled(running(x, ZERO, ZERO))); }

INLINE Running combined(Running a, Running b) {
  const real high = a.high * b.high;
  const real low = fma(a.high, b.high, -high) + a.high * b.low + a.low * b.high;
  return rescaled(running(high, low, a.shift + b.shift));
}

INLINE real rounded(Running a) {
  const real scale = a.shift > 0.0f ? CONSTANT(0x1p64f) : CONSTANT(0x1p-64f);
  real value = settled(a).high;
  // Far below the range of floats, this skips the slow steps through subnormal numbers.
  value *= a.shift < -2.0f && fabs(value) < INFINITY ? ZERO : ONE;
  for (int step = 0; step < 3; step++) value *= fabs(a.shift) > (float)step ? scale : ONE;
  return value;
}

#else

INLINE Running term(real x) { return running(x, CONSTANT(-0.0f), ZERO); }

INLINE Running combined(Running a, Running b) {
  const real high = a.high + b.high, added = high - a.high;
  const real error = (a.high - (high - added)) + (b.high - added);
  return running(high, a.low + (b.low + error), ZERO);
}

INLINE real rounded(Running a) { return fabs(a.low) < INFINITY ? a.high + a.low : a.high; }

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

#if ACROSS || WIDTH == 1

#define STRIDE 1u
#define READ_TERMS(p, n) READ(p)
#define WRITE_RESULTS(value, p, n) WRITE(value, p)
#define across_lanes(a) (a)
#define last_lane(a) (a)

#else

#define STRIDE WIDTH
#define READ_TERMS(p, n) first_lanes(load(p, pitch, n), n, PRODUCT)
#define WRITE_RESULTS(value, p, n) store(value, p, pitch, n)

// Moves lanes up by `n`, and fills in from `fill`. The compiler turns swizzles into one shuffle.
#if WIDTH == 8
#define UP_1(x, fill) ((real)(fill, x.s012, x.s3456))
#define UP_2(x, fill) ((real)((float2)(fill), x.s01, x.s2345))
#define UP_4(x, fill) ((real)((float4)(fill), x.lo))
#define LAST(x) ((real)(x.s7))
#else
#define UP_1(x, fill) ((real)(fill, x.s012, x.s3456, x.s789abcde))
#define UP_2(x, fill) ((real)((float2)(fill), x.s01, x.s2345, x.s6789abcd))
#define UP_4(x, fill) ((real)((float4)(fill), x.s0123, x.s456789ab))
#define UP_8(x, fill) ((real)((float8)(fill), x.lo))
#define LAST(x) ((real)(x.sf))
#endif
#define WITH_EARLIER(a, UP) \
  combined(running(UP(a.high, (float)PRODUCT), UP(a.low, 0.0f), UP(a.shift, 0.0f)), a)

// Combines each lane with all before it.
INLINE Running across_lanes(Running a) {
  a = WITH_EARLIER(a, UP_1);
  a = WITH_EARLIER(a, UP_2);
  a = WITH_EARLIER(a, UP_4);
#if WIDTH == 16
  a = WITH_EARLIER(a, UP_8);
#endif
  return a;
}

INLINE Running last_lane(Running a) { return running(LAST(a.high), LAST(a.low), LAST(a.shift)); }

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
      for (uint i = begin; i < stop && !(SHARED && p.totals_only); i += STRIDE) {
        const Running terms = across_lanes(term(READ_TERMS(from + i * pitch, stop - i)));
        const Running results = combined(value, terms);
        value = combined(value, last_lane(terms));
        if (p.totals_only) continue;
        const real written = !PRODUCT && p.remainders ? settled(results).low : rounded(results);
        WRITE_RESULTS(written, to + i * pitch, stop - i);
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
