// The order of floats, as the order of integers.

// Both zeros have one key, and so have all NaNs, above infinity. `flip` is ~0 to descend.
INLINE uint key_of(uint bits, uint flip) {
  const uint size = bits & 0x7fffffffu, key = 0x80000000u + (bits == size ? size : -size);
  return (size > 0x7f800000u ? 0xffffffffu : key) ^ flip;
}
