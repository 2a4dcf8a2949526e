// Fills contiguous memory with values that depend on the position alone. The host defines RANDOM.

#pragma OPENCL FP_CONTRACT OFF

// The counter-based generator Philox-2x32, with ten rounds.
INLINE uint philox(uint counter, uint stream, uint key) {
#pragma unroll
  for (int round = 0; round < 10; round++) {
    const ulong product = (ulong)counter * 0xD256D193u;
    counter = (uint)(product >> 32) ^ key ^ stream;
    stream = (uint)product;
    key += 0x9E3779B9u;
  }
  return counter;
}

// RANDOM: uniform in [0, 1), keyed by words.x and words.y. Otherwise start + i * step, where each
// of the two is the sum of a pair of floats, to stand in for a double.
kernel void generate(global float *out, uint offset, uint count, uint share, uint4 words) {
  const float4 terms = as_float4(words);
  FOR_ITEM_TASKS(i, count, share) {
#if RANDOM
    out[offset + i] = (philox(i, words.x, words.y) >> 8) * 0x1p-24f;
#else
    const float high = i & ~0xffu, low = i & 0xffu;
    const float steps = high + low, excess = low - (steps - high);
    const float product = steps * terms.z, sum = terms.x + product;
    const float added = sum - terms.x;
    const float rounding =
        (terms.x - (sum - added)) + (product - added) + fma(steps, terms.z, -product);
    const float fine = rounding + terms.y + steps * terms.w + excess * terms.z;
    out[offset + i] = isfinite(fine) ? sum + fine : sum;
#endif
  }
}
