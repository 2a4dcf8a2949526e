// Fills rows of `wanted`: the lesser elements in their order in the row, and then the equal ones.
kernel void collect(ARGUMENTS) {
  APPLY_OFFSETS;
  local uint scratch[MAX_TEAM];

  FOR_GROUP_TASKS(task) {
    const uint row = task / p.round.chunks, part = task % p.round.chunks;
    const uint end = min((part + 1) * p.round.chunk, p.round.rows.length);
    global const scalar *line = source + (size_t)row * p.round.rows.length;
    const Target target = targets[row];
    const bool all = p.round.wanted > 1;

    // The ranks of the next lesser element, and of the next equal one.
    uint2 next = 0;
    for (uint i = task - part + MEMBER; i < task; i += TEAM) {
      next += (uint2)(all ? tallies[i].before : 0, tallies[i].counts[target.key % DIGITS]);
    }
    next.x = team_prefix(next.x, scratch).y;
    next.y = team_prefix(next.y, scratch).y + p.round.rank - (uint)target.rank;

    FOR_TILES(tile, part * p.round.chunk, end) {
      uint2 own = next;
#if MAX_TEAM > 1
      // A tile is short enough for both counts to share a word.
      uint counts = 0;
      FOR_RUN(i, tile, end) {
        const word key = key_of(line[i], DESCENDING);
        counts += (key < target.key) + ((key == target.key) << 16);
      }
      const uint2 prefix = team_prefix(counts, scratch);
      own += (uint2)(prefix.x & 0xffff, prefix.x >> 16);
      next += (uint2)(prefix.y & 0xffff, prefix.y >> 16);
#endif
      const uint begin = tile + MEMBER * RUN, stop = min(begin + RUN, end);
      for (uint block = begin; block < stop; block += WIDTH) {
        const words keys = keys_from(line + block, stop - block, DESCENDING, all ? 0 : target.key);
        if (!ANY(keys <= (all ? target.key : 0))) continue;
        for (uint i = block; i < min(block + WIDTH, stop); i++) {
          const word key = key_of(line[i], DESCENDING);
          if (key > target.key || (key < target.key && !all)) continue;
          const bool is_less = key < target.key;
          const uint slot = (is_less ? own.x : own.y) - (p.round.rank + 1 - p.round.wanted);
          own += (uint2)(is_less, !is_less);
          if (slot >= p.round.wanted) continue;
          values[row * p.round.wanted + slot] = line[i];
          positions[row * p.round.wanted + slot] = i;
        }
      }
    }
  }
}
