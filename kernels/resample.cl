// Pooling, upsampling and padding of contiguous planes, and their gradients. A result gathers
// through one table of taps for each dimension. The host defines MODE as one of these:

#define BLEND 0    // the weighted sum of the taps
#define LARGEST 1  // the first of the largest taps, and its index in the plane, counted from 1
#define ROUTE 2    // the sum of the taps whose index names this result

// A table holds `depth` rows of places, and then as many of weights. A result's taps are a column,
// which ends early with places that are NONE.
typedef struct {
  uint results, places;
  uint depth, pitch, start;
} Dimension;

typedef struct {
  Dimension z, y, x;
  uint offsets[3];
  uint tasks, share;
} Parameters;

#define ENTRY(d, tap, result) (tables + (d).start + (tap) * (d).pitch + (result))
#define WEIGHT(d, tap, result) ENTRY(d, (d).depth + (tap), result)

// The last dimension's table has a third part, which tells how a vector's places lie.
#define PATTERN(tap, result) *ENTRY(p.x, 2 * p.x.depth + (tap), result)
enum { NONE = INT_MIN, SCATTERED = 0, RUN, ALTERNATE };

INLINE real pick(global const float *line, global const int *places, int pattern) {
#if WIDTH > 1
  if (pattern == ALTERNATE) {
    return (real)(load_whole(line + places[0]).even, load_whole(line + places[0] + WIDTH - 1).odd);
  }
  if (pattern == SCATTERED) {
    float lanes[WIDTH];
#pragma unroll
    for (uint i = 0; i < WIDTH; i++) lanes[i] = line[places[i] & INT_MAX];
    return load_whole(lanes);
  }
#endif
  return load_whole(line + places[0]);
}

kernel void resample(const Parameters p, global float *out, global const float *source,
                     global float *indices, global const int *tables) {
  out += p.offsets[0];
  source += p.offsets[1];
  indices += p.offsets[2];
  const uint width = p.x.results, rows = p.z.results * p.y.results;

  FOR_ITEM_TASKS(task, p.tasks, p.share) {
    // A task is one result in the GPU family, and a row in the CPU family.
    const uint row = WIDTH == 1 ? task / width : task, first = WIDTH == 1 ? task % width : 0;
    const uint plane = row / rows, z = row % rows / p.y.results, y = row % p.y.results;
    const size_t start = (size_t)plane * p.z.places * p.y.places * p.x.places;

    for (uint x = first; x < (WIDTH == 1 ? first + 1 : width); x += WIDTH) {
      const real own = convert_real((int)(row % rows * width + x + 1) + LANES);
      real result = MODE == LARGEST ? (real)(-FLT_MAX) : ZERO;
      integers best = 0;
      for (uint i = 0; i < p.z.depth && *ENTRY(p.z, i, z) >= 0; i++) {
        for (uint j = 0; j < p.y.depth && *ENTRY(p.y, j, y) >= 0; j++) {
          const uint line = (*ENTRY(p.z, i, z) * p.y.places + *ENTRY(p.y, j, y)) * p.x.places;
#define PICK(from) pick(from + start + line, ENTRY(p.x, k, x), PATTERN(k, x))
          real sum = ZERO;
          for (uint k = 0; k < p.x.depth && PATTERN(k, x) != NONE; k++) {
            const integers place = load_whole(ENTRY(p.x, k, x));
            const real value = PICK(source);
#if MODE == BLEND
            sum += place >= 0 ? value * as_real(load_whole(WEIGHT(p.x, k, x))) : ZERO;
#elif MODE == LARGEST
            const integers better = place >= 0 && value > result;
            best = better ? place + (int)line + 1 : best;
            result = better ? value : result;
#else
            result += (place >= 0) & (PICK(indices) == own) ? value : ZERO;
#endif
          }
          if (MODE == BLEND) {
            result += sum * (as_float(*WEIGHT(p.z, i, z)) * as_float(*WEIGHT(p.y, j, y)));
          }
        }
      }
      const size_t cell = (size_t)row * width + x;
      store(result, out + cell, 1, width - x);
      if (MODE == LARGEST) store(convert_real(best), indices + cell, 1, width - x);
    }
  }
}
