// out = alpha * a * b + bias, where the batch, the rows, the columns and the depth are each a nest
// of strided loops: the implicit GEMM of a convolution. A shape's strides are for out, a and b, but
// the rows have the bias's in place of b's, and the columns in place of a's. Strides may be
// negative, so cells are summed as uints, which wrap around.

// The most loops in a nest. The batch has one.
#define NEST_AXES 4

// A work-group's part of the product.
typedef struct {
  global scalar *out;
  global const scalar *a, *b, *bias;
  uint3 starts;
  uint m0, n0, k0, depth;
} Part;
