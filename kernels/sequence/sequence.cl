// Fills contiguous memory with start + i * step.

#pragma OPENCL FP_CONTRACT OFF

kernel void sequence(ARGUMENTS) {
  APPLY_OFFSETS;
  FOR_ITEM_TASKS(i) {
#if SCALAR_BITS == 64
    out[i] = p.start[0] + (scalar)i * p.step[0];
#else
    const float high = i & ~0xffu, low = i & 0xffu;
    const float steps = high + low, excess = low - (steps - high);
    const float product = steps * p.step[0], sum = p.start[0] + product;
    const float added = sum - p.start[0];
    const float rounding =
        (p.start[0] - (sum - added)) + (product - added) + fma(steps, p.step[0], -product);
    const float fine = rounding + p.start[1] + steps * p.step[1] + excess * p.step[0];
    out[i] = isfinite(fine) ? sum + fine : sum;
#endif
  }
}
