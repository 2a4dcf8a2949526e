// Measures the runs of equal elements in sorted rows.

// An element's score is 0 unless it ends a run, and then grows with the run's length. The scores
// are floats whose bits count, so that they stay distinct beyond 2^24.
kernel void score_runs(ARGUMENTS) {
  APPLY_OFFSETS;
  FOR_ITEM_TASKS(i) {
    const uint column = i % p.length;
    const scalar value = sorted[i];
    uint back = 0;
    const bool ends = column + 1 == p.length || sorted[i + 1] != value;
    if (ends) {
      uint step = 1;
      for (; step <= column && sorted[i - step] == value; step *= 2) back = step;
      for (step = back / 2; step > 0; step /= 2) {
        if (back + step <= column && sorted[i - back - step] == value) back += step;
      }
    }
    scores[i] = ends ? as_float(as_uint(FLT_MIN) + back) : 0.0f;
  }
}
