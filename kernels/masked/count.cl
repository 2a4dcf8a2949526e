// Counts the set elements in each chunk of a contiguous mask.

kernel void count_set(ARGUMENTS) {
  APPLY_OFFSETS;
  local uint scratch[MAX_TEAM];
  FOR_GROUP_TASKS(task) {
    const uint begin = task * p.chunk, end = min(begin + p.chunk, p.length);
    uint count = 0;
    for (uint i = begin + MEMBER; i < end; i += TEAM) count += mask[i] != 0;
    count = team_prefix(count, scratch).y;
    if (MEMBER == 0) counts[task] = count;
  }
}
