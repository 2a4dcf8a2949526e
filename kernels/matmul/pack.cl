// Copies a matrix into panels of NR columns and its whole depth, padded with zeros, for the CPU
// family's GEMM to use many times. The host defines NR.

kernel void pack_factor(ARGUMENTS) {
  APPLY_OFFSETS;
  FOR_ITEM_TASKS(panel) {
    global scalar *to = packed + (size_t)panel * p.depth * NR;
    for (uint k = 0; k < p.depth; k++) {
      global const scalar *row = matrix + (size_t)k * p.strides.row;
      for (uint c = 0; c < NR; c += WIDTH) {
        const uint column = panel * NR + c, n = sub_sat(p.columns, column);
        const vector cells =
            n > 0 ? load(row + (size_t)column * p.strides.column, p.strides.column, n) : ZERO;
        store_whole(first_lanes(cells, n, 0.0f), to + k * NR + c);
      }
    }
  }
}
