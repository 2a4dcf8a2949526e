// Fixes that byte. A task is a row.
kernel void choose_digit(ARGUMENTS) {
  APPLY_OFFSETS;
  local uint totals[DIGITS];

  FOR_GROUP_TASKS(row) {
    global Tally *own = tallies + (size_t)row * p.round.chunks;
    Target target = {0, p.round.rank};
    if (!IS_FIRST) target = targets[row];
    for (uint digit = MEMBER; digit < DIGITS; digit += TEAM) totals[digit] = own->counts[digit];
    for (uint part = 1; part < p.round.chunks; part++) {
      for (uint digit = MEMBER; digit < DIGITS; digit += TEAM) {
        totals[digit] += own[part].counts[digit];
      }
    }
    if (MAX_TEAM > 1) barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    uint digit = 0;
    while (target.rank >= totals[digit]) target.rank -= totals[digit++];
    target.key |= (word)digit << p.round.shift;
    if (MEMBER == 0) targets[row] = target;
    for (uint part = MEMBER; part < p.round.chunks && p.round.wanted > 1; part += TEAM) {
      uint before = IS_FIRST ? 0 : own[part].before;
      for (uint lower = 0; lower < digit; lower++) before += own[part].counts[lower];
      own[part].before = before;
    }
  }
}
