// Without replacement, each category waits an exponential time, shorter for a greater weight, and
// they are drawn in the order of arrival. This gives the logarithms of the times.
kernel void time_arrivals(ARGUMENTS) {
  APPLY_OFFSETS;
  FOR_ITEM_TASKS(i) {
    const scalar weight = weights[i];
    if (!is_weight(weight)) REPORT_FAULT();
    // The first arrivals have the least noise, so that is where it needs more bits.
    const float fine = (noise[2 * i + 1] + 0x1p-25f) * 0x1p-24f;
    const float unit = fmin(noise[2 * i] + fine, 0x1.fffffep-1f);
    times[i] = log(-log1p(-unit)) - log(weight);
  }
}
