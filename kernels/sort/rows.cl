// A stable radix sort of contiguous rows in the CPU family. A task takes a row through all its
// passes, while it is in the cache. `room` has two rows of entries for each work-item.

#define DIGITS 256
#define PASSES (SCALAR_BITS / 8)
#define DIGIT(key, pass) ((uint)((key) >> 8 * (pass)) % DIGITS)

typedef struct {
  word key, position;
} Entry;

kernel void sort_rows(ARGUMENTS) {
  APPLY_OFFSETS;
  const uint length = p.rows.length;

  FOR_ITEM_TASKS(row) {
    const size_t first = (size_t)row * length;
    global Entry *from = (global Entry *)room + get_global_id(0) * 2 * length, *to = from + length;
    uint starts[PASSES][DIGITS] = {{0}};
    for (uint i = 0; i < length; i++) {
      const Entry entry = {key_of(source[first + i], p.rows.descending), i};
      from[i] = entry;
#pragma unroll
      for (uint pass = 0; pass < PASSES; pass++) starts[pass][DIGIT(entry.key, pass)]++;
    }

    for (uint pass = 0; pass < PASSES; pass++) {
      uint *next = starts[pass];
      if (next[DIGIT(from->key, pass)] == length) continue;
      for (uint digit = 0, place = 0; digit < DIGITS; digit++) {
        place += next[digit];
        next[digit] = place - next[digit];
      }
      for (uint i = 0; i < length; i++) {
        const Entry entry = from[i];
        to[next[DIGIT(entry.key, pass)]++] = entry;
      }
      global Entry *sorted = to;
      to = from;
      from = sorted;
    }

    for (uint i = 0; i < length; i++) {
      const word position = from[i].position;
      values[first + i] = source[first + position];
      positions[first + i] = p.labelled ? labels[first + position] : position;
    }
  }
}
