// Contraction for CPUs. It blocks as the GEMM does, with the same MR, NV, KC, MC and NC, but packs
// and stores through tables of cells.

#if CPU_TILES

#define ROUND_UP(n, step) (((n) + (step) - 1) / (step) * (step))

// One operand's cells for `count` steps of a shape. The last repeats up to `padded`, so that whole
// blocks can be read.
OUTLINE void tabulate(uint *cells, const Shape *shape, uint operand, uint start, uint first,
                      uint count, uint padded) {
  const uint size = shape->rank == 0 ? 1 : shape->axes[0].size;
  const uint stride = shape->axes[0].strides[operand];
  for (uint i = 0; i < count;) {
    const uint3 at = locate(shape, 0, first + i);
    const uint end = min(count, i + size - (first + i) % size);
    uint cell = start + (operand == 0 ? at.x : operand == 1 ? at.y : at.z);
    for (; i < end; i++, cell += stride) cells[i] = cell;
  }
  for (uint i = count; i < padded; i++) cells[i] = cells[count - 1];
}

// How eight cells lie. Two loads, at the first and up to the last, cover all but the scattered.
enum { RUN, TWO_RUNS, ALTERNATE, SCATTERED };
#define EIGHT ((uint8)(0, 1, 2, 3, 4, 5, 6, 7))

INLINE uint pattern_of(uint8 at) {
  if (all(at == at.s0 + EIGHT)) return RUN;
  if (all(at == at.s0 + 2 * EIGHT)) return ALTERNATE;
  const bool joined = all(at == at.s0 + EIGHT || at == at.s7 - 7 + EIGHT);
  return joined && at.s7 > at.s0 + 7 ? TWO_RUNS : SCATTERED;
}

// Packs from[slow[i] + fast[j]] in blocks of 8 x 8, as row i and column j, or the other way if
// `turned`. Rows are `pitch` apart, and panels of NR columns `panel_pitch`.
OUTLINE void gather(local scalar *to, uint pitch, uint panel_pitch, global const scalar *from,
                    const uint *slow, uint slow_count, const uint *fast, uint fast_count,
                    bool turned) {
  uchar patterns[(KC + NC + MC) / 8];
  for (uint j = 0; j < fast_count; j += 8) patterns[j / 8] = pattern_of(vload8(0, fast + j));

  for (uint i = 0; i < slow_count; i += 8) {
    for (uint j = 0; j < fast_count; j += 8) {
      const uint *at = fast + j;
      scalar8 block[8];
#define READ_BLOCK(value)                                \
  _Pragma("unroll") for (uint r = 0; r < 8; r++) {       \
    global const scalar *line = from + slow[i + r];       \
    block[r] = value;                                    \
  }                                                      \
  break
#define HEAD vload8(0, line + at[0])
#define IN_FIRST_RUN JOIN(convert_, JOIN(INTEGER, 8))(vload8(0, at) == at[0] + EIGHT)
#define TAIL vload8(0, line + at[7] - 7)
      switch (patterns[j / 8]) {
        case RUN: READ_BLOCK(HEAD);
        case TWO_RUNS: READ_BLOCK(IN_FIRST_RUN ? HEAD : TAIL);
        case ALTERNATE: READ_BLOCK((scalar8)(HEAD.even, TAIL.odd));
        default:
          READ_BLOCK((scalar8)(line[at[0]], line[at[1]], line[at[2]], line[at[3]], line[at[4]],
                              line[at[5]], line[at[6]], line[at[7]]));
      }
      if (turned) transpose8(block);
      const uint row = turned ? j : i, column = turned ? i : j;
      local scalar *corner = to + row * pitch + column / NR * panel_pitch + column % NR;
#pragma unroll
      for (uint r = 0; r < 8; r++) *(local scalar8 *)(corner + r * pitch) = block[r];
    }
  }
}

// Where a band's results go.
typedef struct {
  global scalar *out;
  const uint *rows, *columns;
  const bool *dense;  // whether a panel's columns are one run
  uint row_count, column_count;
  scalar alpha;
  bool accumulate;
} Target;

OUTLINE void scatter(const scalar *sums, const Target *t, uint column) {
  const uint *columns = t->columns + column, width = min(t->column_count - column, (uint)NR);
  for (uint r = 0; r < t->row_count; r++) {
    global scalar *line = t->out + t->rows[r];
#pragma unroll 1
    for (uint c = 0; c < width; c++) {
      line[columns[c]] = sums[r * NR + c] + (t->accumulate ? line[columns[c]] : 0.0f);
    }
  }
}

