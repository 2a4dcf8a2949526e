// Moves each element to its place among those of its digit.
kernel void move_digits(ARGUMENTS) {
  APPLY_OFFSETS;
  local uint starts[DIGITS];
#if MAX_TEAM > 1
  // For each digit and member, the elements of the tile that come before the member's own.
  local ushort ranks[DIGITS * MAX_GROUP];
  local uint scratch[MAX_GROUP], firsts[DIGITS + 1];
#endif

  FOR_GROUP_TASKS(task) {
    const uint row = task / p.pass.chunks, part = task % p.pass.chunks;
    const uint first = row * p.pass.rows.length, end = min((part + 1) * p.pass.chunk, p.pass.rows.length);
    global const scalar *line = source + first;
    FOR_DIGITS(digit) starts[digit] = first + COUNT(digit);

    FOR_TILES(tile, part * p.pass.chunk, end) {
#if MAX_TEAM > 1
      for (uint digit = 0; digit < DIGITS; digit++) ranks[digit * TEAM + MEMBER] = 0;
      FOR_RUN(i, tile, end) ranks[DIGIT(line[i]) * TEAM + MEMBER]++;
      TEAM_BARRIER;
      uint own = 0;
      for (uint i = 0; i < DIGITS; i++) own += ranks[MEMBER * DIGITS + i];
      const uint2 prefix = team_prefix(own, scratch);
      for (uint i = MEMBER * DIGITS, rank = prefix.x; i < (MEMBER + 1) * DIGITS; i++) {
        const uint count = ranks[i];
        if ((i & (TEAM - 1)) == 0) firsts[i / TEAM] = rank;
        ranks[i] = rank;
        rank += count;
      }
      if (MEMBER == 0) firsts[DIGITS] = prefix.y;
      TEAM_BARRIER;
#endif

      FOR_RUN(i, tile, end) {
        const scalar value = line[i];
        const uint digit = DIGIT(value);
#if MAX_TEAM > 1
        const uint place = starts[digit] + ranks[digit * TEAM + MEMBER]++ - firsts[digit];
#else
        const uint place = starts[digit]++;
#endif
        values[place] = value;
        positions[place] = p.labelled ? labels[first + i] : i;
      }

#if MAX_TEAM > 1
      TEAM_BARRIER;
      FOR_DIGITS(digit) starts[digit] += firsts[digit + 1] - firsts[digit];
#endif
    }
  }
}
