// Counts each chunk's elements by their digit.
kernel void count_digits(ARGUMENTS) {
  APPLY_OFFSETS;
  local uint tallies[DIGITS];

  FOR_GROUP_TASKS(task) {
    const uint row = task / p.pass.chunks, part = task % p.pass.chunks;
    const uint end = min((part + 1) * p.pass.chunk, p.pass.rows.length);
    global const scalar *line = source + (size_t)row * p.pass.rows.length;
    FOR_DIGITS(digit) tallies[digit] = 0;
    TEAM_BARRIER;
    for (uint i = part * p.pass.chunk + MEMBER; i < end; i += TEAM) TALLY(tallies[DIGIT(line[i])]);
    TEAM_BARRIER;
    FOR_DIGITS(digit) COUNT(digit) = tallies[digit];
  }
}
