// Sorts contiguous rows that fit in local memory, in one launch. Equal elements keep their order.
// The host defines TILE, a power of two that no row is longer than.

typedef struct {
  uint in_offset, rows, length, flip;
  uint padded;  // the power of two that holds a row
  uint labelled;  // whether `labels` stand in for the positions
  uint tasks, share;
} Parameters;

#if MAX_TEAM == 1

// An element's place is the number of elements that come before it, which vectors count without
// a branch. A task is one row.
kernel void sort_short(const Parameters p, global const uint *in, global const uint *labels,
                       global uint *values, global uint *positions) {
  int keys[TILE], places[TILE];
  // Hidden from the compiler, because Oclgrind widens a vector's true to 255 where 1 is meant.
  const integers one = (int)(p.padded >> (31 - clz(p.padded)));

  FOR_GROUP_TASKS(row, p.tasks, p.share) {
    const size_t first = (size_t)row * p.length;
    global const uint *line = in + p.in_offset + first;
    for (uint i = 0; i < p.length; i++) keys[i] = key_of(line[i], p.flip) ^ 0x80000000u;
    for (uint i = p.length; i % WIDTH != 0; i++) keys[i] = 0;

    for (uint i = 0; i < p.length; i += WIDTH) {
      const integers own = load_whole(keys + i);
      const uint diagonal_end = min(i + WIDTH, p.length);
      integers place = 0;
      for (uint j = 0; j < i; j++) place += keys[j] <= own ? one : 0;
      for (uint j = i; j < diagonal_end; j++) {
        const integers ties = (int)(j - i) < LANES ? one : 0;
        place += keys[j] == own ? ties : keys[j] < own ? one : 0;
      }
      for (uint j = diagonal_end; j < p.length; j++) place += keys[j] < own ? one : 0;
      store_whole(place, places + i);
    }

    for (uint i = 0; i < p.length; i++) {
      values[first + places[i]] = line[i];
      positions[first + places[i]] = p.labelled ? labels[first + i] : i;
    }
  }
}

#else

// A bitonic network on keys with their positions. A task is a tile of padded rows.
kernel void sort_short(const Parameters p, global const uint *in, global const uint *labels,
                       global uint *values, global uint *positions) {
  local ulong entries[TILE];
  const uint tile = clamp(2 * TEAM, p.padded, (uint)TILE), within = p.padded - 1;
  in += p.in_offset;

  FOR_GROUP_TASKS(task, p.tasks, p.share) {
    const uint first_row = task * (tile / p.padded);
    for (uint i = MEMBER; i < tile; i += TEAM) {
      const uint row = first_row + i / p.padded, position = i & within;
      const bool present = row < p.rows && position < p.length;
      const uint key = present ? key_of(in[row * p.length + position], p.flip) : UINT_MAX;
      entries[i] = upsample(key, position);
    }

    for (uint size = 2; size <= p.padded; size *= 2) {
      for (uint span = size / 2; span > 0; span /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint pair = MEMBER; pair < tile / 2; pair += TEAM) {
          const uint low = 2 * pair - (pair & (span - 1));
          const uint high = span == size / 2 ? low ^ (size - 1) : low + span;
          const ulong a = entries[low], b = entries[high];
          entries[low] = min(a, b);
          entries[high] = max(a, b);
        }
      }
    }

    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = MEMBER; i < tile; i += TEAM) {
      const uint row = first_row + i / p.padded, place = i & within, position = entries[i];
      if (row < p.rows && place < p.length) {
        const uint first = row * p.length;
        values[first + place] = in[first + position];
        positions[first + place] = p.labelled ? labels[first + position] : position;
      }
    }
  }
}

#endif
