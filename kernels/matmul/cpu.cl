// GEMM for CPUs. A work-item packs blocks of `a` and `b` into its own local memory, so a product
// is one launch. The host defines MC, the rows of `a` that are packed at a time, and NC, the most
// columns in a tile.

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

// One band of up to MR rows against all panels.
OUTLINE void multiply_band(local const scalar *a, local const scalar *b, uint depth, Target t,
                           uint rows, uint columns, Upcoming *next) {
  for (uint column = 0; column < columns; column += NR) {
    const uint width = min(columns - column, (uint)NR);
    local const scalar *panel = b + column * depth;
    fetch_some(next);
    multiply_block(a, A_PITCH, panel, depth, &t, rows, width);
    t.out += NR * t.out_column;
    t.addend += NR * t.addend_column;
  }
}

INLINE void multiply_tile(const Geometry *p, uint m_begin, uint n0, uint whole_depth, scalar alpha,
                          global scalar *out, global const scalar *addend, global const scalar *a,
                          global const scalar *b, local aligned_block *blocks) {
  local scalar *packed_a = (local scalar *)blocks, *packed_b = packed_a + MC * A_PITCH;
  const uint m_end = min(p->m, m_begin + p->tile_m), columns = min(p->n - n0, p->tile_n);

  const uint block_depth = depth_of_blocks(whole_depth);
  for (uint k0 = 0; k0 < whole_depth; k0 += block_depth) {
    const uint depth = min(whole_depth - k0, block_depth);
    pack_panels(packed_b, CELL(b, p->b, k0, n0), p->b, depth, columns);

    // Later blocks add to what the first one stored.
    const bool fresh = k0 == 0 && p->beta != 0.0f;
    global const scalar *earlier = fresh ? addend : out;
    const Strides strides = fresh ? p->addend : p->out;

    for (uint m0 = m_begin; m0 < m_end; m0 += MC) {
      const uint rows = min(m_end - m0, (uint)MC);
      pack(packed_a, A_PITCH, CELL(a, p->a, m0, k0), p->a.row, p->a.column, rows, depth);
      for (uint r = rows; r % MR != 0; r++) {
        for (uint k = 0; k < depth; k += WIDTH) store_whole(ZERO, packed_a + r * A_PITCH + k);
      }
      const uint later_rows = min(m_end - m0 - rows, (uint)MC);
      Upcoming next = upcoming(CELL(a, p->a, m0 + rows, k0), p->a, later_rows, depth);
      for (uint r = 0; r < rows; r += MR) {
        const Target target = {
            CELL(out, p->out, m0 + r, n0), CELL(earlier, strides, m0 + r, n0),
            p->out.row, p->out.column, strides.row, strides.column,
            alpha, k0 == 0 ? p->beta : 1.0f,
        };
        const uint height = min(rows - r, (uint)MR);
        multiply_band(packed_a + r * A_PITCH, packed_b, depth, target, height, columns, &next);
      }
    }
  }
}

#endif
