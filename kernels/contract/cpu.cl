// The tiles of a contraction, for the loop in `matmul/cpu.cl`. The register block reads `a` where it
// lies, a scalar at a time, so no patches of it are ever copied. It reads `b` in vectors: from packed
// panels, or also in place if its columns lie in long runs. Sums gather in a buffer, from which they
// are stored along whichever way `out` is dense.
//
// The host defines EACH_BLOCK, the shapes of register blocks; MOST_STEPS, the longest table; and
// MOST_SUMS, the scalars in that buffer.

#if CPU_TILES

// One vector's entries in a table. Its lanes from `first` up to `end` are its own.
typedef struct {
  uint start, first, end, pattern;
} Span;

typedef struct {
  Blocking blocking;
  const Parameters *p;
  Part part;
  local vector *panels;
  // Of a row of the tile, and the same rounded up to whole panels.
  uint columns, vectors, pitch;
  Table rows, column_cells, depths;
  Span spans[MOST_STEPS / WIDTH];
  scalar biases[MOST_STEPS + SLACK];
  vector sums[MOST_SUMS / WIDTH];
} Tile;

OUTLINE void load_biases(Tile *t, const uint *cells, uint count) {
  for (uint i = 0; i < count + WIDTH; i++) t->biases[i] = t->part.bias[cells[i]];
}

// A vector stays within one run of columns. In place, the last of a run overlaps the one before, so
// that nothing outside `b` is read.
INLINE void start_tile(Tile *t, const Parameters *p, Part part, local aligned_block *blocks) {
  const CpuBlocks cpu = p->cpu;
  t->blocking = (Blocking){
      min(p->m - part.m0, p->tile_m), part.depth, cpu.block_rows, cpu.block_depth, cpu.height,
  };
  t->p = p, t->part = part, t->panels = blocks;
  t->vectors = (min(p->n - part.n0, p->tile_n) + WIDTH - 1) / WIDTH;
  t->pitch = (t->vectors + cpu.vectors - 1) / cpu.vectors * cpu.vectors;

  const uint run_pitch = (cpu.run + WIDTH - 1) / WIDTH * WIDTH;
  uint run_start = part.n0 / run_pitch * cpu.run, place = part.n0 % run_pitch, first_column = 0;
  for (uint v = 0; v < t->vectors; v++) {
    const uint own = min(cpu.run - place, (uint)WIDTH), overlap = cpu.in_place ? WIDTH - own : 0;
    if (v == 0) first_column = run_start + place - overlap;
    t->spans[v] = (Span){run_start + place - overlap - first_column, overlap, overlap + own};
    t->columns = run_start + place + own - first_column;
    place += WIDTH;
    if (place == run_pitch) place = 0, run_start += cpu.run;
  }
  tabulate(&t->column_cells, &p->columns, (uint3)(0, 0, part.starts.z), first_column, t->columns);
  for (uint v = 0; v < t->pitch; v++) {
    t->spans[v] = t->spans[min(v, t->vectors - 1)];
    t->spans[v].pattern = pattern_of(t->column_cells.of[0] + t->spans[v].start);
  }
  if (p->bias_given && !p->bias_by_row) load_biases(t, t->column_cells.of[1], t->columns);
}

#define PANEL_DEPTH(block) (((block).depth + WIDTH - 1) / WIDTH * WIDTH)

OUTLINE void load_columns(Tile *t, Block block) {
  const Parameters *p = t->p;
  tabulate(&t->depths, &p->depth, 0, t->part.k0 + block.k0, block.depth);
  if (p->cpu.in_place) return;
  const uint *depths = t->depths.of[2], vectors = p->cpu.vectors;
  // Squares are taken in the order of `b`'s cells, so that memory is read in long runs.
  const uint squares = PANEL_DEPTH(block) / WIDTH;
  const uint2 counts = p->b_along_depth ? (uint2)(t->pitch, squares) : (uint2)(squares, t->pitch);
  for (uint outer = 0; outer < counts.x; outer++) {
    for (uint inner = 0; inner < counts.y; inner++) {
      const uint v = p->b_along_depth ? outer : inner;
      const uint k = (p->b_along_depth ? inner : outer) * WIDTH;
      const uint *columns = t->column_cells.of[2] + t->spans[v].start;
      local vector *to = t->panels + (v / vectors * PANEL_DEPTH(block) + k) * vectors + v % vectors;
      if (p->b_along_depth) {
        gather(to, vectors, t->part.b, columns, WIDTH, depths + k);
        TRANSPOSE_IN_PLACE(to, vectors);
      } else {
        gather(to, vectors, t->part.b, depths + k, WIDTH, columns);
      }
    }
  }
}

INLINE void load_rows(Tile *t, Block block) {
  const uint3 starts = (uint3)(t->part.starts.xy, 0);
  tabulate(&t->rows, &t->p->rows, starts, t->part.m0 + block.m0, block.rows);
  if (t->p->bias_given && t->p->bias_by_row) load_biases(t, t->rows.of[2], block.rows);
}

