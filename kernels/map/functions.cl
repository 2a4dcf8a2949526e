// Functions that the rows of `src/expr/` use.

#if !IS_INTEGER

// `exp2` may be off by 3 ulp, even for a whole number.
INLINE vector two_to_the(vector exponent) {
  const vector whole = clamp(exponent, -2000.0f * ONE, 2000.0f * ONE);
  const vector exact = ldexp(ONE, JOIN(convert_, WIDE(int))(whole));
  return exponent == trunc(exponent) ? exact : exp2(exponent);
}

#endif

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

#if SCALAR_BITS == 32

OUTLINE vector library_power(vector base, vector exponent) { return pow(base, exponent); }

// PoCL's `pow` takes ten times as long as its `exp`. A fractional power of an ordinary number goes
// through a logarithm in two parts, of which the second holds what the first rounds away.
OUTLINE vector quick_power(vector base, vector exponent) {
#pragma OPENCL FP_CONTRACT OFF
  // base = 2^twos * m, with m between the roots of a half and of two.
  const integers twos = (as_integers(base) - 0x3f3504f3) >> 23;
  const vector m = as_vector(as_integers(base) - (twos << 23)), count = convert_vector(twos);
  const vector sum = m + 1.0f, inverse = ONE / sum, ratio = (m - 1.0f) * inverse, z = ratio * ratio;
  const vector ratio_rest = (fma(-ratio, sum, m - 1.0f) - ratio * (m - (sum - 1.0f))) * inverse;
  const vector series =
      fma(z, fma(z, fma(z, fma(z, (vector)(2.0f / 11), 2.0f / 9), 2.0f / 7), 0.4f), 2.0f / 3);
  // The first part of log(2) has so few bits that its product is exact.
  const vector whole = count * 0x1.62e4p-1f, high = whole + 2.0f * ratio;
  const vector small = fma(ratio * z, series, 2.0f * fma(ratio_rest, z, ratio_rest));
  const vector low = (2.0f * ratio - (high - whole)) + fma(count, 0x1.7f7d1cp-20f, small);
  const vector logarithm = high + low, logarithm_rest = low - (logarithm - high);

  const vector product = exponent * logarithm, power = exp(product);
  const vector rest = fma(exponent, logarithm_rest, fma(exponent, logarithm, -product));
  const integers is_quick = base >= FLT_MIN && base <= FLT_MAX && fabs(product) < 80.0f &&
                            exponent != trunc(exponent);
  const vector result = fma(power, rest, power);
  return ANY(~is_quick) ? (is_quick ? result : library_power(base, exponent)) : result;
}

#undef raised
#define raised quick_power

#endif

#endif
