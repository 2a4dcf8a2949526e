// Pooling, upsampling and padding of contiguous planes, and their gradients. A result gathers
// through one table of taps for each dimension. The host defines MODE as one of these:

#define BLEND 0    // the weighted sum of the taps
#define LARGEST 1  // the first of the largest taps, and its index in the plane, counted from 1
#define ROUTE 2    // the sum of the taps whose index names this result

// A result's taps are a column of its table, which ends early with places that are NONE. A weight
// takes as many words as a scalar does.
#define WORDS (SCALAR_BITS / 32)
#define ENTRY(d, tap, result) (tables + (d).start + (tap) * (d).pitch + (result))
#define WEIGHT(d, tap, result) \
  ((global const scalar *)ENTRY(d, (d).depth, 0) + (tap) * (d).pitch + (result))

// The last dimension's table has a third part, which tells how a vector's places lie.
#define PATTERN(tap, result) *ENTRY(p.x, (1 + WORDS) * p.x.depth + (tap), result)
enum { NONE = INT_MIN, SCATTERED = 0, RUN, ALTERNATE };

#if SCALAR_BITS == 64
#define LOWEST_FINITE (-DBL_MAX)
#else
#define LOWEST_FINITE (-FLT_MAX)
#endif

INLINE vector pick(global const scalar *line, global const int *places, int pattern) {
#if WIDTH > 1
  if (pattern == ALTERNATE) {
    return (vector)(load_whole(line + places[0]).even, load_whole(line + places[0] + WIDTH - 1).odd);
  }
  if (pattern == SCATTERED) {
    scalar lanes[WIDTH];
#pragma unroll
    for (uint i = 0; i < WIDTH; i++) lanes[i] = line[places[i] & INT_MAX];
    return load_whole(lanes);
  }
#endif
  return load_whole(line + places[0]);
}

kernel void resample(ARGUMENTS) {
  APPLY_OFFSETS;
  const uint width = p.x.results, rows = p.z.results * p.y.results;

  FOR_ITEM_TASKS(task) {
    // A task is one result in the GPU family, and a row in the CPU family.
    const uint row = WIDTH == 1 ? task / width : task, first = WIDTH == 1 ? task % width : 0;
    const uint plane = row / rows, z = row % rows / p.y.results, y = row % p.y.results;
    const size_t start = (size_t)plane * p.z.places * p.y.places * p.x.places;

    for (uint x = first; x < (WIDTH == 1 ? first + 1 : width); x += WIDTH) {
      const vector own = convert_vector((integer)(row % rows * width + x + 1) + LANES);
      vector result = MODE == LARGEST ? (vector)(LOWEST_FINITE) : ZERO;
      integers best = 0;
      for (uint i = 0; i < p.z.depth && *ENTRY(p.z, i, z) >= 0; i++) {
        for (uint j = 0; j < p.y.depth && *ENTRY(p.y, j, y) >= 0; j++) {
          const uint line = (*ENTRY(p.z, i, z) * p.y.places + *ENTRY(p.y, j, y)) * p.x.places;
#define PICK(from) pick(from + start + line, ENTRY(p.x, k, x), PATTERN(k, x))
          vector sum = ZERO;
          for (uint k = 0; k < p.x.depth && PATTERN(k, x) != NONE; k++) {
            const integers place = convert_integers(load_whole(ENTRY(p.x, k, x)));
            const vector value = PICK(source);
#if MODE == BLEND
            sum += place >= 0 ? value * load_whole(WEIGHT(p.x, k, x)) : ZERO;
#elif MODE == LARGEST
            const integers better = place >= 0 && value > result;
            best = better ? place + (integer)line + 1 : best;
            result = better ? value : result;
#else
            result += (place >= 0) & (PICK(indices) == own) ? value : ZERO;
#endif
          }
          if (MODE == BLEND) {
            result += sum * (*WEIGHT(p.z, i, z) * *WEIGHT(p.y, j, y));
          }
        }
      }
      const size_t cell = (size_t)row * width + x;
      store(result, out + cell, 1, width - x);
      if (MODE == LARGEST) store(convert_vector(best), indices + cell, 1, width - x);
    }
  }
}