// `height`, `vectors` and `in_place` are constants.
INLINE void multiply_panels(const uint height, const uint vectors, const bool in_place, Tile *t,
                            Block block, uint first) {
  const int *a_depths = (const int *)t->depths.of[1], *b_depths = (const int *)t->depths.of[2];
  global const scalar *lines[MOST_ROWS], *runs[MOST_VECTORS];
  FOR_ROWS(r) lines[r] = t->part.a + (int)t->rows.of[1][first + r];
  for (uint v0 = 0; v0 < t->pitch; v0 += vectors) {
    local const vector *packed = t->panels + v0 * PANEL_DEPTH(block);
    FOR_VECTORS(v) runs[v] = t->part.b + (int)t->column_cells.of[2][t->spans[v0 + v].start];
    if (!t->p->cpu.turned) {
      FOR_VECTORS(v) {
        global scalar *last = t->part.out + t->column_cells.of[0][t->spans[v0 + v].start + WIDTH - 1];
        FOR_ROWS(r) PREFETCH(last + t->rows.of[0][first + r]);
      }
    }
    vector sums[MOST_ROWS][MOST_VECTORS];
    FOR_ROWS(r) FOR_VECTORS(v) sums[r][v] = ZERO;
#pragma unroll 1
    for (size_t k = 0; k < block.depth; k++) {
      // So few rows do not hide the wait for the lines of `b`.
      if (in_place && height <= 4) PREFETCH(runs[0] + b_depths[k] + (2 * vectors + k % 4) * WIDTH);
      MULTIPLY_ADD(sums, lines[r][a_depths[k]],
                   in_place ? load_whole(runs[v] + b_depths[k]) : packed[k * vectors + v]);
    }
    vector *to = t->sums + first * t->pitch + v0;
    const size_t pitch = t->pitch;
    FOR_ROWS(r) FOR_VECTORS(v) to[r * pitch + v] = sums[r][v];
  }
}

// A function for each shape, or the compiler would share registers out badly.
#define DEFINE_BLOCK(number, height, vectors, in_place)              \
  OUTLINE void multiply_##number(Tile *t, Block block, uint first) { \
    multiply_panels(height, vectors, in_place, t, block, first);     \
  }
EACH_BLOCK(DEFINE_BLOCK)

INLINE void multiply_band(Tile *t, Block block, uint first) {
  // Each band fetches a share of the lines that the block's results go to.
  if (t->p->cpu.turned) {
    const uint end = min(t->columns, t->columns * (first + t->blocking.band_rows) / block.rows);
    for (uint column = t->columns * first / block.rows; column < end; column++) {
      global scalar *line = t->part.out + t->column_cells.of[0][column];
      for (uint r = LINE - 1; r < block.rows; r += LINE) PREFETCH(line + t->rows.of[0][r]);
    }
  }
#define CALL_BLOCK(number, height, vectors, in_place) \
  if (t->p->cpu.block == number) multiply_##number(t, block, first);
  EACH_BLOCK(CALL_BLOCK)
}

// What becomes of a block's sums.
typedef struct {
  global scalar *out;
  scalar alpha, activation_limit, activation_value;
  // Lanes that overlap another vector may be stored twice, if neither store is ever added to.
  bool adds, overlaps;
} Epilogue;

OUTLINE void scatter(Epilogue e, vector value, global scalar *line, const uint *cells,
                     const Span *span, bool whole) {
  scalar lanes[WIDTH];
  const bool by_lanes = e.adds || !whole || span->end < WIDTH;
  store_whole(by_lanes ? value : ACTIVATED(e, value), lanes);
  if (by_lanes) {
#pragma unroll 1
    for (uint i = span->first; i < span->end; i++) {
      const scalar result = e.adds ? lanes[i] + line[cells[i]] : lanes[i];
      line[cells[i]] = ACTIVATED(e, result);
    }
  } else if (span->pattern == ALTERNATE) {
    line += cells[0];
    FOR_LANES(i) line[2 * i] = lanes[i];
  } else {
    FOR_LANES(i) line[cells[i]] = lanes[i];
  }
}

// Stores to out[slow + fast[lane]].
INLINE void store_vector(Epilogue e, vector sum, vector bias, uint slow, const uint *fast,
                         const Span *span) {
  vector value = e.alpha * sum + bias;
  const bool whole = span->first == 0 || e.overlaps;
  if (span->pattern == RUN && whole) {
    global scalar *cell = e.out + slow + fast[0];
    if (e.adds) value += load_whole(cell);
    store_whole(ACTIVATED(e, value), cell);
  } else {
    scatter(e, value, e.out + slow, fast, span, whole);
  }
}

OUTLINE void store_rows(Tile *t, Block block) {
  const Parameters *p = t->p;
  const uint *rows = t->rows.of[0], *columns = t->column_cells.of[0], pitch = t->pitch;
  const bool adds = p->accumulate || block.k0 > 0, biased = p->bias_given && block.k0 == 0;
  const bool by_row = biased && p->bias_by_row, by_column = biased && !by_row;
  const bool is_last = block.k0 + block.depth == t->blocking.depth;
  const Epilogue e = {
      t->part.out, p->alpha, is_last ? p->activation_limit : NAN, p->activation_value,
      adds, !adds && is_last,
  };
  if (!p->cpu.turned) {
    for (uint r = 0; r < block.rows; r++) {
      vector bias = by_row ? (vector)(t->biases[r]) : ZERO;
      for (uint v = 0, slow = rows[r], count = t->vectors; v < count; v++) {
        const Span *span = t->spans + v;
        if (by_column) bias = load_whole(t->biases + span->start);
        store_vector(e, t->sums[r * pitch + v], bias, slow, columns + span->start, span);
      }
    }
    return;
  }
  for (uint r = 0; r < block.rows; r += WIDTH) {
    const Span down = {r, 0, min(block.rows - r, (uint)WIDTH), pattern_of(rows + r)};
    vector bias = by_row ? load_whole(t->biases + r) : ZERO;
    for (uint v = 0; v < t->vectors; v++) {
      vector *corner = t->sums + r * pitch + v;
      TRANSPOSE_IN_PLACE(corner, pitch);
#pragma unroll 1
      for (uint i = 0, count = t->spans[v].end; i < count; i++) {
        if (by_column) bias = (vector)(t->biases[v * WIDTH + i]);
        store_vector(e, corner[i * pitch], bias, columns[v * WIDTH + i], rows + r, &down);
      }
    }
  }
}

#endif
