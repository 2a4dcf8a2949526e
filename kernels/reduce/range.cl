// Stands in for the range of the doubles that Torch7 sums floats in. A result is a value times a
// power of two, whose exponent travels beside it. The host defines:
//
//   DEGREE          how the terms of a sum grow with the operands, or 0 if its range is no concern.
//                   A sum that nears overflow is made again from operands times 2^-SHIFT.
//   GROWS           whether a tiny sum is made again too, with `grow` as 2^SHIFT
//   NORMALIZES      whether this is a product, which keeps its exponent apart at every step
//   HAS_EXPONENTS   whether the operands are partial results: values in `a`, exponents in `b`

#if DEGREE || NORMALIZES

#define SHIFT 90.0f

INLINE vector power_of_two(vector exponent) {
  return as_vector((convert_integers(exponent) + 127) << 23);
}

// x * 2^exponent, in steps that a float can hold.
INLINE vector scaled(vector x, vector exponent) {
  const vector whole = clamp(exponent, -370.0f, 370.0f), third = trunc(whole / 3.0f);
  return x * power_of_two(third) * power_of_two(third) * power_of_two(whole - 2.0f * third);
}

#else

#define scaled(x, exponent) (x)

#endif

#if DEGREE

// The power of two that the operands of such a sum need. The margin lets many sums be added up.
INLINE vector needed_shift(vector sum) {
  const vector growth = GROWS ? (sum < 0x1p-80f ? (vector)(SHIFT) : ZERO) : ZERO;
  return fabs(sum) < 0x1p100f ? growth : (vector)(-SHIFT);
}

#define SHRINK(shift) ((shift) < ZERO ? (vector)(0x1p-90f) : ONE)
#define GROW(shift) ((shift) > ZERO ? (vector)(0x1p90f) : ONE)

#else

#define needed_shift(sum) ZERO
#define SHRINK(shift) ONE
#define GROW(shift) ONE

#endif

#if NORMALIZES

// Returns a magnitude from 1 up to 2, and adds the rest to `exponent`. Zeros, infinities and NaN
// stay as they are.
INLINE vector normalized(vector x, vector *exponent) {
  const vector lift = fabs(x) < FLT_MIN ? (vector)(64.0f) : ZERO;
  const integers bits = as_integers(x * power_of_two(lift)), field = bits >> 23 & 0xff;
  const integers is_ordinary = field != 0 && field != 0xff;
  *exponent += is_ordinary ? convert_vector(field - 127) - lift : ZERO;
  return is_ordinary ? as_vector((bits & ~0x7f800000) | 0x3f800000) : x;
}

#else

#define normalized(x, exponent) (x)

#endif
