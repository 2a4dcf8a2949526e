// Products that are too small, or have too few rows, to repay packing both factors:
// out = alpha * a * b + beta * addend. The operands are `out`, `addend`, `a` and `b`. A result's
// terms are summed in one order, however the work is shared and wherever `b` is read from.

#define NR (NV * WIDTH)
#define FOR_ROWS(r) _Pragma("unroll") for (uint r = 0; r < MR; r++) if (r < height)
#define FOR_VECTORS(v) _Pragma("unroll") for (uint v = 0; v < NV; v++) if (v < vectors)

// Rows of `a` against one panel of `b`, and where the results go.
typedef struct {
  global scalar *out;
  global const scalar *addend, *a, *b;
  size_t out_row, out_column, addend_row, addend_column, a_row, a_column, b_row;
  uint depth;
  scalar alpha, beta;
} Block;

INLINE vector scaled(scalar alpha, vector sum, vector earlier) { return alpha * sum + earlier; }

// Stores `columns` sums that lie side by side.
OUTLINE void store_sums(const Block *t, size_t row, const vector *sums, uint columns) {
  global const scalar *addend = t->addend + row * t->addend_row;
  PLAIN_LOOP for (uint c = 0; c < columns; c += WIDTH) {
    vector earlier = ZERO;
    if (t->beta != 0.0f) {
      earlier = t->beta * load(addend + c * t->addend_column, t->addend_column, columns - c);
    }
    store(scaled(t->alpha, sums[c / WIDTH], earlier),
          t->out + row * t->out_row + c * t->out_column, t->out_column, columns - c);
  }
}

// `height` and `vectors` are constants. Rows past the last repeat it.
INLINE void multiply(const uint height, const uint vectors, const Block *t, size_t row, uint rows,
                     uint columns) {
  vector sums[MR][NV];
  global const scalar *lines[MR], *b = t->b;
  global scalar *out = t->out + row * t->out_row;
  FOR_ROWS(r) lines[r] = t->a + (row + min(r, rows - 1)) * t->a_row;
  FOR_ROWS(r) FOR_VECTORS(v) sums[r][v] = ZERO;
  // The results' lines arrive while the sums are made.
  FOR_ROWS(r) for (uint c = LINE - 1; c < vectors * WIDTH; c += LINE) {
    PREFETCH(out + r * t->out_row + c);
  }
  const size_t a_column = t->a_column, b_row = t->b_row;
  size_t along = 0;
#pragma unroll 2
  for (uint k = t->depth; k > 0; k--, along += a_column, b += b_row) {
    vector panel[NV];
    FOR_VECTORS(v) panel[v] = load_whole(b + v * WIDTH);
    if (height == MR && vectors == NV) PREFETCH(lines[0] + along + 2 * LINE);
    FOR_ROWS(r) {
      const vector weight = (vector)(lines[r][along]);
      FOR_VECTORS(v) sums[r][v] += weight * panel[v];
    }
  }

  if (vectors == NV && rows == height && t->out_column == 1 && t->addend_column == 1) {
    global const scalar *addend = t->addend + row * t->addend_row;
    const scalar alpha = t->alpha, beta = t->beta;
    const size_t out_row = t->out_row, addend_row = t->addend_row;
    if (columns == NR && beta == 0.0f) {
      FOR_ROWS(r) FOR_VECTORS(v) {
        store_whole(scaled(alpha, sums[r][v], ZERO), out + r * out_row + v * WIDTH);
      }
      return;
    } else if (columns == NR) {
      FOR_ROWS(r) FOR_VECTORS(v) {
        const vector earlier = beta * load_whole(addend + r * addend_row + v * WIDTH);
        store_whole(scaled(alpha, sums[r][v], earlier), out + r * out_row + v * WIDTH);
      }
      return;
    }
  }
  vector spilled[MR * NV];
  FOR_ROWS(r) FOR_VECTORS(v) spilled[r * NV + v] = sums[r][v];
  PLAIN_LOOP for (uint r = 0; r < rows; r++) store_sums(t, row + r, spilled + r * NV, columns);
}

OUTLINE void multiply_panel(const Block *t, uint row, uint end, uint columns) {
  PLAIN_LOOP for (uint rows; row < end; row += rows) {
    rows = min(end - row, (uint)MR);
    if (columns <= NR - WIDTH && (NV < 4 || columns <= 2 * WIDTH)) {
      Block narrow = *t;
      PLAIN_LOOP for (uint c = 0; c < columns; c += WIDTH) {
        multiply(MR, 1, &narrow, row, rows, min(columns - c, (uint)WIDTH));
        narrow.b += WIDTH;
        narrow.out += WIDTH * t->out_column;
        narrow.addend += WIDTH * t->addend_column;
      }
    } else if (rows + 1 < MR) {
      rows = min(rows, 2u);
      multiply(2, NV, t, row, rows, columns);
    } else {
      multiply(MR, NV, t, row, rows, columns);
    }
  }
}

