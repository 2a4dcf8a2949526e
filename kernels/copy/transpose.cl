// Copies between views that are dense along different axes, a tile at a time. Axis 0 of the shape
// is dense in `out`, and axis 1 in `source`. In the GPU family a tile is SIDE x SIDE.

kernel void transpose(ARGUMENTS) {
  APPLY_OFFSETS;
#if WIDTH == 1
  // The odd pitch spreads a column over all banks.
  local scalar tile[SIDE][SIDE + 1];
#endif
  const size_t out_pitch = p.shape.axes[1].strides[0], source_pitch = p.shape.axes[0].strides[1];

  FOR_GROUP_TASKS(task) {
    const uint band = task / p.tiles_across, plane = band / p.tiles_down;
    const uint x0 = (task - band * p.tiles_across) * p.tile[0],
               y0 = (band - plane * p.tiles_down) * p.tile[1];
    const uint width = min(p.shape.axes[0].size - x0, p.tile[0]);
    const uint height = min(p.shape.axes[1].size - y0, p.tile[1]);
    const uint3 cells = locate(&p.shape, 2, plane);
    global scalar *to = out + cells.x + y0 * out_pitch + x0;
    global const scalar *from = source + cells.y + x0 * source_pitch + y0;

#if WIDTH == 1
    FOR_TEAM(i, 0, SIDE * SIDE) {
      const uint x = i / SIDE, y = i % SIDE;
      if (x < width && y < height) tile[x][y] = from[x * source_pitch + y];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_TEAM(i, 0, SIDE * SIDE) {
      const uint y = i / SIDE, x = i % SIDE;
      if (x < width && y < height) to[y * out_pitch + x] = tile[x][y];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    const uint whole_width = width & ~7u, whole_height = height & ~7u;
    for (uint y = 0; y < whole_height; y += 8) {
      for (uint x = 0; x < whole_width; x += 8) {
        scalar8 rows[8];
        read_transposed8(from + x * source_pitch + y, source_pitch, rows);
#pragma unroll
        for (int i = 0; i < 8; i++) vstore8(rows[i], 0, to + (y + i) * out_pitch + x);
      }
    }
    // The edges go element by element, along their longer side.
    for (uint y = whole_height; y < height; y++) {
      for (uint x = 0; x < whole_width; x++) to[y * out_pitch + x] = from[x * source_pitch + y];
    }
    for (uint x = whole_width; x < width; x++) {
      for (uint y = 0; y < height; y++) to[y * out_pitch + x] = from[x * source_pitch + y];
    }
#endif
  }
}
