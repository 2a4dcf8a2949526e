// Finds the element that a stable sort would put at one rank of each contiguous row, without
// sorting. Four rounds of `tally_candidates` and `choose_digit` fix its key a byte at a time, and
// `collect` then copies it, with or without all that come before it.

#define DIGITS 256u

typedef struct {
  uint in_offset, rows, length, flip;
  uint rank, kept;  // `kept` is 1 or `rank + 1`
  uint shift, chunk, chunks, share;
} Round;

// What is known of a row's wanted element: its key's leading bytes, and its rank among the
// candidates, which are the elements that share them.
typedef struct {
  uint key, rank;
} Target;

// A chunk's candidates by their next byte, and its elements that come before all candidates.
typedef struct {
  uint counts[DIGITS], before;
} Tally;

#define IS_FIRST (p.shift == 24)

// The keys of WIDTH elements, less `base`. Lanes past `n` repeat the last.
INLINE words keys_from(global const float *at, uint n, uint flip, uint base) {
  return keys_of(as_words(load(at, 1, n)), flip) - base;
}

#define ANY(condition) any((condition) ? (integers)(-1) : (integers)(0))

kernel void tally_candidates(const Round p, global const float *in, global const Target *targets,
                             global Tally *tallies) {
  local uint counts[DIGITS];

  FOR_GROUP_TASKS(task, p.rows * p.chunks, p.share) {
    const uint row = task / p.chunks, part = task % p.chunks;
    const uint end = min((part + 1) * p.chunk, p.length), base = IS_FIRST ? 0 : targets[row].key;
    global const float *line = in + p.in_offset + (size_t)row * p.length;
    for (uint digit = MEMBER; digit < DIGITS; digit += TEAM) counts[digit] = 0;
    TEAM_BARRIER;
    FOR_TEAM(i, part * p.chunk, end) {
      const words digits = keys_from(line + i, end - i, p.flip, base) >> p.shift;
      if (!ANY(digits < DIGITS)) continue;
      uint lanes[WIDTH];
      store_whole(digits, lanes);
      for (uint lane = 0; lane < min(end - i, (uint)WIDTH); lane++) {
#if MAX_TEAM == 1
        counts[lanes[lane] % DIGITS] += lanes[lane] < DIGITS;
#else
        atomic_inc(counts + lanes[lane]);
#endif
      }
    }
    TEAM_BARRIER;
    for (uint digit = MEMBER; digit < DIGITS; digit += TEAM) {
      tallies[task].counts[digit] = counts[digit];
    }
  }
}

// A task is a row.
kernel void choose_digit(const Round p, global Target *targets, global Tally *tallies) {
  local uint totals[DIGITS];

  FOR_GROUP_TASKS(row, p.rows, p.share) {
    global Tally *own = tallies + (size_t)row * p.chunks;
    Target target = {0, p.rank};
    if (!IS_FIRST) target = targets[row];
    for (uint digit = MEMBER; digit < DIGITS; digit += TEAM) totals[digit] = own->counts[digit];
    for (uint part = 1; part < p.chunks; part++) {
      for (uint digit = MEMBER; digit < DIGITS; digit += TEAM) {
        totals[digit] += own[part].counts[digit];
      }
    }
    if (MAX_TEAM > 1) barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    uint digit = 0;
    while (target.rank >= totals[digit]) target.rank -= totals[digit++];
    target.key |= digit << p.shift;
    if (MEMBER == 0) targets[row] = target;
    for (uint part = MEMBER; part < p.chunks && p.kept > 1; part += TEAM) {
      uint before = IS_FIRST ? 0 : own[part].before;
      for (uint lower = 0; lower < digit; lower++) before += own[part].counts[lower];
      own[part].before = before;
    }
  }
}

// Fills rows of `kept`: the lesser elements in their order in the row, and then the equal ones.
kernel void collect(const Round p, global const float *in, global const Target *targets,
                    global const Tally *tallies, global float *values, global uint *positions) {
  local uint scratch[MAX_TEAM];

  FOR_GROUP_TASKS(task, p.rows * p.chunks, p.share) {
    const uint row = task / p.chunks, part = task % p.chunks;
    const uint end = min((part + 1) * p.chunk, p.length);
    global const float *line = in + p.in_offset + (size_t)row * p.length;
    const Target target = targets[row];
    const bool all = p.kept > 1;

    // The ranks of the next lesser element, and of the next equal one.
    uint2 next = 0;
    for (uint i = task - part + MEMBER; i < task; i += TEAM) {
      next += (uint2)(all ? tallies[i].before : 0, tallies[i].counts[target.key % DIGITS]);
    }
    next.x = team_prefix(next.x, scratch).y;
    next.y = team_prefix(next.y, scratch).y + p.rank - target.rank;

    FOR_TILES(tile, part * p.chunk, end) {
      uint2 own = next;
#if MAX_TEAM > 1
      // A tile is short enough for both counts to share a word.
      uint counts = 0;
      FOR_RUN(i, tile, end) {
        const uint key = key_of(as_uint(line[i]), p.flip);
        counts += (key < target.key) + ((key == target.key) << 16);
      }
      const uint2 prefix = team_prefix(counts, scratch);
      own += (uint2)(prefix.x & 0xffff, prefix.x >> 16);
      next += (uint2)(prefix.y & 0xffff, prefix.y >> 16);
#endif
      const uint begin = tile + MEMBER * RUN, stop = min(begin + RUN, end);
      for (uint block = begin; block < stop; block += WIDTH) {
        const words keys = keys_from(line + block, stop - block, p.flip, all ? 0 : target.key);
        if (!ANY(keys <= (all ? target.key : 0))) continue;
        for (uint i = block; i < min(block + WIDTH, stop); i++) {
          const uint key = key_of(as_uint(line[i]), p.flip);
          if (key > target.key || (key < target.key && !all)) continue;
          const uint slot = (key < target.key ? own.x++ : own.y++) - (p.rank + 1 - p.kept);
          if (slot >= p.kept) continue;
          values[row * p.kept + slot] = line[i];
          positions[row * p.kept + slot] = i;
        }
      }
    }
  }
}
