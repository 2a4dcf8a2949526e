// Transforms sums of points into tiles: of the output, or of the filters' gradient, which they are
// added to, if the host defines OF_FILTERS.

kernel void winograd_from_points(ARGUMENTS) {
  START_FOLLOWERS;
  APPLY_OFFSETS;
  const Tiling t = p.tiling;
  FOR_ITEM_TASKS(task) {
    const Tile tile = tile_of(t, task);
    float d[POINTS];
    UNROLLED(i, POINTS) d[i] = points[POINT(i)];
#if OF_FILTERS
    points_to_filter(d);
    UNROLLED(i, TAPS) UNROLLED(j, TAPS) out[CELL(i, j)] += p.alpha * d[6 * i + j];
#else
    points_to_output(d);
    const float shift = p.bias_given ? bias[tile.plane * p.bias_stride] : 0.0f;
    float4 rows[STEP];
    UNROLLED(i, STEP) rows[i] = (float4)(d[6 * i], d[6 * i + 1], d[6 * i + 2], d[6 * i + 3]) + shift;
    const uint height = min(t.images.height - tile.top, (uint)STEP);
    const uint width = min(t.images.width - tile.left, (uint)STEP);
    const uint run = t.images.column == 1 ? width : 1;
    // The rows move up, because an index that varies would put them on the stack.
#pragma unroll 1
    for (uint i = 0; i < height; i++) {
#pragma unroll 1
      for (uint j = 0; j < width; j += run, rows[0] = rows[0].yzwx) {
        STORE_AND_FOLLOW(rows[0], out, CELL(i, j), run);
      }
      UNROLLED(next, STEP - 1) rows[next] = rows[next + 1];
    }
#endif
  }
}
