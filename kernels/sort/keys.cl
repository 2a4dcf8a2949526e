// The order of scalars, as the order of unsigned integers of their size.

#define SIGN_BIT ((word)1 << (SCALAR_BITS - 1))
#define as_word JOIN(as_u, INTEGER)

#if IS_INTEGER
#define ASCENDING(bits) (bits ^ SIGN_BIT)
#else
// Both zeros have one key, and so have all NaNs, above infinity. Signs are unpredictable, so this
// takes no branch.
#define ALL_SIGN(bits) (-((bits) >> (SCALAR_BITS - 1)))
#define ASCENDING(bits)                                                  \
  ((SIGN_BIT + ((bits & ~SIGN_BIT) ^ ALL_SIGN(bits)) - ALL_SIGN(bits)) | \
   ALL_SIGN(as_word((scalar)INFINITY) - (bits & ~SIGN_BIT)))
#endif

#define DEFINE_KEY(name, type, from, as_type)          \
  INLINE type name(from value, uint descending) {      \
    const type bits = as_type(value);                  \
    return ASCENDING(bits) ^ -(word)descending;  \
  }

DEFINE_KEY(key_of, word, scalar, as_word)
DEFINE_KEY(keys_of, words, vector, as_words)
