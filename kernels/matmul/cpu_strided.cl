// The tiles of a GEMM, for the loop in `cpu.cl`. A work-item packs blocks of `a` and `b` into its
// own local memory, so a product is one launch. The host defines MC, the rows of `a` that are packed
// at a time, and NC, the most columns in a tile.

#if CPU_TILES

// Copies a matrix with any strides into rows of `pitch`.
OUTLINE void pack(local scalar *to, uint pitch, global const scalar *from, size_t row_stride,
                  size_t column_stride, uint rows, uint columns) {
  const uint whole_columns = columns & ~7u;
  uint whole_rows = 0;
  if (column_stride == 1) {
    whole_rows = rows;
    for (uint r = 0; r < rows; r++) {
      for (uint c = 0; c < whole_columns; c += 8) {
        vstore8(vload8(0, from + r * row_stride + c), 0, to + r * pitch + c);
      }
    }
  } else if (row_stride == 1) {
    whole_rows = rows & ~7u;
    for (uint c = 0; c < whole_columns; c += 8) {
      for (uint r = 0; r < whole_rows; r += 8) {
        scalar8 block[8];
        read_transposed8(from + c * column_stride + r, column_stride, block);
#pragma unroll
        for (int i = 0; i < 8; i++) vstore8(block[i], 0, to + (r + i) * pitch + c);
      }
    }
  }
  for (uint c = whole_rows < rows ? 0 : whole_columns; c < columns; c++) {
#pragma unroll 1
    for (uint r = c < whole_columns ? whole_rows : 0; r < rows; r++) {
      to[r * pitch + c] = from[r * row_stride + c * column_stride];
    }
  }
}

// Packs `b` into panels of NR columns, each `depth` rows long.
INLINE void pack_panels(local scalar *to, global const scalar *from, Strides strides, uint depth,
                        uint columns) {
  const uint whole = strides.column == 1 ? columns / NR : 0;
  // A few rows at a time across all panels, so that memory is read in long runs.
  for (uint k0 = 0; k0 < depth; k0 += 8) {
    for (uint panel = 0; panel < whole; panel++) {
      for (uint k = k0; k < min(depth, k0 + 8); k++) {
        global const scalar *source = CELL(from, strides, k, 0) + panel * NR;
        local scalar *target = to + (panel * depth + k) * NR;
#pragma unroll
        for (int v = 0; v < NV; v++) {
          store_whole(load_whole(source + v * WIDTH), target + v * WIDTH);
        }
      }
    }
  }
  for (uint column = whole * NR; column < columns; column += NR) {
    local scalar *panel = to + column * depth;
    if (columns - column < NR) {
      // Leftover bits could be denormal numbers, which are slow to multiply.
      for (uint i = 0; i < depth * NR; i += WIDTH) store_whole(ZERO, panel + i);
    }
    pack(panel, NR, CELL(from, strides, 0, column), strides.row, strides.column, depth,
         min(columns - column, (uint)NR));
  }
}

// The block of `a` that is packed next: `lines` cache lines, in runs of 2^`run_bits` that start
// `pitch` apart. Fetching a few with each panel hides the time that packing would wait for them.
typedef struct {
  global const scalar *start;
  size_t pitch;
  uint run_bits, lines, fetched;
} Upcoming;

INLINE void fetch_some(Upcoming *next) {
  const uint end = min(next->fetched + 8, next->lines), within = (1u << next->run_bits) - 1;
  for (uint line = next->fetched; line < end; line++) {
    PREFETCH(next->start + (line >> next->run_bits) * next->pitch + (line & within) * LINE);
  }
  next->fetched = end;
}

INLINE Upcoming upcoming(global const scalar *start, Strides strides, uint rows, uint depth) {
  const bool along_k = strides.column <= strides.row;
  const uint run_lines = ((along_k ? depth : rows) + LINE - 1) / LINE, runs = along_k ? rows : depth;
  const uint run_bits = run_lines > 1 ? 32 - clz(run_lines - 1) : 0;
  const uint lines = rows > 0 ? runs << run_bits : 0;
  return (Upcoming){start, along_k ? strides.row : strides.column, run_bits, lines, 0};
}

typedef struct {
  Blocking blocking;
  const Geometry *g;
  uint columns;
  scalar alpha;
  global scalar *out;
  global const scalar *addend, *a, *b;
  local scalar *packed_a, *packed_b;
  Upcoming next;
} Tile;

INLINE void start_tile(Tile *t, const Geometry *g, uint m0, uint n0, uint depth, scalar alpha,
                       global scalar *out, global const scalar *addend, global const scalar *a,
                       global const scalar *b, const Starts *starts, local aligned_block *blocks) {
  out += starts->out, addend += starts->addend, a += starts->factors[0], b += starts->factors[1];
  *t = (Tile){
      {min(g->m - m0, g->tile_m), depth, MC, depth_of_blocks(depth), MR},
      g, min(g->n - n0, g->tile_n), alpha,
      CELL(out, g->out, m0, n0), CELL(addend, g->addend, m0, n0),
      CELL(a, g->a, m0, 0), CELL(b, g->b, 0, n0),
      (local scalar *)blocks, (local scalar *)blocks + MC * A_PITCH,
  };
}

INLINE void load_columns(Tile *t, Block block) {
  pack_panels(t->packed_b, CELL(t->b, t->g->b, block.k0, 0), t->g->b, block.depth, t->columns);
}

INLINE void load_rows(Tile *t, Block block) {
  const Strides strides = t->g->a;
  global const scalar *a = CELL(t->a, strides, block.m0, block.k0);
  pack(t->packed_a, A_PITCH, a, strides.row, strides.column, block.rows, block.depth);
  for (uint r = block.rows; r % MR != 0; r++) {
    for (uint k = 0; k < block.depth; k += WIDTH) store_whole(ZERO, t->packed_a + r * A_PITCH + k);
  }
  const uint later_rows = min(t->blocking.rows - block.m0 - block.rows, (uint)MC);
  t->next = upcoming(CELL(a, strides, block.rows, 0), strides, later_rows, block.depth);
}

OUTLINE void multiply_band(Tile *t, Block block, uint first) {
  const Geometry *g = t->g;
  // Later blocks add to what the first one stored.
  const bool fresh = block.k0 == 0 && g->beta != 0.0f;
  const Strides strides = fresh ? g->addend : g->out;
  const uint row = block.m0 + first, rows = min(block.rows - first, (uint)MR);
  Target target = {
      CELL(t->out, g->out, row, 0), CELL(fresh ? t->addend : t->out, strides, row, 0),
      g->out.row, g->out.column, strides.row, strides.column,
      t->alpha, block.k0 == 0 ? g->beta : 1.0f,
  };
  for (uint column = 0; column < t->columns; column += NR) {
    fetch_some(&t->next);
    local const vector *panel = (local const vector *)(t->packed_b + column * block.depth);
    multiply_block(t->packed_a + first * A_PITCH, panel, block.depth, &target, rows,
                   min(t->columns - column, (uint)NR));
    target.out += NR * target.out_column;
    target.addend += NR * target.addend_column;
  }
}

// Each register block has stored its own.
INLINE void store_rows(Tile *t, Block block) {}

#endif
