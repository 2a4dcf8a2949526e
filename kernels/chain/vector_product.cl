// Products of one row of `a` and a matrix, in batches. They read the matrix once, in the order in
// which it lies. A row of the stage is `piece` results of one batch.

#define DOTS_AT_ONCE 4
#define ROWS_AT_ONCE 8

DEFINE_LANE_REDUCTION(sum_of_lanes, x + y)

// For a matrix with dense columns, and a dense `a`.
OUTLINE void add_columns(scalar *sums, global const scalar *a, global const scalar *b, size_t pitch,
                         uint depth, uint columns) {
  PLAIN_LOOP for (uint c = 0; c < columns; c += DOTS_AT_ONCE) {
    global const scalar *lines[DOTS_AT_ONCE];
    vector dots[DOTS_AT_ONCE];
#define FOR_DOTS(i) _Pragma("unroll") for (uint i = 0; i < DOTS_AT_ONCE; i++)
    FOR_DOTS(i) lines[i] = b + min(c + i, columns - 1) * pitch, dots[i] = ZERO;
    size_t k = 0;
    PLAIN_LOOP for (; k + WIDTH <= depth; k += WIDTH) {
      const vector x = load_whole(a + k);
      FOR_DOTS(i) dots[i] += x * load_whole(lines[i] + k);
    }
    FOR_DOTS(i) sums[c + i] = sum_of_lanes(dots[i]);
    PLAIN_LOOP for (; k < depth; k++) FOR_DOTS(i) sums[c + i] += a[k] * lines[i][k];
  }
}

// For a matrix with dense rows.
OUTLINE void add_rows(vector *sums, global const scalar *a, size_t a_step, global const scalar *b,
                      size_t pitch, uint depth, uint columns) {
  const uint whole = columns / WIDTH, rest = columns % WIDTH;
  PLAIN_LOOP for (uint v = 0; v < whole + (rest > 0); v++) sums[v] = ZERO;
  size_t k = 0;
  PLAIN_LOOP for (; k + ROWS_AT_ONCE <= depth; k += ROWS_AT_ONCE) {
    scalar weights[ROWS_AT_ONCE];
#define FOR_WEIGHTS(i) _Pragma("unroll") for (uint i = 0; i < ROWS_AT_ONCE; i++)
    FOR_WEIGHTS(i) weights[i] = a[(k + i) * a_step];
    global const scalar *line = b + k * pitch;
    PLAIN_LOOP for (uint v = 0; v < whole; v++, line += WIDTH) {
      vector sum = ZERO;
      FOR_WEIGHTS(i) sum += weights[i] * load_whole(line + i * pitch);
      sums[v] += sum;
    }
  }
  PLAIN_LOOP for (; k < depth; k++) {
    PLAIN_LOOP for (uint v = 0; v < whole; v++) {
      sums[v] += a[k * a_step] * load_whole(b + k * pitch + v * WIDTH);
    }
  }
  PLAIN_LOOP for (uint c = whole * WIDTH; c < columns; c++) {
    scalar sum = 0;
    PLAIN_LOOP for (k = 0; k < depth; k++) sum += a[k * a_step] * b[k * pitch + c];
    ((scalar *)sums)[c] = sum;
  }
}

STAGE(run_vector_product, ProductStage) {
  const uint pieces = (s->n + s->piece - 1) / s->piece;
  vector sums[MAX_PIECE / WIDTH + 1];
  FOR_OWN_ROWS(row, s->batches * pieces) {
    const size_t batch = (uint)row / pieces, n0 = (uint)row % pieces * s->piece;
    const uint columns = min(s->n - (uint)n0, s->piece);
    Block t = block_of(stage, s, part);
    t.out += batch * s->out.batch + n0 * t.out_column;
    t.addend += batch * s->addend.batch + n0 * t.addend_column;
    t.a += batch * s->a.batch;
    t.b += batch * s->b.batch + n0 * s->b.column;
    if (t.b_row == 1 && t.a_column == 1) {
      sums[(columns - 1) / WIDTH] = ZERO;
      add_columns((scalar *)sums, t.a, t.b, s->b.column, s->k, columns);
    } else {
      add_rows(sums, t.a, t.a_column, t.b, t.b_row, s->k, columns);
    }
    store_sums(&t, 0, sums, columns);
  }
}
