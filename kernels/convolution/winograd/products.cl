// The products of one point, for CPUs, in register blocks of up to MOST_ROWS x MOST_VECTORS. The host
// defines those, and SECOND_IN, the second factor's address space.

typedef struct {
  // Row `r` and step `k` of the first factor are at a[r * a_row + k * a_step].
  local const float *a;
  size_t a_row, a_step;
  // One panel of the second, and the panel after it.
  SECOND_IN const vector *b, *next;
  size_t b_step;
  // It has room for whole blocks of rows.
  local vector *sums;
  size_t sum_row;
  uint rows, depth;
  bool adds, prefetches;
} Product;

// `height` and `vectors` are constants.
INLINE void multiply_rows(const uint height, const uint vectors, const Product *p, uint first) {
  local const float *lines[MOST_ROWS];
  local vector *to = p->sums + first * p->sum_row;
  vector sums[MOST_ROWS][MOST_VECTORS];
  FOR_ROWS(r) lines[r] = p->a + ((size_t)first + r) * p->a_row;
  FOR_ROWS(r) FOR_VECTORS(v) sums[r][v] = ZERO;
  if (p->adds) FOR_ROWS(r) FOR_VECTORS(v) sums[r][v] = to[r * p->sum_row + v];
  // Each band fetches a share of the next panel.
  SECOND_IN const vector *ahead = p->next + first / MOST_ROWS % MOST_VECTORS;
#pragma unroll 1
  for (size_t k = 0; k < p->depth; k++) {
    if (p->prefetches) PREFETCH(ahead + k * p->b_step);
    MULTIPLY_ADD(sums, lines[r][k * p->a_step], p->b[k * p->b_step + v]);
  }
  FOR_ROWS(r) FOR_VECTORS(v) to[r * p->sum_row + v] = sums[r][v];
}

INLINE void multiply_panel(const Product *p, uint vectors) {
  for (uint first = 0; first < p->rows; first += MOST_ROWS) {
    if (vectors == 1) {
      multiply_rows(MOST_ROWS, 1, p, first);
    } else if (p->rows - first <= 4) {
      multiply_rows(4, MOST_VECTORS, p, first);
    } else {
      multiply_rows(MOST_ROWS, MOST_VECTORS, p, first);
    }
  }
}

INLINE uint vectors_of(uint planes) {
  return (planes + WIDTH - 1) / WIDTH;
}

INLINE uint whole_bands(uint rows) {
  return (rows + MOST_ROWS - 1) / MOST_ROWS * MOST_ROWS;
}
