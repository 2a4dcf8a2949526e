// A task is a row.
kernel void class_nll_gradient(ARGUMENTS) {
  APPLY_OFFSETS;
  const Batch b = p.batch;
  const scalar total = *total_weight;
  FOR_GROUP_TASKS(row) {
    const uint label = CLASS_OF(row);
    scalar slope = 0.0f;
    if (label < b.classes && total > 0.0f) {
      slope = -WEIGHT_OF(label) / (b.averaged ? total : 1.0f);
    }
    global scalar *gradient = matrix + (size_t)row * b.row_stride;
    FOR_TEAM(i, 0, b.classes) {
      const vector value = LANES + (integer)i == (integer)label ? (vector)(slope) : ZERO;
      store(value, gradient + (size_t)i * b.class_stride, b.class_stride, b.classes - i);
    }
  }
}
