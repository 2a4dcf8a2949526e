// out = alpha * a * b + beta * addend, for batches of matrices with any strides.
//
//            k                n              n
//        +-------+        +-------+      +-------+
//      m |   a   |  x   k |   b   |  = m |  out  |
//        +-------+        +-------+      +-------+

typedef struct {
  uint offset, batch, row, column;
} Strides;

typedef struct {
  uint m, n, k;
  uint tile_m, tile_n;    // the part of `out` for one work-group
  uint tiles_m, tiles_n;
  float alpha, beta;      // a beta of zero leaves the addend unread
  Strides out, addend, a, b;
} Product;

#define CELL(matrix, strides, r, c) \
  ((matrix) + (size_t)(r) * (strides).row + (size_t)(c) * (strides).column)
#define BATCH(matrix, strides, index) ((matrix) + (strides).offset + (size_t)(index) * (strides).batch)
