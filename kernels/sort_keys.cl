// The order of floats, as the order of integers.

#if WIDTH == 1
typedef uint words;
#define as_words as_uint
#else
typedef JOIN(uint, WIDTH) words;
#define as_words JOIN(as_uint, WIDTH)
#endif

// Both zeros have one key, and so have all NaNs, above infinity. `flip` is ~0 to descend. Signs
// are unpredictable, so this takes no branch.
#define DEFINE_KEY(name, type)                                               \
  INLINE type name(type bits, uint flip) {                                   \
    const type size = bits & 0x7fffffffu, negative = -(bits >> 31);          \
    const type is_nan = -((0x7f800000u - size) >> 31);                       \
    return ((0x80000000u + (size ^ negative) - negative) | is_nan) ^ flip;   \
  }

DEFINE_KEY(key_of, uint)
DEFINE_KEY(keys_of, words)
