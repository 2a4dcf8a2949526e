// Transforms the input's tiles into points, and with them the other factor's, if it has tasks. That
// is the filters if the host defines OF_FILTERS, and else the output's gradient.

#define EXPAND(tiling, task, images, points, side, transform)                                  \
  {                                                                                            \
    const Tiling t = tiling;                                                                   \
    const Tile tile = tile_of(t, task);                                                        \
    float d[POINTS];                                                                           \
    UNROLLED(i, side) UNROLLED(j, side) d[6 * i + j] = IS_INSIDE(i, j) ? images[CELL(i, j)] : 0; \
    transform(d);                                                                              \
    UNROLLED(i, POINTS) points[POINT(i)] = d[i];                                               \
  }

kernel void winograd_to_points(ARGUMENTS) {
  APPLY_OFFSETS;
  FOR_ITEM_TASKS(task) {
    if (task < p.input_tasks) {
      EXPAND(p.input_tiling, task, input, input_points, 6, input_to_points)
    } else if (OF_FILTERS) {
      EXPAND(p.other_tiling, task - p.input_tasks, other, other_points, TAPS, filter_to_points)
    } else {
      EXPAND(p.other_tiling, task - p.input_tasks, other, other_points, STEP, gradient_to_points)
    }
  }
}