// Multiplies `height` packed rows by one panel. `height` is a constant.
INLINE void multiply_panel(const uint height, local const scalar *a, local const scalar *b,
                           uint depth, const Target *t, uint column) {
  vector sums[MR][NV];
  const uint vectors = NV, last = t->row_count - 1;
  FOR_ROWS(r) PREFETCH(t->out + t->rows[min(r, last)] + t->columns[column + NR - 1]);
  accumulate_rows(height, vectors, a, A_PITCH, MR, b, depth, sums);

  if (t->dense[column / NR]) {
    FOR_ROWS(r) FOR_VECTORS(v) {
      if (r > last) continue;
      global scalar *cell = t->out + t->rows[r] + t->columns[column] + v * WIDTH;
      store_whole(t->alpha * sums[r][v] + (t->accumulate ? load_whole(cell) : ZERO), cell);
    }
  } else {
    vector spilled[MR * NV];
    FOR_ROWS(r) FOR_VECTORS(v) spilled[r * NV + v] = t->alpha * sums[r][v];
    scatter((const scalar *)spilled, t, column);
  }
}

OUTLINE void multiply_rows(local const scalar *a, local const scalar *b, uint depth, const Target t) {
  for (uint column = 0; column < t.column_count; column += NR) {
    local const scalar *panel = b + column * ROUND_UP(depth, 8);
    if (t.row_count <= 2) {
      multiply_panel(2, a, panel, depth, &t, column);
    } else if (t.row_count <= 4) {
      multiply_panel(4, a, panel, depth, &t, column);
    } else {
      multiply_panel(MR, a, panel, depth, &t, column);
    }
  }
}

kernel void contract(ARGUMENTS) {
  APPLY_OFFSETS;
  local scalar *packed_a = (local scalar *)blocks, *packed_b = packed_a + MC * A_PITCH;
  uint out_rows[MC], a_rows[MC], out_columns[NC], b_columns[NC], a_depths[KC], b_depths[KC];
  bool dense[NC / NR];

  const Tile tile = own_tile(&p);
  const uint m_end = min(p.m, tile.m0 + p.tile_m);
  const uint columns = min(p.n - tile.n0, p.tile_n), width = ROUND_UP(columns, NR);
  tabulate(out_columns, &p.columns, 0, 0, tile.n0, columns, width);
  tabulate(b_columns, &p.columns, 2, 0, tile.n0, columns, width);
  for (uint c = 0; c < width; c += NR) {
    uint strays = 0;
    for (uint i = 0; i < NR; i++) strays |= out_columns[c + i] - out_columns[c] - i;
    dense[c / NR] = strays == 0;
  }

  // Equal blocks, so that the last is not a sliver.
  const uint span = tile.k_end - tile.k0, steps = (span + KC - 1) / KC;
  const uint block_depth = ROUND_UP((span + steps - 1) / steps, 8);
  for (uint k0 = tile.k0; k0 < tile.k_end; k0 += block_depth) {
    const uint depth = min(tile.k_end - k0, block_depth), padded = ROUND_UP(depth, 8);
    tabulate(a_depths, &p.depth, 1, tile.starts.y, k0, depth, padded);
    tabulate(b_depths, &p.depth, 2, tile.starts.z, k0, depth, padded);
    if (p.b_along_depth) {
      gather(packed_b, NR, padded * NR, b, b_columns, width, b_depths, depth, true);
    } else {
      gather(packed_b, NR, padded * NR, b, b_depths, depth, b_columns, width, false);
    }

    for (uint m0 = tile.m0; m0 < m_end; m0 += MC) {
      // The register blocks cover an even number of rows.
      const uint rows = min(m_end - m0, (uint)MC), height = ROUND_UP(rows, 2);
      tabulate(out_rows, &p.rows, 0, tile.starts.x, m0, rows, rows);
      tabulate(a_rows, &p.rows, 1, 0, m0, rows, MC);
      if (p.a_along_depth) {
        gather(packed_a, A_PITCH, NR, a, a_rows, height, a_depths, depth, false);
      } else {
        gather(packed_a, A_PITCH, NR, a, a_depths, depth, a_rows, height, true);
      }
      for (uint r = 0; r < rows; r += MR) {
        const Target target = {
            out, out_rows + r, out_columns, dense, min(rows - r, (uint)MR), columns,
            p.alpha, p.accumulate || k0 > tile.k0,
        };
        multiply_rows(packed_a + r * A_PITCH, packed_b, depth, target);
      }
    }
  }
}

#endif
