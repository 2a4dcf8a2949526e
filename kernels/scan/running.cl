// A running sum or product, by PRODUCT.

#pragma OPENCL FP_CONTRACT OFF

#define CONSTANT(x) ((vector)((scalar)(x)))

// For floats, stands in for the double that Torch7 accumulates in: (high + low) * 2^(64 * shift). Only
// products shift, so that a chunk that overflows alone still gives 0 after a zero.
typedef struct {
  vector high, low, shift;
} Running;

INLINE Running running(vector high, vector low, vector shift) {
  const Running result = {high, low, shift};
  return result;
}

#define IDENTITY running(CONSTANT(PRODUCT), ZERO, ZERO)

#if SCALAR_BITS == 64

INLINE Running settled(Running a) { return a; }
INLINE Running term(vector x) { return running(x, ZERO, ZERO); }
INLINE Running combined(Running a, Running b) {
  return term(PRODUCT ? a.high * b.high : a.high + b.high);
}
INLINE vector rounded(Running a) { return a.high; }

#else

// Moves into `high` as much of `low` as it can hold. Infinities leave a `low` of NaN.
INLINE Running settled(Running a) {
  const vector low = fabs(a.low) < INFINITY ? a.low : ZERO;
  const vector high = low == 0.0f ? a.high : a.high + low;
  return running(high, low - (high - a.high), a.shift);
}

#if PRODUCT

INLINE Running rescaled(Running a) {
  const vector size = fabs(a.high);
  const vector step = size > 0x1p32f ? ONE : size < 0x1p-32f ? CONSTANT(-1) : ZERO;
  const vector scale = step > 0.0f ? CONSTANT(0x1p-64f) : step < 0.0f ? CONSTANT(0x1p64f) : ONE;
  return running(a.high * scale, a.low * scale, a.shift + step);
}

INLINE Running term(vector x) { return rescaled(rescaled(running(x, ZERO, ZERO))); }

INLINE Running combined(Running a, Running b) {
  const vector high = a.high * b.high;
  const vector low = fma(a.high, b.high, -high) + a.high * b.low + a.low * b.high;
  return rescaled(running(high, low, a.shift + b.shift));
}

INLINE vector rounded(Running a) {
  const vector scale = a.shift > 0.0f ? CONSTANT(0x1p64f) : CONSTANT(0x1p-64f);
  vector value = settled(a).high;
  // Far below the range of floats, this skips the slow steps through subnormal numbers.
  value *= a.shift < -2.0f && fabs(value) < INFINITY ? ZERO : ONE;
  for (int step = 0; step < 3; step++) value *= fabs(a.shift) > (scalar)step ? scale : ONE;
  return value;
}

#else

INLINE Running term(vector x) { return running(x, CONSTANT(-0.0f), ZERO); }

INLINE Running combined(Running a, Running b) {
  const vector high = a.high + b.high, added = high - a.high;
  const vector error = (a.high - (high - added)) + (b.high - added);
  return running(high, a.low + (b.low + error), ZERO);
}

INLINE vector rounded(Running a) { return fabs(a.low) < INFINITY ? a.high + a.low : a.high; }

#endif

#endif
