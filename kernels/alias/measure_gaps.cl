// `gaps` is a row of deficits and a row of surpluses.
kernel void measure_gaps(ARGUMENTS) {
  APPLY_OFFSETS;
  FOR_ITEM_TASKS(i) {
    const scalar height = HEIGHT(i);
    if (!(weights[i] >= 0.0f && *total > 0.0f && *total < INFINITY)) {
      REPORT_FAULT();
    }
    gaps[i] = fmax(1.0f - height, (scalar)0);
    gaps[p.tasks + i] = fmax(height - 1.0f, (scalar)0);
  }
}
