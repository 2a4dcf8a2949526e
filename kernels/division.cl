// `divided` and `square_root`, which round correctly on every device. OpenCL lets a float's `/` be
// off by 2.5 ulp and its `sqrt` by 3, so 41 / 41 could be less than 1. That is harmless in a smooth
// formula, but not where the result may be rounded down, compared or converted. The host defines
// INEXACT_DIVISION where the driver has no option for correct rounding. `fma` is exact everywhere.

#if defined(INEXACT_DIVISION) && SCALAR_BITS == 32 && !IS_INTEGER

// The next float after a positive one, on the side of `direction`.
INLINE vector neighbour(vector x, vector direction) {
  return as_vector(as_integers(x) + (direction < ZERO ? (integers)(-1) : (integers)(1)));
}

INLINE vector divided(vector a, vector b) {
  // Without their exponents, no step leaves the range of floats.
  integers a_twos, b_twos;
  const vector x = frexp(fabs(a), &a_twos), y = frexp(fabs(b), &b_twos);
  const vector inverse = ONE / y, rough = x * inverse;
  // One correction gives one of the two floats around the quotient, and their rests are exact.
  const vector near = fma(fma(-rough, y, x), inverse, rough), rest = fma(-near, y, x);
  const vector other = neighbour(near, rest);
  const vector size = ldexp(fabs(fma(-other, y, x)) < fabs(rest) ? other : near, a_twos - b_twos);
  const integers is_ordinary = x > ZERO && x < ONE && y > ZERO && y < ONE;
  // llvmpipe miscompiles `copysign` here.
  const words sign = (as_words(a) ^ as_words(b)) & 0x80000000u;
  return is_ordinary ? as_vector(as_words(size) | sign) : a / b;
}

INLINE vector square_root(vector a) {
  integers twos;
  const vector fraction = frexp(a, &twos), x = (twos & 1) != 0 ? 2.0f * fraction : fraction;
  const vector rough = sqrt(x), near = fma(fma(-rough, rough, x), 0.5f / rough, rough);
  // The root lies past the middle of two neighbours just if `x` exceeds their product.
  const vector below = neighbour(near, -ONE), above = neighbour(near, ONE);
  const vector root = fma(-near, above, x) > ZERO ? above : fma(-near, below, x) > ZERO ? near : below;
  return fraction > ZERO && fraction < ONE ? ldexp(root, twos >> 1) : sqrt(a);
}

#else

#define divided(a, b) ((a) / (b))
#define square_root sqrt

#endif
