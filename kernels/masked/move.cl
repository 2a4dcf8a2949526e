// Numbers the set elements of a contiguous mask, and moves data between their cells and a packed
// list. A task is one chunk of the mask. MODE is one of these:

#define SELECT 0
#define COPY 1
#define COORDINATE 2

kernel void move_set(ARGUMENTS) {
  APPLY_OFFSETS;
  local uint scratch[MAX_TEAM];

  FOR_GROUP_TASKS(task) {
    uint before = 0, total = 0;
    for (uint i = MEMBER; i < p.tasks; i += TEAM) {
      before += i < task ? counts[i] : 0;
      total += counts[i];
    }
    before = team_prefix(before, scratch).y;
    const bool fits = team_prefix(total, scratch).y <= p.capacity;
    if (!fits && MEMBER == 0) REPORT_FAULT();

    const uint begin = task * p.chunk, end = fits ? min(begin + p.chunk, p.length) : begin;
    const uint last = before + counts[task];
    FOR_TILES(tile, begin, end) {
      uint slot = before;
#if MAX_TEAM > 1
      uint count = 0;
      FOR_RUN(i, tile, end) count += mask[i] != 0;
      const uint2 prefix = team_prefix(count, scratch);
      slot += prefix.x;
      before += prefix.y;
#endif
      FOR_RUN(i, tile, end) {
        const bool set = mask[i] != 0;
        // A CPU mispredicts a branch on the mask, so it writes slots that it will write again.
        if (slot < last && (MAX_TEAM == 1 || set)) {
          if (MODE == SELECT) to[slot] = from[i];
          if (MODE == COPY) to[i] = select(to[i], from[slot], (word)set);
          if (MODE == COORDINATE) to[slot * p.rank] = i / p.step % p.size;
        }
        slot += set;
      }
    }
  }
}
