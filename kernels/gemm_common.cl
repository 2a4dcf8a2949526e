// out = alpha * a * b + beta * addend, for batches of matrices with any strides.
//
//            k                n              n
//        +-------+        +-------+      +-------+
//      m |   a   |  x   k |   b   |  = m |  out  |
//        +-------+        +-------+      +-------+

typedef struct {
  uint batch, row, column;
} Strides;

typedef struct {
  uint a_offset, b_offset;
  float alpha;
} Term;

// With several terms, beta is 1 and the addend is `out`: each product is added in turn.
typedef struct {
  uint m, n, k;
  uint splits, piece;   // k is cut into pieces, each of which has a batch of `out` to itself
  uint tile_m, tile_n;  // the part of `out` for one work-group
  uint tiles_m, tiles_n;
  uint out_offset, addend_offset, term_count;
  float beta;           // zero leaves the addend unread
  Strides out, addend, a, b;
  Term terms[MAX_TERMS];
} Product;

#define CELL(matrix, strides, r, c) \
  ((matrix) + (size_t)(r) * (strides).row + (size_t)(c) * (strides).column)
