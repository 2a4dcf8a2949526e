// One register block of a CPU GEMM, from its packed factors to its results. The host defines KC, the
// most depth of a packed block.

#if CPU_TILES

#define NR (NV * WIDTH)
// Padded, so that the rows of a register block fall into different cache sets.
#define A_PITCH (KC + 16)

// Equal blocks, so that the last is not a sliver.
INLINE uint depth_of_blocks(uint whole_depth) {
  const uint passes = (whole_depth + KC - 1) / KC;
  return ((whole_depth + passes - 1) / passes + 7) & ~7u;
}

// Where a register block's results go.
typedef struct {
  global scalar *out;
  global const scalar *addend;
  size_t out_row, out_column, addend_row, addend_column;
  scalar alpha, beta;
} Target;

OUTLINE void store_edge(const vector *sums, const Target *t, uint rows, uint columns) {
  for (uint r = 0; r < rows; r++) {
    for (uint c = 0; c < columns; c += WIDTH) {
      vector value = t->alpha * sums[r * NV + c / WIDTH];
      if (t->beta != 0.0f) {
        value += t->beta * load(t->addend + r * t->addend_row + c * t->addend_column,
                                t->addend_column, columns - c);
      }
      store(value, t->out + r * t->out_row + c * t->out_column, t->out_column, columns - c);
    }
  }
}

// Multiplies `height` rows by one panel. `height` and `vectors` are constants.
INLINE void multiply(const uint height, const uint vectors, local const scalar *a,
                     local const vector *b, uint depth, const Target *t, uint rows, uint columns) {
  vector sums[MR][NV];
  // The results' lines arrive while the sums are made.
  FOR_ROWS(r) for (uint c = LINE - 1; c < NR; c += LINE) PREFETCH(t->out + r * t->out_row + c);
  FOR_ROWS(r) FOR_VECTORS(v) sums[r][v] = ZERO;
#pragma unroll 4
  for (size_t k = 0; k < depth; k++) MULTIPLY_ADD(sums, a[r * A_PITCH + k], b[k * NV + v]);

  if (rows < height || columns < vectors * WIDTH || t->out_column != 1 || t->addend_column != 1) {
    vector spilled[MR * NV];
    FOR_ROWS(r) FOR_VECTORS(v) spilled[r * NV + v] = sums[r][v];
    store_edge(spilled, t, rows, columns);
  } else if (t->beta == 0.0f) {
    FOR_ROWS(r) {
      FOR_VECTORS(v) {
        store_whole(t->alpha * sums[r][v], t->out + r * t->out_row + v * WIDTH);
      }
    }
  } else {
    FOR_ROWS(r) FOR_VECTORS(v) {
      const vector earlier = t->beta * load_whole(t->addend + r * t->addend_row + v * WIDTH);
      store_whole(t->alpha * sums[r][v] + earlier, t->out + r * t->out_row + v * WIDTH);
    }
  }
}

// Up to MR rows against one panel, in the smallest block that holds them.
INLINE void multiply_block(local const scalar *a, local const vector *b, uint depth,
                           const Target *t, uint rows, uint columns) {
  if (columns <= WIDTH) {
    multiply(MR, 1, a, b, depth, t, rows, columns);
  } else if (rows <= 2) {
    multiply(2, NV, a, b, depth, t, rows, columns);
  } else if (rows <= 4) {
    multiply(4, NV, a, b, depth, t, rows, columns);
  } else {
    multiply(MR, NV, a, b, depth, t, rows, columns);
  }
}

#endif
