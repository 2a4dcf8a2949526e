// Softmax along the middle dimension of outer x length x inner. The host defines LOGARITHM and
// GRADIENT, and ACROSS unless `inner` is 1.

kernel void softmax(ARGUMENTS) {
  APPLY_OFFSETS;
  local scalar scratch[MAX_TEAM];
  const uint vectors = ACROSS ? (p.inner + LINES - 1) / LINES : 1;

  FOR_TASKS(task) {
    const uint column = task % vectors * LINES;
    const size_t span = (size_t)p.length * p.inner, start = task / vectors * span + column;
    softmax_line(LOGARITHM, GRADIENT, out, first, second, start, start + span, p.inner,
                 p.inner - column, scratch);
  }
}
