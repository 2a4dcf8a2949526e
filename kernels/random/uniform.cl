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

// Uniform in [0, 1), by the position and the key alone.
kernel void uniform(ARGUMENTS) {
  APPLY_OFFSETS;
  FOR_ITEM_TASKS(i) out[i] = (philox(i, p.key[0], p.key[1]) >> 8) * 0x1p-24f;
}
