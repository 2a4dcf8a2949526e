// Copies planes with any strides into dense ones with zeros around them. A task is a band of rows
// of one frame.

kernel void pad(ARGUMENTS) {
  APPLY_OFFSETS;
  const uint width = p.padded_sizes[2], length = p.sizes[2], step = p.strides[4];
  FOR_GROUP_TASKS(task) {
    const uint slice = task / p.bands, first = task % p.bands * p.band_rows;
    const uint rows = min(p.padded_sizes[1] - first, p.band_rows);
    const uint plane = slice / p.padded_sizes[0], frame = slice % p.padded_sizes[0] - p.before[0];
    global scalar *to = padded + ((size_t)slice * p.padded_sizes[1] + first) * width;
    const uint start = plane / p.planes * p.strides[0] + plane % p.planes * p.strides[1];
#define HAS_ROW(row) (frame < p.sizes[0] && first + (row) - p.before[1] < p.sizes[1])
#define ROW(row) \
  (source + (start + frame * p.strides[2] + (first + (row) - p.before[1]) * p.strides[3]))
#if WIDTH == 1
    FOR_TEAM(i, 0, rows * width) {
      const uint row = i / width, column = i % width - p.before[2];
      to[i] = HAS_ROW(row) && column < length ? ROW(row)[column * step] : 0.0f;
    }
#else
    const uint count = rows * width;
    for (uint i = 0; i < count; i += WIDTH) store(ZERO, to + i, 1, count - i);
    to += p.before[2];
    for (uint row = 0; row < rows; row++, to += width) {
      if (!HAS_ROW(row)) continue;
      global const scalar *from = ROW(row);
      for (uint i = 0; i < length; i += WIDTH) {
        store(load(from + i * step, step, length - i), to + i, 1, length - i);
      }
    }
#endif
  }
}