// Copies up to NR columns of a matrix into rows of NR, padded with zeros. The cells that lie `ahead`
// further on are wanted next.
OUTLINE void pack_panel(global scalar *to, global const scalar *from, size_t row, size_t column,
                        uint depth, uint columns, size_t ahead) {
  if (column == 1) {
    PLAIN_LOOP for (size_t k = 0; k < depth; k++) {
#pragma unroll
      for (uint c = 0; c < NR; c += WIDTH) {
        global const scalar *cells = from + k * row + c;
        const uint n = sub_sat(columns, c);
        PREFETCH(cells + ahead);
        store_whole(n > 0 ? first_lanes(load(cells, 1, n), n, 0) : ZERO, to + k * NR + c);
      }
    }
    return;
  }
  if (columns < NR) PLAIN_LOOP for (uint i = 0; i < depth * NR; i += WIDTH) store_whole(ZERO, to + i);
  const uint whole_columns = row == 1 ? columns & ~7u : 0, whole_depth = depth & ~7u;
  PLAIN_LOOP for (size_t c = 0; c < whole_columns; c += 8) {
    PLAIN_LOOP for (size_t k = 0; k < whole_depth; k += 8) {
      scalar8 block[8];
      read_transposed8(from + c * column + k, column, block);
#pragma unroll
      for (int i = 0; i < 8; i++) vstore8(block[i], 0, to + (k + i) * NR + c);
#pragma unroll
      for (int i = 0; i < 4; i++) PREFETCH(from + (c + i + k % 16 / 2) * column + k + ahead);
    }
  }
  PLAIN_LOOP for (size_t k = whole_columns < columns ? 0 : whole_depth; k < depth; k++) {
    PLAIN_LOOP for (size_t c = k < whole_depth ? whole_columns : 0; c < columns; c++) {
      to[k * NR + c] = from[k * row + c * column];
    }
  }
}

// Packs all of `b` into `out`, for many products to use. A row is a panel.
STAGE(run_pack, ProductStage) {
  FOR_OWN_ROWS(panel, (s->n + NR - 1) / NR) {
    pack_panel(OPERAND(0) + panel * s->k * NR, OPERAND(1) + panel * NR * s->b.column, s->b.row,
               s->b.column, s->k, min(s->n - (uint)panel * NR, (uint)NR), 4 * LINE);
  }
}

INLINE Block block_of(global const uint *stage, global const ProductStage *s, const Part *part) {
  return (Block){OPERAND(0), OPERAND(1), OPERAND(2), OPERAND(3), s->out.row, s->out.column,
                 s->addend.row, s->addend.column, s->a.row, s->a.column, s->b.row, s->k,
                 s->alpha, s->beta};
}

// An outer product is as slow as its memory, which is best taken row by row.
OUTLINE void add_outer_row(const Block *t, size_t row, uint columns) {
  global scalar *out = t->out + row * t->out_row;
  global const scalar *addend = t->addend + row * t->addend_row, *b = t->b;
  const scalar weight = t->alpha * t->a[row * t->a_row], beta = t->beta;
  size_t c = 0;
  PLAIN_LOOP for (; c + WIDTH <= columns; c += WIDTH) {
    store_whole(scaled(weight, load_whole(b + c), beta * load_whole(addend + c)), out + c);
  }
  PLAIN_LOOP for (; c < columns; c++) out[c] = weight * b[c] + beta * addend[c];
}

// A row is a row of `out`, or if `by_panels` NR of its columns.
STAGE(run_product, ProductStage) {
  const Block whole = block_of(stage, s, part);
  const uint all_panels = (s->n + NR - 1) / NR, passes = (s->k + KC - 1) / KC;
  const uint block_depth = ((s->k + passes - 1) / passes + 7) & ~7u;
  uint row = 0, end = s->m, first_panel = 0, panels = all_panels;
  if (s->by_panels) {
    first_panel = part->begin;
    panels = sub_sat(min(part->end, all_panels), first_panel);
  } else {
    row = part->begin;
    end = min(part->end, end);
  }
  if (s->is_outer) {
    PLAIN_LOOP for (; row < end; row++) add_outer_row(&whole, row, s->n);
    return;
  }
  // Blocks of `b` are taken in the order in which they lie.
  const bool goes_across = !s->is_packed && s->b.column < s->b.row;
  // Rows that lie far apart meet in a few cache sets.
  const bool is_near = s->b.column == 1 && (s->b.row <= 4 * NR || end - row <= 2 * MR);

  PLAIN_LOOP for (uint i = 0; i < panels * passes; i++) {
    const size_t n0 = (first_panel + (goes_across ? i % panels : i / passes)) * NR;
    const size_t k0 = (goes_across ? i / panels : i % passes) * block_depth;
    if (k0 >= s->k) continue;
    const uint columns = min(s->n - (uint)n0, (uint)NR);
    Block t = whole;
    t.depth = min(s->k - (uint)k0, block_depth);
    t.a += k0 * t.a_column;
    t.out += n0 * t.out_column;
    t.addend += n0 * t.addend_column;
    if (k0 > 0) {
      t.addend = t.out, t.addend_row = t.out_row, t.addend_column = t.out_column, t.beta = 1.0f;
    }
    if (s->is_packed) {
      t.b += n0 * s->k + k0 * NR, t.b_row = NR;
    } else {
      t.b += k0 * t.b_row + n0 * s->b.column;
      if (!is_near || columns < NR) {
        pack_panel(part->scratch, t.b, t.b_row, s->b.column, t.depth, columns,
                   goes_across ? NR : block_depth);
        t.b = part->scratch, t.b_row = NR;
      }
    }
    multiply_panel(&t, row, end, columns);
  }
}
