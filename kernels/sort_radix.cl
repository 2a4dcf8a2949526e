// One pass of a stable radix sort of contiguous rows, in three launches. The host defines BITS,
// the size of a digit, and CREW, the most work-items in a group. A task is one chunk of a row,
// and `counts` is rows x DIGITS x chunks.

#define DIGITS (1u << BITS)

typedef struct {
  uint in_offset, rows, length, flip, shift;
  uint labelled;  // whether `in_positions` are known, or else the elements' own
  uint chunk, chunks, share;
} Pass;

#define DIGIT(bits) (key_of(bits, p.flip) >> p.shift & (DIGITS - 1))
#define FOR_DIGITS(digit) for (uint digit = MEMBER; digit < DIGITS; digit += TEAM)
#define COUNT(digit) counts[((size_t)row * DIGITS + (digit)) * p.chunks + part]

kernel void count_digits(const Pass p, global const uint *in, global uint *counts) {
  local uint tallies[DIGITS];

  FOR_GROUP_TASKS(task, p.rows * p.chunks, p.share) {
    const uint row = task / p.chunks, part = task % p.chunks;
    const uint end = min((part + 1) * p.chunk, p.length);
    global const uint *line = in + p.in_offset + (size_t)row * p.length;
    FOR_DIGITS(digit) tallies[digit] = 0;
    TEAM_BARRIER;
    for (uint i = part * p.chunk + MEMBER; i < end; i += TEAM) TALLY(tallies[DIGIT(line[i])]);
    TEAM_BARRIER;
    FOR_DIGITS(digit) COUNT(digit) = tallies[digit];
  }
}

// Turns the counts into the places where each chunk's elements of each digit start. A task is a
// row.
kernel void place_digits(const Pass p, global uint *counts) {
  local uint scratch[CREW];
  const uint length = DIGITS * p.chunks;

  FOR_GROUP_TASKS(row, p.rows, p.share) {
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

kernel void move_digits(const Pass p, global const uint *in, global const uint *in_positions,
                        global const uint *counts, global uint *values, global uint *positions) {
  local uint starts[DIGITS];
#if MAX_TEAM > 1
  // For each digit and member, the elements of the tile that come before the member's own.
  local ushort ranks[DIGITS * CREW];
  local uint scratch[CREW], firsts[DIGITS + 1];
#endif

  FOR_GROUP_TASKS(task, p.rows * p.chunks, p.share) {
    const uint row = task / p.chunks, part = task % p.chunks;
    const uint first = row * p.length, end = min((part + 1) * p.chunk, p.length);
    global const uint *line = in + p.in_offset + first;
    FOR_DIGITS(digit) starts[digit] = first + COUNT(digit);

    FOR_TILES(tile, part * p.chunk, end) {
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
        const uint bits = line[i], digit = DIGIT(bits);
#if MAX_TEAM > 1
        const uint place = starts[digit] + ranks[digit * TEAM + MEMBER]++ - firsts[digit];
#else
        const uint place = starts[digit]++;
#endif
        values[place] = bits;
        positions[place] = p.labelled ? in_positions[first + i] : i;
      }

#if MAX_TEAM > 1
      TEAM_BARRIER;
      FOR_DIGITS(digit) starts[digit] += firsts[digit + 1] - firsts[digit];
#endif
    }
  }
}
