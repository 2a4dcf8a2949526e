// The gradient of max pooling in the CPU family. A task clears a plane, and adds each gradient to
// the place that its index names.
kernel void route(ARGUMENTS) {
  APPLY_OFFSETS;
  FOR_ITEM_TASKS(plane) {
    global scalar *places = out + (size_t)plane * p.places;
    for (uint i = 0; i < p.places; i += WIDTH) {
      PREFETCH(places + i + 512);
      store(ZERO, places + i, 1, p.places - i);
    }

    const size_t start = (size_t)plane * p.results;
    for (uint i = 0; i < p.results; i += WIDTH) {
      const uint n = min(p.results - i, (uint)WIDTH);
      PREFETCH(indices + start + i + 512);
      PREFETCH(source + start + i + 512);
      const vector named = load(indices + start + i, 1, n);
      integer lanes[WIDTH];
      store_whole(convert_integers(named >= ONE && named <= (scalar)p.places ? named : ZERO), lanes);
      for (uint lane = 0; lane < n; lane++) {
        if (lanes[lane] != 0) places[lanes[lane] - 1] += source[start + i + lane];
      }
    }
  }
}
