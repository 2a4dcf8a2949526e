// The negative log-likelihood of a batch, and its gradient, for their kernels and for chains.

typedef struct {
  Batch b;
  // Batch x classes: the input, or its gradient.
  global scalar *matrix;
  global const uchar *targets;
  size_t first_target;
  global const scalar *weights;
  global uint *fault;
  uint fault_code;
} Likelihood;

// The class of a row, or `classes` when the row does not count.
INLINE uint class_of(const Likelihood *l, size_t row) {
  const size_t cell = l->first_target + row * l->b.target_stride;
#define TARGET_CASE(number, element) \
  case number: target = convert_int_sat(((global const element *)l->targets)[cell]); break;
  int target;
  switch (l->b.target_type) {
    EACH_INTEGER_TYPE(TARGET_CASE)
    EACH_FLOATING_TYPE(TARGET_CASE)
    default: target = convert_int_sat(vload_half(cell, (global const half *)l->targets));
  }
  if (target == l->b.ignored) return l->b.classes;
  return position_of(target, l->b.classes, l->fault, l->fault_code);
}

INLINE scalar weight_of(const Likelihood *l, uint label) {
  return l->b.has_weights ? l->weights[label * l->b.weights_stride] : (scalar)1;
}

DEFINE_MEMBER_REDUCTION(sum_of_members, scalar, x + y)

// One work-group takes the whole batch.
INLINE void likelihood_loss(const Likelihood *l, global scalar *loss, global scalar *total_weight,
                            local scalar *scratch) {
  const Batch b = l->b;
  scalar2 sums = (scalar)0;
  for (uint block = MEMBER; block < b.rows; block += 256 * TEAM) {
    // Summed in blocks, which bounds the rounding error of a large batch.
    scalar2 partial = (scalar)0;
    for (uint row = block; row < min(b.rows, block + 256 * TEAM); row += TEAM) {
      const uint label = class_of(l, row);
      if (label < b.classes) {
        const scalar likelihood = l->matrix[row * b.row_stride + label * b.class_stride];
        partial += weight_of(l, label) * (scalar2)(-likelihood, (scalar)1);
      }
    }
    sums += partial;
  }
  const scalar sum = sum_of_members(sums.x, scratch), total = sum_of_members(sums.y, scratch);
  if (MEMBER == 0) {
    *loss = b.averaged && total != 0.0f ? sum / total : sum;
    *total_weight = total;
  }
}

// One work-group takes the row.
INLINE void likelihood_gradient(const Likelihood *l, size_t row, scalar total) {
  const Batch b = l->b;
  const uint label = class_of(l, row);
  scalar slope = 0.0f;
  if (label < b.classes && total > 0.0f) slope = -weight_of(l, label) / (b.averaged ? total : 1.0f);
  global scalar *gradient = l->matrix + row * b.row_stride;
  FOR_TEAM(i, 0, b.classes) {
    const vector value = LANES + (integer)i == (integer)label ? (vector)(slope) : ZERO;
    store(value, gradient + (size_t)i * b.class_stride, b.class_stride, b.classes - i);
  }
}
