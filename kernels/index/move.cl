// Gathers from `indexed`, which the indices point into, to `listed`, which has their shape; or
// scatters the other way.

#define AHEAD 4
#define CONVERT_INDICES JOIN(JOIN(convert_, WIDE(uint)), _sat)
#define LANE_NUMBERS JOIN(convert_, WIDE(uint))(LANES)

// A task walks `ordered` for one run of a line, and applies the indices that fall into its
// part of the indexed dimension. So no two tasks write one cell, and sums are reproducible.
kernel void move_indexed(ARGUMENTS) {
  APPLY_OFFSETS;
  const Axis inner = p.shape.axes[0];
  const uint runs_per_row = (inner.size + p.width - 1) / p.width;
  const Axis next = p.shape.axes[1];
  uint part, n, rows_left = 0;
  uint3 starts;

  FOR_ITEM_TASKS(task) {
    if (rows_left > 0) {
      // A short row cannot afford the divisions that find it.
      starts += (uint3)(next.strides[0], next.strides[1], next.strides[2]);
      rows_left--;
    } else {
      part = task / p.lines;
      const uint line = task - part * p.lines;
      const uint row = line / runs_per_row, column = (line - row * runs_per_row) * p.width;
      n = min(inner.size - column, p.width);
      starts = locate(&p.shape, 1, row) +
               column * (uint3)(inner.strides[0], inner.strides[1], inner.strides[2]);
      if (WIDTH > 1 && runs_per_row == 1 && next.size > 0) rows_left = next.size - 1 - row % next.size;
    }
    uint3 cells = starts;

    for (uint step = 0; step < p.ordered.size; step++) {
      global scalar *line = indexed + cells.x, *run = listed + cells.y;
      const size_t first_index = cells.z;
      cells += (uint3)(0, p.ordered.strides[1], p.ordered.strides[2]);
#define IS_OWN(position) (position < p.size && position - part * p.part_size < p.part_size)

      if (WIDTH == 1 || !p.whole_runs) {
        size_t i = 0;
#if WIDTH > 1 && GATHERS
        // Neighbouring indices are checked a vector at a time.
        for (; inner.strides[1] == 1 && inner.strides[2] == 1 && i + WIDTH <= n; i += WIDTH) {
          const WIDE(uint) positions = CONVERT_INDICES(load_whole(indices + first_index + i)) - 1;
          if (ANY(positions >= p.size)) break;
          // The next line is likely to follow this one, and will be read in no order.
          PREFETCH(line + p.size + i);
          uint places[WIDTH];
          store_whole(positions * p.stride + (LANE_NUMBERS + (uint)i) * inner.strides[0], places);
          scalar lanes[WIDTH];
#pragma unroll
          for (uint lane = 0; lane < WIDTH; lane++) lanes[lane] = line[places[lane]];
          store_whole(load_whole(lanes), run + i);
        }
#endif
        for (; i < n; i++) {
          const uint position = CHECKED_POSITION(indices[first_index + i * inner.strides[2]], p.size);
          global scalar *there = line + i * inner.strides[0] + (size_t)position * p.stride,
                        *here = run + i * inner.strides[1];
          if (GATHERS) *here = position < p.size ? *there : 0;
          if (!GATHERS && IS_OWN(position)) *there = ADDS ? plus(*there, *here) : *here;
        }
        continue;
      }

      const uint position = CHECKED_POSITION(indices[first_index], p.size);
      if (!GATHERS && !IS_OWN(position)) continue;
      global scalar *there = line + (size_t)position * p.stride;
      // Nothing tells the processor which slice comes later in the list, so fetch that meanwhile.
      const bool in_order = step + AHEAD < p.ordered.size;
      const size_t gap = in_order ? p.ordered.strides[2] : rows_left >= AHEAD ? next.strides[2] : 0;
      const uint later = convert_uint_sat(indices[first_index + AHEAD * gap]) - 1;
      global scalar *coming = IS_OWN(later) ? line + (size_t)later * p.stride : there;
      for (uint i = 0; i < n; i += WIDTH) {
        PREFETCH(coming + i);
        if (GATHERS) {
          store(position < p.size ? load(there + i, 1, n - i) : ZERO, run + i, 1, n - i);
        } else {
          const vector value = load(run + i, 1, n - i);
          store(ADDS ? value + load(there + i, 1, n - i) : value, there + i, 1, n - i);
        }
      }
    }
  }
}
