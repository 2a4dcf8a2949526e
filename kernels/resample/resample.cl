// Pooling, upsampling and padding of contiguous planes, and their gradients. A result gathers
// through one table of taps for each dimension. The host defines MODE as one of these:

#define BLEND 0    // the weighted sum of the taps
#define LARGEST 1  // the first of the largest taps, and its index in the plane, counted from 1
#define SHIFTED 2  // the same, of those taps that the plane's random samples leave in the window
#define ROUTE 3    // the sum of the taps whose index names this result, in the GPU family
#define FINDS (MODE == LARGEST || MODE == SHIFTED)

// A task does the same results of PLANES planes, `gap` planes apart, for one reading of the tables.
#define EACH_PLANE _Pragma("unroll") for (uint q = 0; q < PLANES; q++)

// A result's taps are a column of its table, which ends early with places that are NONE. A weight
// takes as many words as a scalar does.
#define WORDS (SCALAR_BITS / 32)
#define ENTRY(d, tap, result) (tables + (d).start + (tap) * (d).pitch + (result))
#define WEIGHT(d, tap, result) \
  ((global const scalar *)ENTRY(d, (d).depth, 0) + (tap) * (d).pitch + (result))

// The last dimension's table has a third part, with a word for each vector of places: the least of
// them if all lie within two vectors of it, or else one of these.
enum { NONE = -1, SCATTERED = -2 };
#define BASE(tap, result) \
  ENTRY(p.x, (1 + WORDS) * p.x.depth, 0)[(tap) * (p.x.pitch / WIDTH) + (result) / WIDTH]

#if SCALAR_BITS == 64
#define LOWEST_FINITE (-DBL_MAX)
#else
#define LOWEST_FINITE (-FLT_MAX)
#endif

#if WIDTH == 1

#define gathered(line, places) (line)[*(places)]
#define picked(window, offsets) *(window)

#else

OUTLINE vector gathered(global const scalar *line, global const int *places) {
  scalar lanes[WIDTH];
#pragma unroll
  for (uint i = 0; i < WIDTH; i++) lanes[i] = line[max(places[i], 0)];
  return load_whole(lanes);
}

INLINE vector picked(global const scalar *window, integers offsets) {
  const vector low = load_whole(window), high = load_whole(window + WIDTH);
#if IS_CLANG_FOR_CPU
  // PoCL's `shuffle2` moves the lanes one by one.
  return offsets < WIDTH ? __builtin_shufflevector(low, offsets)
                         : __builtin_shufflevector(high, offsets);
#else
  return shuffle2(low, high, as_words(offsets));
#endif
}

#endif

// Whether the windows of these results hold these places, in fractional pooling. A plane's samples
// start with that of the last dimension.
INLINE integers is_covered(Dimension d, scalar sample, integers result, integers place) {
#pragma OPENCL FP_CONTRACT OFF
  const integers shifted = convert_integers((convert_vector(result) + sample) * d.pace) -
                           (integer)(sample * d.pace);
  const integers last = (integer)(d.places - d.window);
  place -= result + 1 == (integer)d.results ? last : min(shifted, last);
  return place >= 0 && place < (integer)d.window;
}

#define SAMPLE(dim) (dim < p.dims ? samples[plane * p.dims + dim] : 0)
#define IS_SKIPPED(d, dim, result, place) \
  (MODE == SHIFTED && !FIRST_LANE(is_covered(d, SAMPLE(dim), (integer)result, (integer)place)))

kernel void resample(ARGUMENTS) {
  APPLY_OFFSETS;
  const uint width = p.x.results, rows = p.z.results * p.y.results;
  const size_t plane_size = (size_t)p.z.places * p.y.places * p.x.places;

  FOR_ITEM_TASKS(task) {
    // A task is one result in the GPU family, and a row in the CPU family.
    const uint band = WIDTH == 1 ? task / width : task, first = WIDTH == 1 ? task % width : 0;
    const uint plane = band / rows, row = band % rows, z = row / p.y.results, y = row % p.y.results;
    size_t starts[PLANES];
    EACH_PLANE starts[q] = min(plane + q * p.gap, p.plane_count - 1) * plane_size;
    const size_t room = p.plane_count * plane_size - starts[PLANES - 1];

    for (uint x = first; x < (WIDTH == 1 ? first + 1 : width); x += WIDTH) {
      vector results[PLANES];
      integers best[PLANES];
      EACH_PLANE results[q] = FINDS ? (vector)(LOWEST_FINITE) : ZERO, best[q] = 0;

      for (uint i = 0; i < p.z.depth && *ENTRY(p.z, i, z) != NONE; i++) {
        if (IS_SKIPPED(p.z, 2, z, *ENTRY(p.z, i, z))) continue;
        for (uint j = 0; j < p.y.depth && *ENTRY(p.y, j, y) != NONE; j++) {
          if (IS_SKIPPED(p.y, 1, y, *ENTRY(p.y, j, y))) continue;
          const uint line = (*ENTRY(p.z, i, z) * p.y.places + *ENTRY(p.y, j, y)) * p.x.places;
          const scalar line_weight = *WEIGHT(p.z, i, z) * *WEIGHT(p.y, j, y);
          // Summing each line apart bounds the rounding error of a large window.
          vector sums[PLANES];
          EACH_PLANE sums[q] = ZERO;

          for (uint k = 0; k < p.x.depth && BASE(k, x) != NONE; k++) {
            const int base = BASE(k, x);
            const integers place = convert_integers(load_whole(ENTRY(p.x, k, x)));
            integers counts = place >= 0;
            if (MODE == SHIFTED) counts &= is_covered(p.x, SAMPLE(0), LANES + (integer)x, place);
            vector values[PLANES];
            if (WIDTH == 1 || (base != SCATTERED && line + base + 2 * WIDTH <= room)) {
              EACH_PLANE PREFETCH(source + starts[q] + line + base + 256);
              EACH_PLANE values[q] = picked(source + starts[q] + line + base, place - base);
            } else {
              EACH_PLANE values[q] = gathered(source + starts[q] + line, ENTRY(p.x, k, x));
            }
            EACH_PLANE {
#if MODE == BLEND
              sums[q] = counts ? sums[q] + values[q] * load_whole(WEIGHT(p.x, k, x)) : sums[q];
#elif FINDS
              const integers better = counts && values[q] > results[q];
              best[q] = better ? place + (integer)line + 1 : best[q];
              results[q] = better ? values[q] : results[q];
#else
              if (indices[starts[q] + line + base] == row * width + x + 1) results[q] += values[q];
#endif
            }
          }
          if (MODE == BLEND) EACH_PLANE results[q] += sums[q] * line_weight;
        }
      }

      EACH_PLANE if (plane + q * p.gap < p.plane_count) {
        const size_t cell = ((size_t)(plane + q * p.gap) * rows + row) * width + x;
        PREFETCH(out + cell + 256);
        if (FINDS) PREFETCH(indices + cell + 256);
        store(results[q], out + cell, 1, width - x);
        if (FINDS) store(convert_vector(best[q]), indices + cell, 1, width - x);
      }
    }
  }
}
