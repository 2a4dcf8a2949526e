// Gathers from `indexed`, which the indices point into, to `listed`, which has their shape; or
// scatters the other way.

// A task walks `ordered` for one run of a line, and applies the indices that fall into its
// part of the indexed dimension. So no two tasks write one cell, and sums are reproducible.
kernel void move_indexed(ARGUMENTS) {
  APPLY_OFFSETS;
  const Axis inner = p.shape.axes[0];
  const uint runs_per_row = (inner.size + p.width - 1) / p.width;

  FOR_ITEM_TASKS(task) {
    const uint part = task / p.lines, line = task - part * p.lines;
    const uint row = line / runs_per_row, column = (line - row * runs_per_row) * p.width;
    const uint n = min(inner.size - column, p.width);
    uint3 cells = locate(&p.shape, 1, row) +
                  column * (uint3)(inner.strides[0], inner.strides[1], inner.strides[2]);

    for (uint step = 0; step < p.ordered.size; step++) {
      const uint position = CHECKED_POSITION(indices[cells.z], p.size);
      global scalar *there = indexed + cells.x + (size_t)position * p.stride,
                   *here = listed + cells.y;
      cells += (uint3)(0, p.ordered.strides[1], p.ordered.strides[2]);

      const bool found = position < p.size;
      if (!GATHERS && !(found && position - part * p.part_size < p.part_size)) continue;
      if (p.width == 1) {
        if (GATHERS) *here = found ? *there : 0;
        if (!GATHERS) *there = ADDS ? plus(*there, *here) : *here;
        continue;
      }
      for (size_t i = 0; i < n; i += WIDTH) {
        global scalar *in_indexed = there + i * inner.strides[0],
                     *in_listed = here + i * inner.strides[1];
        if (GATHERS) {
          store(found ? load(in_indexed, inner.strides[0], n - i) : ZERO, in_listed,
                inner.strides[1], n - i);
        } else {
          vector value = load(in_listed, inner.strides[1], n - i);
          if (ADDS) value += load(in_indexed, inner.strides[0], n - i);
          store(value, in_indexed, inner.strides[0], n - i);
        }
      }
    }
  }
}
