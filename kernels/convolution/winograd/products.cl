// The products of one point, for CPUs, in register blocks of up to MOST_ROWS x MOST_VECTORS. The host
// defines those, and GRADIENT: whether the sums run over tiles, for the filters' gradient, or else
// over input planes.

#if GRADIENT
#define SECOND_IN local
#else
#define SECOND_IN global
#endif

typedef struct {
  // The input's tiles, and the sums, which have room for whole blocks of rows.
  Points inputs, sums;
  // One panel of the second factor. Beside it, the step between its vectors for a gradient, and the
  // next panel for filters.
  SECOND_IN const vector *panel;
  ptrdiff_t beside;
  uint rows, depth;
  bool adds;
} Product;

// An input plane's first tile. The others follow, a vector apart.
#define PLANE(i) \
  ((local const float *)(p->inputs.start + (i) / WIDTH * p->inputs.rows) + (i) % WIDTH)

// `height` and `vectors` are constants.
INLINE void multiply_rows(const uint height, const uint vectors, const Product *p, uint first) {
  local vector *to = p->sums.start + first;
  vector sums[MOST_ROWS][MOST_VECTORS];
  FOR_ROWS(r) FOR_VECTORS(v) sums[r][v] = ZERO;
  if (p->adds) FOR_ROWS(r) FOR_VECTORS(v) sums[r][v] = to[v * p->sums.rows + r];
#if GRADIENT
  local const float *lines[MOST_ROWS];
  FOR_ROWS(r) lines[r] = WIDTH % MOST_ROWS == 0 ? PLANE(first) + r : PLANE(first + r);
#pragma unroll 1
  for (size_t k = 0; k < p->depth; k++) {
    MULTIPLY_ADD(sums, lines[r][k * WIDTH], p->panel[v * p->beside + k]);
  }
#else
  global const vector *panel = p->panel;
  // Each band fetches a share of the next panel.
  const ptrdiff_t ahead = p->beside + first / MOST_ROWS % MOST_VECTORS;
  for (uint k0 = 0; k0 < p->depth; k0 += WIDTH) {
    local const float *lane = PLANE(k0) + first * WIDTH;
    local const float *end = lane + min(p->depth - k0, (uint)WIDTH);
#pragma unroll 1
    for (; lane < end; lane++, panel += MOST_VECTORS) {
      PREFETCH(panel + ahead);
      MULTIPLY_ADD(sums, lane[r * WIDTH], panel[v]);
    }
  }
#endif
  FOR_ROWS(r) FOR_VECTORS(v) to[v * p->sums.rows + r] = sums[r][v];
}

// The part of `points` for one of them, from vector `v` on.
INLINE Points one_point(Points points, uint point, uint v) {
  points.start += point * points.point + v * points.rows;
  return points;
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
