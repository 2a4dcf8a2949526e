// Pooling in the GPU family, where each result reads a box of contiguous planes with one weight. A
// table for each dimension gives the first place and the end of each result's span, and then the
// weights. The host defines MODE as one of these:

#define BLEND 0    // the weighted sum of the box
#define LARGEST 1  // the first of its largest cells, and the index in the plane, counted from 1
#define ROUTE 2    // the sum of those cells whose index names this result

// For short windows at even steps along aligned rows, it also defines TAPS, STRIDE and PAD.
// Otherwise TAPS is 0. A task of such windows, or of ROUTE, is four results in a row.
#define RUN (TAPS > 0 || MODE == ROUTE ? 4 : 1)

#define SPAN(d, result) (*(global const uint2 *)(tables + (d).start + 2 * (result)))
#define WEIGHT(d, result) ((global const scalar *)(tables + (d).start + 2 * (d).results))[result]

#if SCALAR_BITS == 64
#define LOWEST_FINITE (-DBL_MAX)
#else
#define LOWEST_FINITE (-FLT_MAX)
#endif
#define NOTHING ((scalar)(MODE == LARGEST ? LOWEST_FINITE : 0))

// A sum, or the largest value with its index, which is 0 while there is none.
typedef struct {
  scalar value;
  uint index;
} Found;

// In place, because Mesa 25 miscompiles copies of a struct in an unrolled loop.
INLINE void take(Found *found, scalar value, uint index) {
  const bool is_better = MODE == LARGEST && value > found->value;
  found->value = MODE != LARGEST ? found->value + value : is_better ? value : found->value;
  found->index = is_better ? index : found->index;
}

// Also for cells that come in no order.
INLINE void take_any(Found *found, scalar value, uint index) {
  if (MODE == LARGEST && value == found->value && index < found->index) {
    found->value = value, found->index = index;
  }
  take(found, value, index);
}

#define UNROLLED(i, count) _Pragma("unroll") for (uint i = 0; i < (count); i++)

// Steps `line` over the first cells of the box's rows, from row `first`, `step` at a time.
#define FOR_LINES(first, step)                                                              \
  for (uint row = first, line; row < rows && (line = line_of(&p, frames, down, row), true); \
       row += step)

INLINE uint line_of(const Parameters *p, uint2 frames, uint2 down, uint row) {
  const uint height = down.y - down.x, frame = row < height ? 0 : row / height;
  return ((frames.x + frame) * p->y.places + down.x + row - frame * height) * p->x.places;
}

