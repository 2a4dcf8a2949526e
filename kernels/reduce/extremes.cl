// The extreme of each contiguous row and its first position, in one pass. The host defines COMBINE
// as for `reduce`, and PRECEDES, which is whether `x` replaces the earlier `y`. A row in
// which nothing replaces `start` gives that, and the position `none`.

DEFINE_TEAM_REDUCTION(team_best, COMBINE)
DEFINE_TEAM_REDUCTION(team_min, x < y ? x : y)

kernel void extremes(ARGUMENTS) {
  APPLY_OFFSETS;
  local scalar scratch[MAX_TEAM];

  FOR_GROUP_TASKS(row) {
    const size_t first = (size_t)row * p.length;
    vector y = (vector)(p.start);
    integers places = p.none;
    // Lanes past the end repeat the last element at later places, so they lose.
    EACH_VECTOR(first, first + p.length, PREFETCH(source + cell + 512); const vector x = AT(source);
                const integers wins = PRECEDES;
                places = wins ? LANES + (integer)(cell - first) : places; y = wins ? x : y);
    const scalar best = team_best(y, scratch);
    const int place = team_min(y == best || y != y ? convert_vector(places) : INFINITY, scratch);
    if (MEMBER == 0) {
      values[row] = place < 0 ? best : source[first + place];
      positions[row] = place;
    }
  }
}
