typedef WIDE(ulong) ulongs;

// The counter-based generator Philox-2x32, with ten rounds. Only the low halves of the counter and
// the stream count, and leaving the high ones in saves packing the lanes in each round.
INLINE words philox(ulongs counter, ulongs stream, uint key) {
#pragma unroll
  for (int round = 0; round < 10; round++) {
    const ulongs product = (counter & 0xFFFFFFFFul) * 0xD256D193ul;
    counter = (product >> 32) ^ (ulong)key ^ stream;
    stream = product;
    key += 0x9E3779B9u;
  }
  return JOIN(convert_, WIDE(uint))(counter);
}

// In [0, 1), by the counter and the key alone.
INLINE vector unit(const Parameters *p, words counter) {
  const words bits = philox(JOIN(convert_, WIDE(ulong))(counter), (ulongs)(p->key[0]), p->key[1]);
  return convert_vector(as_integers(bits >> 8)) * 0x1p-24f;
}

// Box and Muller's method. No position has the highest bit set, so the two draws are apart.
#define NORMAL (sqrt(-2.0f * log(ONE - u)) * cospi(2.0f * unit(&p, places | 1u << 31)))

// The host defines LAW, which makes a result of a draw `u` and the parameters `a` and `b`. A task is
// one vector.
kernel void uniform(ARGUMENTS) {
  APPLY_OFFSETS;
  const float a = p.parameters[0], b = p.parameters[1];
  FOR_ITEM_TASKS(task) {
    const uint i = task * WIDTH;
    const words places = as_words(LANES + (int)i);
    const vector u = unit(&p, places);
    store(LAW, out + i, 1, p.count - i);
  }
}
