// Correlates contiguous volumes with contiguous filters. A task sums one part of the filter's rows
// for one vector of an output row. Sizes are depth, height, width.

// WIDTH elements from `at` on. Those outside the whole image are not read.
INLINE vector load_clipped(global const scalar *image, int at, uint count) {
  if (at >= 0 && (uint)at + WIDTH <= count) return load_whole(image + at);
  scalar lanes[WIDTH];
  for (int i = 0; i < WIDTH; i++) lanes[i] = (uint)at + i < count ? image[at + i] : 0;
  return load_whole(lanes);
}

kernel void correlate(ARGUMENTS) {
  APPLY_OFFSETS;
  const uint vectors = (p.out[2] + WIDTH - 1) / WIDTH, taps = p.filter[2];
  const uint filter_rows = p.filter[0] * p.filter[1];

  FOR_ITEM_TASKS(task) {
    const uint line = task / vectors, column = task % vectors * WIDTH;
    const uint y = line % p.out[1], z = line / p.out[1] % p.out[0];
    const uint volume = line / (p.out[1] * p.out[0]);
    const uint output = volume % p.outputs, first = volume / p.outputs * p.rows_per_part;
    const uint last = min(first + p.rows_per_part, p.planes * filter_rows);
    const int left = (int)column - (int)p.padding[2];

    uint plane = first / filter_rows, dz = first % filter_rows / p.filter[1];
    uint dy = first % p.filter[1];
    vector total = ZERO;
    for (uint row = first; row < last; row++) {
      // Before the image's start these wrap around, and so fail the same test.
      const uint image_z = z + dz - p.padding[0], image_y = y + dy - p.padding[1];
      if (image_z < p.image[0] && image_y < p.image[1]) {
        const uint image_row = (plane * p.image[0] + image_z) * p.image[1] + image_y;
        const int start = (int)(output * p.image_step + image_row * p.image[2]) + left;
        const uint tap = (dz * p.filter[1] + dy) * taps;
        global const scalar *weights = filters +
                                      (output * p.planes + plane) * filter_rows * taps +
                                      (p.flipped ? filter_rows * taps - 1 - tap : tap);
        // Summing each row apart keeps the rounding error small.
        vector sum = ZERO;
        for (int dx = 0; dx < (int)taps; dx++) {
          const vector product = load_clipped(images, start + dx, p.image_count) *
                               weights[p.flipped ? -dx : dx];
          const integers x = LANES + (integer)(left + dx);
          sum += x >= 0 && x < (integer)p.image[2] ? product : ZERO;
        }
        total += sum;
      }
      if (++dy == p.filter[1]) {
        dy = 0;
        if (++dz == p.filter[0]) dz = 0, plane++;
      }
    }
    store(total, results + (size_t)line * p.out[2] + column, 1, p.out[2] - column);
  }
}
