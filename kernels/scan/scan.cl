// Running sums and products along the middle dimension of outer x length x inner. The host
// defines ACROSS: whether a work-item takes a vector of neighbouring lines, or else
// a work-group takes one line, and a vector holds successive elements; and DENSE, if `inner`
// is 1.
//
// Long lines are cut into chunks. A first launch leaves each chunk's total, and the second starts
// each chunk from the totals before it.

#if ACROSS
#define LINES WIDTH
#define FOR_TASKS FOR_ITEM_TASKS
#define READ(p) load(p, 1, lines)
#define WRITE(value, p) store(value, p, 1, lines)
#else
#define LINES 1
#define FOR_TASKS FOR_GROUP_TASKS
#define READ(p) ((vector)(*(p)))
#define WRITE(value, p) store(value, p, 1, 1)
#endif

#define SHARED (!ACROSS && MAX_TEAM > 1)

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

#define STEPS (ACROSS ? 256u : 64u * WIDTH)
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
#define UP_1(x, fill) ((vector)(fill, x.s012, x.s3456))
#define UP_2(x, fill) ((vector)((scalar2)(fill), x.s01, x.s2345))
#define UP_4(x, fill) ((vector)((scalar4)(fill), x.lo))
#define LAST(x) ((vector)(x.s7))
#else
#define UP_1(x, fill) ((vector)(fill, x.s012, x.s3456, x.s789abcde))
#define UP_2(x, fill) ((vector)((scalar2)(fill), x.s01, x.s2345, x.s6789abcd))
#define UP_4(x, fill) ((vector)((scalar4)(fill), x.s0123, x.s456789ab))
#define UP_8(x, fill) ((vector)((scalar8)(fill), x.lo))
#define LAST(x) ((vector)(x.sf))
#endif
#define WITH_EARLIER(a, UP) \
  combined(running(UP(a.high, (scalar)PRODUCT), UP(a.low, (scalar)0), UP(a.shift, (scalar)0)), a)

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

kernel void scan(ARGUMENTS) {
  APPLY_OFFSETS;
#if SHARED
  local Running scratch[MAX_TEAM];
#endif
  const uint vectors = (p.inner + LINES - 1) / LINES;

  FOR_TASKS(task) {
    const uint column = task % vectors * LINES, lines = p.inner - column;
    const uint part = task / vectors % p.chunks, row = task / vectors / p.chunks;
    const size_t first = (size_t)row * p.length * p.inner + column, pitch = DENSE ? 1 : p.inner;
    global const scalar *from = source + first;
    global scalar *to = out + first;
    global scalar *own_totals = totals + (size_t)row * p.chunks * 3 * pitch + column;

    Running carry = IDENTITY;
    for (uint i = WORKER; i < (p.totals_only ? 0 : part); i += WORKERS) {
      global const scalar *at = own_totals + i * 3 * pitch;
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
      if (!SHARED && p.totals_only) {
        // A total needs the lanes combined only once.
        Running lanes = IDENTITY;
        for (uint i = begin; i < stop; i += STRIDE) {
          lanes = combined(lanes, term(READ_TERMS(from + i * pitch, stop - i)));
        }
        value = combined(value, last_lane(across_lanes(lanes)));
      }
      for (uint i = begin; i < stop && !p.totals_only; i += STRIDE) {
        const Running terms = across_lanes(term(READ_TERMS(from + i * pitch, stop - i)));
        const Running results = combined(value, terms);
        value = combined(value, last_lane(terms));
        const vector written = !PRODUCT && p.remainders ? settled(results).low : rounded(results);
        WRITE_RESULTS(written, to + i * pitch, stop - i);
      }
      if (!SHARED) carry = value;
    }

    if (p.totals_only && WORKER == 0) {
      global scalar *at = own_totals + part * 3 * pitch;
      WRITE(carry.high, at);
      WRITE(carry.low, at + pitch);
      WRITE(carry.shift, at + 2 * pitch);
    }
  }
}
