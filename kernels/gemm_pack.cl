// Copies a matrix into panels of NR columns and its whole depth, padded with zeros, for the CPU
// family's GEMM to use many times. The host defines NR.

typedef struct {
  uint panels, share, depth, columns;
  uint offset, row_stride, column_stride;
} Parameters;

kernel void pack_factor(const Parameters p, global float *packed, global const float *matrix) {
  FOR_ITEM_TASKS(panel, p.panels, p.share) {
    global float *to = packed + (size_t)panel * p.depth * NR;
    for (uint k = 0; k < p.depth; k++) {
      global const float *row = matrix + p.offset + (size_t)k * p.row_stride;
      for (uint c = 0; c < NR; c += WIDTH) {
        const uint column = panel * NR + c, n = sub_sat(p.columns, column);
        const real cells =
            n > 0 ? load(row + (size_t)column * p.column_stride, p.column_stride, n) : ZERO;
        store_whole(first_lanes(cells, n, 0.0f), to + k * NR + c);
      }
    }
  }
}
