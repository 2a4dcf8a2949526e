// Runs the user's statements on each element. The host defines
//
//   float user_step(float x, float y, float z)
//
// which returns the new `x`.

kernel void user_map(ARGUMENTS) {
  APPLY_OFFSETS;
  const Axis row = p.shape.axes[0];
  uint index = get_global_id(0) * p.share;
  const uint end = min(index + p.share, p.tasks);

  while (index < end) {
    const uint3 at = locate(&p.shape, 0, index);
    const uint n = WIDTH == 1 ? 1 : min(end - index, row.size - index % row.size);
    global float *x = xs + at.x;
    global const float *y = ys + at.y, *z = zs + at.z;
    index += n;

    // The compiler can turn the first loop into vectors.
    if (WIDTH > 1 && row.strides[0] == 1 && row.strides[1] == 1 && row.strides[2] == 1) {
      for (size_t i = 0; i < n; i++) x[i] = user_step(x[i], y[i], z[i]);
    } else {
      for (size_t i = 0; i < n; i++) {
        global float *cell = x + i * row.strides[0];
        *cell = user_step(*cell, y[i * row.strides[1]], z[i * row.strides[2]]);
      }
    }
  }
}
