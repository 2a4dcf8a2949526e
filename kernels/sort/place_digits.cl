// Turns the counts into the places where each chunk's elements of each digit start. A task is a
// row.
kernel void place_digits(ARGUMENTS) {
  APPLY_OFFSETS;
  local uint scratch[MAX_GROUP];
  const uint length = p.length;

  FOR_GROUP_TASKS(row) {
    global uint *line = counts + (size_t)row * length;
    uint before = 0;
    FOR_TILES(tile, 0, length) {
      uint own = 0;
      if (MAX_TEAM > 1) FOR_RUN(i, tile, length) own += line[i];
      const uint2 prefix = team_prefix(own, scratch);
      uint place = before + prefix.x;
      before += prefix.y;
      FOR_RUN(i, tile, length) {
        const uint count = line[i];
        line[i] = place;
        place += count;
      }
    }
  }
}
