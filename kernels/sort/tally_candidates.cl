// Counts each chunk's candidates by the next byte of their keys.
kernel void tally_candidates(ARGUMENTS) {
  APPLY_OFFSETS;
  local uint counts[DIGITS];

  FOR_GROUP_TASKS(task) {
    const uint row = task / p.round.chunks, part = task % p.round.chunks;
    const uint end = min((part + 1) * p.round.chunk, p.round.rows.length);
    const word base = IS_FIRST ? 0 : targets[row].key;
    global const scalar *line = source + (size_t)row * p.round.rows.length;
    for (uint digit = MEMBER; digit < DIGITS; digit += TEAM) counts[digit] = 0;
    TEAM_BARRIER;
    FOR_TEAM(i, part * p.round.chunk, end) {
      const words digits = keys_from(line + i, end - i, DESCENDING, base) >> p.round.shift;
      if (!ANY(digits < (word)DIGITS)) continue;
      word lanes[WIDTH];
      store_whole(digits, lanes);
      for (uint lane = 0; lane < min(end - i, (uint)WIDTH); lane++) {
#if MAX_TEAM == 1
        counts[lanes[lane] % DIGITS] += lanes[lane] < DIGITS;
#else
        atomic_inc(counts + lanes[lane]);
#endif
      }
    }
    TEAM_BARRIER;
    for (uint digit = MEMBER; digit < DIGITS; digit += TEAM) {
      tallies[task].counts[digit] = counts[digit];
    }
  }
}
