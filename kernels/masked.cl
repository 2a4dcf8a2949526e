// Numbers the set elements of a contiguous mask, and moves data between their cells and a packed
// list. A task is one chunk of the mask. The host defines MODE.

#define SELECT 0
#define COPY 1
#define COORDINATE 2

typedef struct {
  uint mask_offset, length, chunk, chunks, share;
} Mask;

kernel void count_set(const Mask m, global const float *mask, global uint *counts) {
  local uint scratch[MAX_TEAM];
  mask += m.mask_offset;
  FOR_GROUP_TASKS(task, m.chunks, m.share) {
    const uint begin = task * m.chunk, end = min(begin + m.chunk, m.length);
    uint count = 0;
    for (uint i = begin + MEMBER; i < end; i += TEAM) count += mask[i] != 0.0f;
    count = team_prefix(count, scratch).y;
    if (MEMBER == 0) counts[task] = count;
  }
}

typedef struct {
  uint to_offset, from_offset;
  uint capacity, op;      // of the packed list, and the fault to record when it is too short
  uint step, size, rank;  // COORDINATE writes `i / step % size` into rows of `rank`
} Move;

kernel void move_set(const Mask m, const Move p, global const float *mask,
                     global const uint *counts, global uint *to, global const uint *from,
                     global uint *fault) {
  local uint scratch[MAX_TEAM];
  mask += m.mask_offset;
  to += p.to_offset;
  from += p.from_offset;

  FOR_GROUP_TASKS(task, m.chunks, m.share) {
    uint before = 0, total = 0;
    for (uint i = MEMBER; i < m.chunks; i += TEAM) {
      before += i < task ? counts[i] : 0;
      total += counts[i];
    }
    before = team_prefix(before, scratch).y;
    const bool fits = team_prefix(total, scratch).y <= p.capacity;
    if (!fits && MEMBER == 0) atomic_cmpxchg(fault, 0, p.op);

    const uint begin = task * m.chunk, end = fits ? min(begin + m.chunk, m.length) : begin;
    const uint last = before + counts[task];
    FOR_TILES(tile, begin, end) {
      uint slot = before;
#if MAX_TEAM > 1
      uint count = 0;
      FOR_RUN(i, tile, end) count += mask[i] != 0.0f;
      const uint2 prefix = team_prefix(count, scratch);
      slot += prefix.x;
      before += prefix.y;
#endif
      FOR_RUN(i, tile, end) {
        const bool set = mask[i] != 0.0f;
        // A CPU mispredicts a branch on the mask, so it writes slots that it will write again.
        if (MAX_TEAM == 1 ? slot < last : set) {
          if (MODE == SELECT) to[slot] = from[i];
          if (MODE == COPY) to[i] = select(to[i], from[slot], (uint)set);
          if (MODE == COORDINATE) to[slot * p.rank] = i / p.step % p.size;
        }
        slot += set;
      }
    }
  }
}
