// A category of no weight never arrives.
kernel void expect_arrivals(ARGUMENTS) {
  APPLY_OFFSETS;
  FOR_ITEM_TASKS(i) {
    if (times[i * p.pitch] == INFINITY) REPORT_FAULT();
  }
}
