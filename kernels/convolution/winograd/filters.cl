// Transforms filters into points x panels x (frames x inputs) x the vectors of a panel. A vector
// holds neighbouring outputs, and the last of them repeats to fill the last panel.

kernel void winograd_filters(ARGUMENTS) {
  APPLY_OFFSETS;
  const Images f = p.filters;
  FOR_ITEM_TASKS(task) {
    const uint line = task / p.panel_vectors, input = line % f.planes, slab = line / f.planes;
    const uint output = (slab / f.frames * p.panel_vectors + task % p.panel_vectors) * WIDTH;
    const uint first = p.origin + input * f.plane + slab % f.frames * f.frame;
    global const float *lanes[WIDTH];
    UNROLLED(i, WIDTH) lanes[i] = weights + (first + min(output + i, f.samples - 1) * f.sample);

    vector taps[TAPS * TAPS], d[POINTS];
#pragma unroll 1
    for (uint tap = 0; tap < TAPS * TAPS; tap++) {
      const int cell = tap / TAPS * f.row + tap % TAPS * f.column;
      float values[WIDTH];
      UNROLLED(i, WIDTH) values[i] = lanes[i][cell];
      taps[tap] = load_whole(values);
    }
    UNROLLED(i, TAPS) UNROLLED(j, TAPS) d[6 * i + j] = taps[TAPS * i + j];
    filter_to_points(d);
    global float *to = points + (size_t)task * WIDTH;
    UNROLLED(i, POINTS) store_whole(d[i], to + (size_t)i * p.point_stride);
  }
}
