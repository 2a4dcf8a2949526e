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

// Uniform in [0, 1), by the position and the key alone; or, for `coins`, whether that lies below
// `chance`. A task is one vector.
kernel void uniform(ARGUMENTS) {
  APPLY_OFFSETS;
  FOR_ITEM_TASKS(task) {
    const uint i = task * WIDTH;
    const ulongs places = JOIN(convert_, WIDE(ulong))(LANES + (int)i);
    const words bits = philox(places, (ulongs)(p.key[0]), p.key[1]);
    const vector draws = convert_vector(as_integers(bits >> 8)) * 0x1p-24f;
    store(p.coins ? (draws < p.chance ? ONE : ZERO) : draws, out + i, 1, p.count - i);
  }
}
