// Adds one element to another. A half is only its bits here.
INLINE scalar plus(scalar x, scalar y) {
#if OWN_TYPE == HALF_TYPE
  const float sum = vload_half(0, (const half *)&x) + vload_half(0, (const half *)&y);
  vstore_half_rte(sum, 0, (half *)&x);
  return x;
#else
  return x + y;
#endif
}
