// out = alpha * a * b + beta * addend, for batches of matrices with any strides.
//
//            k                n              n
//        +-------+        +-------+      +-------+
//      m |   a   |  x   k |   b   |  = m |  out  |
//        +-------+        +-------+      +-------+

#define CELL(matrix, strides, r, c) \
  ((matrix) + (size_t)(r) * (strides).row + (size_t)(c) * (strides).column)
