// Sorts contiguous rows that fit in local memory, in one launch. Equal elements keep their order.
// The host defines TILE, a power of two that no row is longer than.

#if MAX_TEAM == 1

// An element's place is the number of elements that come before it, which vectors count without
// a branch. A task is one row.
kernel void sort_short(ARGUMENTS) {
  APPLY_OFFSETS;
  integer keys[TILE], places[TILE];
  // Hidden from the compiler, because Oclgrind widens a vector's true to 255 where 1 is meant.
  const integers one = (integer)(p.padded >> (31 - clz(p.padded)));

  FOR_GROUP_TASKS(row) {
    const size_t first = (size_t)row * p.rows.length;
    global const scalar *line = source + first;
    for (uint i = 0; i < p.rows.length; i++) keys[i] = key_of(line[i], p.rows.descending) ^ SIGN_BIT;
    for (uint i = p.rows.length; i % WIDTH != 0; i++) keys[i] = 0;

    for (uint i = 0; i < p.rows.length; i += WIDTH) {
      const integers own = load_whole(keys + i);
      const uint diagonal_end = min(i + WIDTH, p.rows.length);
      integers place = 0;
      for (uint j = 0; j < i; j++) place += keys[j] <= own ? one : 0;
      for (uint j = i; j < diagonal_end; j++) {
        const integers ties = (integer)(j - i) < LANES ? one : 0;
        place += keys[j] == own ? ties : keys[j] < own ? one : 0;
      }
      for (uint j = diagonal_end; j < p.rows.length; j++) place += keys[j] < own ? one : 0;
      store_whole(place, places + i);
    }

    for (uint i = 0; i < p.rows.length; i++) {
      values[first + places[i]] = line[i];
      positions[first + places[i]] = p.labelled ? labels[first + i] : i;
    }
  }
}

#else

#if SCALAR_BITS == 32
typedef ulong Entry;
#define ENTRY(key, position) upsample(key, position)
#define PRECEDES(a, b) (a < b)
#define POSITION(entry) (entry)
#else
typedef ulong2 Entry;
#define ENTRY(key, position) (ulong2)(key, position)
#define PRECEDES(a, b) (a.x < b.x || (a.x == b.x && a.y < b.y))
#define POSITION(entry) (entry).y
#endif

// A bitonic network on keys with their positions. A task is a tile of padded rows.
kernel void sort_short(ARGUMENTS) {
  APPLY_OFFSETS;
  local Entry entries[TILE];
  const uint tile = p.together * p.padded, within = p.padded - 1;

  FOR_GROUP_TASKS(task) {
    const uint first_row = task * p.together;
    for (uint i = MEMBER; i < tile; i += TEAM) {
      const uint row = first_row + i / p.padded, position = i & within;
      const bool present = row < p.rows.count && position < p.rows.length;
      const word key = present ? key_of(source[row * p.rows.length + position], p.rows.descending) : (word)-1;
      entries[i] = ENTRY(key, position);
    }

    for (uint size = 2; size <= p.padded; size *= 2) {
      for (uint span = size / 2; span > 0; span /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint pair = MEMBER; pair < tile / 2; pair += TEAM) {
          const uint low = 2 * pair - (pair & (span - 1));
          const uint high = span == size / 2 ? low ^ (size - 1) : low + span;
          const Entry a = entries[low], b = entries[high];
          const bool in_order = PRECEDES(a, b);
          entries[low] = in_order ? a : b;
          entries[high] = in_order ? b : a;
        }
      }
    }

    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = MEMBER; i < tile; i += TEAM) {
      const uint row = first_row + i / p.padded, place = i & within;
      const uint position = POSITION(entries[i]);
      if (row < p.rows.count && place < p.rows.length) {
        const uint first = row * p.rows.length;
        values[first + place] = source[first + position];
        positions[first + place] = p.labelled ? labels[first + position] : position;
      }
    }
  }
}

#endif
