// The first `wanted` elements of each sorted row, up to MOST, in the CPU family. A task is a row,
// whose vectors are passed over unless they hold something that precedes the last one kept.
kernel void sort_few(ARGUMENTS) {
  APPLY_OFFSETS;
  const uint length = p.rows.length;

  FOR_ITEM_TASKS(row) {
    global const scalar *line = source + (size_t)row * length;
    word keys[MOST];
    uint places[MOST], kept = 0;

    for (uint block = 0; block < length; block += WIDTH) {
      PREFETCH(line + block + 256);
      const words candidates = keys_of(load(line + block, 1, length - block), p.rows.descending);
      if (kept == p.wanted && !ANY(candidates < keys[kept - 1])) continue;
      word lanes[WIDTH];
      store_whole(candidates, lanes);
      for (uint lane = 0; lane < min(length - block, (uint)WIDTH); lane++) {
        if (kept == p.wanted && lanes[lane] >= keys[kept - 1]) continue;
        kept += kept < p.wanted;
        uint slot = kept - 1;
        for (; slot > 0 && keys[slot - 1] > lanes[lane]; slot--) {
          keys[slot] = keys[slot - 1];
          places[slot] = places[slot - 1];
        }
        keys[slot] = lanes[lane];
        places[slot] = block + lane;
      }
    }

    for (uint i = 0; i < p.wanted; i++) {
      values[row * p.wanted + i] = line[places[i]];
      positions[row * p.wanted + i] = places[i];
    }
  }
}
