// Functions that the rows of `src/expr/` use.

#if IS_INTEGER

// A division by zero, or of the lowest number by -1, would stop a CPU.
INLINE vector quotient(vector a, vector b) {
  const vector result = a / (b == ZERO || b == -ONE ? ONE : b);
  return b == ZERO ? ZERO : b == -ONE ? as_vector(-as_words(a)) : result;
}

INLINE vector truncated_remainder(vector a, vector b) {
  return a % (b == ZERO || b == -ONE ? ONE : b);
}

INLINE vector floored_remainder(vector a, vector b) {
  const vector rest = truncated_remainder(a, b);
  return rest != ZERO && (rest ^ b) < ZERO ? rest + b : rest;
}

INLINE vector integer_power(vector base, vector exponent) {
  words result = as_words(exponent < ZERO && magnitude(base) != ONE ? ZERO : ONE);
  words factor = as_words(base);
  for (words bits = abs(exponent); ANY(bits != 0); bits >>= 1, factor *= factor) {
    result = (bits & 1) != 0 ? result * factor : result;
  }
  return as_vector(result);
}

// Torch7 shifts zeros in, even for signed types of `bits` bits.
INLINE vector shift_right(vector value, vector by, vector bits) {
  const words own_bits = as_words(value) & as_words(-ONE) >> as_words(64 - bits);
  return by >= 0 && by < 64 ? as_vector(own_bits >> as_words(by)) : ZERO;
}

#elif WIDTH == 1

#define sine sin
#define cosine cos
#define tangent tan

#else

// A driver's vector functions choose one way to reduce the angles of all lanes, by the largest, and
// PoCL's way for huge ones ruins the small. So the vector function sees only angles for which its
// quickest way serves, and the others go one by one.
#define SMALL_ANGLE (SCALAR_BITS == 64 ? 15.0f : 125.0f)
#define DEFINE_CIRCULAR(name, function)                                \
  OUTLINE vector name##_by_lanes(vector angles, vector results) {      \
    scalar each[WIDTH], lanes[WIDTH];                                  \
    store_whole(angles, each);                                         \
    store_whole(results, lanes);                                       \
    _Pragma("unroll 1") for (uint i = 0; i < WIDTH; i++) {             \
      if (!(fabs(each[i]) < SMALL_ANGLE)) lanes[i] = function(each[i]); \
    }                                                                  \
    return load_whole(lanes);                                          \
  }                                                                    \
  INLINE vector name(vector angles) {                                  \
    const integers is_small = fabs(angles) < SMALL_ANGLE;              \
    const vector results = function(is_small ? angles : ZERO);         \
    return ANY(~is_small) ? name##_by_lanes(angles, results) : results; \
  }

DEFINE_CIRCULAR(sine, sin)
DEFINE_CIRCULAR(cosine, cos)
DEFINE_CIRCULAR(tangent, tan)

#endif
