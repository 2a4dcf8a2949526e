// The transforms of Winograd's convolution along one dimension. Polynomials are evaluated at 0,
// +-NEAR, +-FAR and infinity, which lose fewer digits than 1 and 2. The host defines TAPS, the side
// of a filter. Six points then give STEP results.

#define STEP (7 - TAPS)
#define POINTS 36
#define NEAR 0.625f
#define FAR 1.5f
#define NEAR2 (NEAR * NEAR)
#define FAR2 (FAR * FAR)
#define UNROLLED(i, count) _Pragma("unroll") for (uint i = 0; i < (count); i++)

// Each works in place, on values that lie `s` apart.

// B': multiplies by the polynomial whose roots are the other points.
INLINE void transform_input(vector *d, const uint s) {
  const vector near_even = d[4 * s] - FAR2 * d[2 * s], near_odd = d[3 * s] - FAR2 * d[s];
  const vector far_even = d[4 * s] - NEAR2 * d[2 * s], far_odd = d[3 * s] - NEAR2 * d[s];
  d[0] = NEAR2 * FAR2 * d[0] + (d[4 * s] - (NEAR2 + FAR2) * d[2 * s]);
  d[5 * s] = NEAR2 * FAR2 * d[s] + (d[5 * s] - (NEAR2 + FAR2) * d[3 * s]);
  d[s] = near_even + NEAR * near_odd, d[2 * s] = near_even - NEAR * near_odd;
  d[3 * s] = far_even + FAR * far_odd, d[4 * s] = far_even - FAR * far_odd;
}

// Evaluates a polynomial of 2 to 5 terms.
INLINE void evaluate(vector *d, const uint s, const uint terms) {
  vector near_even = d[0], far_even = d[0], near_odd = d[s], far_odd = d[s];
  if (terms > 2) near_even += NEAR2 * d[2 * s], far_even += FAR2 * d[2 * s];
  if (terms > 3) near_odd += NEAR2 * d[3 * s], far_odd += FAR2 * d[3 * s];
  if (terms > 4) near_even += NEAR2 * NEAR2 * d[4 * s], far_even += FAR2 * FAR2 * d[4 * s];
  d[5 * s] = d[(terms - 1) * s];
  d[s] = near_even + NEAR * near_odd, d[2 * s] = near_even - NEAR * near_odd;
  d[3 * s] = far_even + FAR * far_odd, d[4 * s] = far_even - FAR * far_odd;
}

// The transpose of `evaluate`.
INLINE void sum_powers(vector *d, const uint s, const uint terms) {
  const vector near_even = d[s] + d[2 * s], near_odd = d[s] - d[2 * s];
  const vector far_even = d[3 * s] + d[4 * s], far_odd = d[3 * s] - d[4 * s];
  d[0] += near_even + far_even;
  d[s] = NEAR * near_odd + FAR * far_odd;
  d[2 * s] = NEAR2 * near_even + FAR2 * far_even;
  d[3 * s] = NEAR2 * NEAR * near_odd + FAR2 * FAR * far_odd;
  d[4 * s] = NEAR2 * NEAR2 * near_even + FAR2 * FAR2 * far_even;
  d[(terms - 1) * s] += d[5 * s];
}

// Divides each point by its distances from the others.
INLINE void normalise(vector *d, const uint s) {
  const float near = 0.5f / (NEAR2 * (NEAR2 - FAR2)), far = 0.5f / (FAR2 * (FAR2 - NEAR2));
  d[0] *= 1.0f / (NEAR2 * FAR2);
  d[s] *= near, d[2 * s] *= near, d[3 * s] *= far, d[4 * s] *= far;
}

// The same in two dimensions, on 6 x 6 values of which a smaller tile is the top left corner.

INLINE void input_to_points(vector d[POINTS]) {
  UNROLLED(i, 6) transform_input(d + 6 * i, 1);
  UNROLLED(j, 6) transform_input(d + j, 6);
}

INLINE void gradient_to_points(vector d[POINTS]) {
  UNROLLED(i, STEP) evaluate(d + 6 * i, 1, STEP);
  UNROLLED(j, 6) evaluate(d + j, 6, STEP);
}

INLINE void filter_to_points(vector d[POINTS]) {
  UNROLLED(i, TAPS) evaluate(d + 6 * i, 1, TAPS), normalise(d + 6 * i, 1);
  UNROLLED(j, 6) evaluate(d + j, 6, TAPS), normalise(d + j, 6);
}

INLINE void points_to_output(vector d[POINTS]) {
  UNROLLED(j, 6) sum_powers(d + j, 6, STEP);
  UNROLLED(i, STEP) sum_powers(d + 6 * i, 1, STEP);
}

INLINE void points_to_filter(vector d[POINTS]) {
  UNROLLED(j, 6) normalise(d + j, 6), sum_powers(d + j, 6, TAPS);
  UNROLLED(i, TAPS) normalise(d + 6 * i, 1), sum_powers(d + 6 * i, 1, TAPS);
}