kernel void pool(ARGUMENTS) {
  START_FOLLOWERS;
  APPLY_OFFSETS;
#if RUN == 1
  // The work-items that share a box lie `run` side by side, and `parts` groups may share it.
  const uint slots = TEAM / p.lanes, slot = MEMBER / p.run % slots;
  const uint own_lane = MEMBER / (p.run * slots) * p.run + MEMBER % p.run;
  const uint part = get_group_id(0) % p.parts, wanted = get_group_id(0) / p.parts * slots + slot;
#else
  const uint wanted = get_group_id(0) * TEAM + MEMBER;
#endif
  const uint task = min(wanted, p.count - 1), runs = (p.x.results + RUN - 1) / RUN;
  const uint x = task % runs * RUN, band = task / runs, y = band % p.y.results;
  const uint slab = band / p.y.results, z = slab % p.z.results, plane = slab / p.z.results;
  const uint start = plane * p.z.places * p.y.places * p.x.places, cell = band * p.x.results + x;
  const uint2 frames = SPAN(p.z, z), down = SPAN(p.y, y);
  const uint rows = wanted == task ? (frames.y - frames.x) * (down.y - down.x) : 0;
  const uint count = min(p.x.results - x, (uint)RUN);
  const scalar weight = WEIGHT(p.z, z) * WEIGHT(p.y, y);
  source += start;

#if MODE == ROUTE
  if (wanted != task) return;
  uint2 across = (uint2)(p.x.places, 0);
  UNROLLED(i, 4) {
    const uint2 span = SPAN(p.x, x + min(i, count - 1));
    if (span.x < span.y) across = (uint2)(min(across.x, span.x), max(across.y, span.y));
  }
  const uint first = (z * p.y.results + y) * p.x.results + x;
  const scalar4 own = JOIN(convert_, JOIN(SCALAR, 4))(first + (uint4)(1, 2, 3, 4));
  scalar4 sums = 0;
  FOR_LINES(0, 1) {
    for (uint at = line + across.x; at < line + across.y; at++) {
      sums = indices[start + at] == own ? sums + source[at] : sums;
    }
  }
  STORE_AND_FOLLOW(sums, out, cell, count);

#elif TAPS > 0
  if (wanted != task) return;
#define BEFORE ((PAD + 3) / 4 * 4)
#define BLOCKS ((BEFORE - PAD + 3 * STRIDE + TAPS + 3) / 4)
  const uint left = x * STRIDE - BEFORE;
  Found found[4];
  UNROLLED(i, 4) found[i].value = NOTHING, found[i].index = 0;
  FOR_LINES(0, 1) {
    scalar cells[4 * BLOCKS];
    UNROLLED(b, BLOCKS) {
      scalar4 block = NOTHING;
      if (left + 4 * b < p.x.places) block = load_cells(source + (line + left + 4 * b), true);
      cells[4 * b] = block.x, cells[4 * b + 1] = block.y;
      cells[4 * b + 2] = block.z, cells[4 * b + 3] = block.w;
    }
    UNROLLED(i, 4) UNROLLED(tap, TAPS) {
      const uint at = BEFORE - PAD + i * STRIDE + tap;
      take(found + i, cells[at], line + left + at + 1);
    }
  }
  if (MODE == BLEND) UNROLLED(i, 4) found[i].value *= weight * WEIGHT(p.x, x + min(i, count - 1));
  if (MODE == LARGEST && count == 4 && (size_t)(indices + cell) % sizeof(scalar4) == 0) {
    const scalar4 all = (scalar4)((scalar)found[0].index, (scalar)found[1].index,
                                  (scalar)found[2].index, (scalar)found[3].index);
    store_cells(all, indices + cell, true);
  } else if (MODE == LARGEST) {
    UNROLLED(i, 4) if (i < count) indices[cell + i] = found[i].index;
  }
  const scalar4 results = (scalar4)(found[0].value, found[1].value, found[2].value, found[3].value);
  STORE_AND_FOLLOW(results, out, cell, count);

#else
  const uint2 across = SPAN(p.x, x);
  const uint lane = part * p.lanes + own_lane, unit = p.in_fours ? 4 : 1;
  Found found = {NOTHING, 0};
  FOR_LINES(lane / p.lanes_across, p.lanes * p.parts / p.lanes_across) {
    // Summing each line apart bounds the rounding error of a large box.
    Found own = {NOTHING, 0};
    for (uint at = line + across.x + lane % p.lanes_across * unit; at < line + across.y;
         at += p.lanes_across * unit) {
      const scalar4 cells = load_cells(source + at, p.in_fours);
      take_any(&own, cells.x, p.earlier_given ? (uint)earlier[start + at] : at + 1);
      if (!p.in_fours) continue;
      take(&own, cells.y, at + 2), take(&own, cells.z, at + 3), take(&own, cells.w, at + 4);
    }
    take(&found, own.value, own.index);
  }

  local Found shared[MAX_TEAM];
  shared[own_lane * slots + slot] = found;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint span = TEAM / 2; span >= slots; span /= 2) {
    if (MEMBER < span) {
      found = shared[MEMBER];
      take_any(&found, shared[MEMBER + span].value, shared[MEMBER + span].index);
      shared[MEMBER] = found;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (own_lane > 0 || wanted != task) return;
  found = shared[slot];
  if (MODE == BLEND) found.value *= weight * WEIGHT(p.x, x);
  if (MODE == LARGEST) indices[cell * p.parts + part] = found.index;
  STORE_AND_FOLLOW((scalar4)(found.value), out, cell * p.parts + part, 1);
#endif
}
