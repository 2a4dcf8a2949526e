// The transforms of Winograd's convolution: each tile `d` of each plane becomes MATRIX d MATRIX^T.
// The host defines MATRIX, which has TO rows and FROM columns, and EXPAND: whether the transform
// reads tiles of images and writes their 6 x 6 points, or the other way.
//
// In the CPU family a vector holds neighbouring planes. In the GPU family neighbouring work-items
// take neighbouring tiles.

#define TILE_STEP 4
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// Reads FROM values and writes TO, each `step` apart.
INLINE void transform(const vector *from, int from_step, vector *to, int to_step) {
  const float matrix[TO][FROM] = MATRIX;
  UNROLLED(i, TO) {
    vector sum = ZERO;
    UNROLLED(j, FROM) if (matrix[i][j] != 0.0f) sum += matrix[i][j] * from[j * from_step];
    to[i * to_step] = sum;
  }
}

#if WIDTH > 1
// Turns four neighbouring columns of WIDTH planes into a vector for each column, and back.
INLINE void load_columns(vector *columns, global const float *cell, size_t plane_stride) {
  float4 runs[WIDTH];
  float lanes[WIDTH];
  UNROLLED(i, WIDTH) runs[i] = vload4(0, cell + i * plane_stride);
#define COLUMN(c)                              \
  UNROLLED(i, WIDTH) lanes[i] = runs[i].s##c;  \
  columns[c] = load_whole(lanes);
  COLUMN(0) COLUMN(1) COLUMN(2) COLUMN(3)
}

INLINE void store_columns(const vector *columns, global float *cell, size_t plane_stride) {
  float lanes[4][WIDTH];
  UNROLLED(c, 4) store_whole(columns[c], lanes[c]);
  UNROLLED(i, WIDTH) {
    const float4 run = (float4)(lanes[0][i], lanes[1][i], lanes[2][i], lanes[3][i]);
    vstore4(run, 0, cell + i * plane_stride);
  }
}
#endif

INLINE vector load_planes(global const float *cell, uint stride, uint count) {
  if (WIDTH == 1 || count < WIDTH) return load(cell, stride, count);
  float lanes[WIDTH];
  UNROLLED(i, WIDTH) lanes[i] = cell[(size_t)i * stride];
  return load_whole(lanes);
}

kernel void winograd(ARGUMENTS) {
  APPLY_OFFSETS;
  const uint vectors = (p.planes + WIDTH - 1) / WIDTH;

  FOR_ITEM_TASKS(task) {
    const uint own = WIDTH == 1 ? task % p.tiles : task / vectors;
    const uint plane = WIDTH == 1 ? task / p.tiles : task % vectors * WIDTH;
    const uint tile = p.first_tile + own, band = tile / p.tiles_across, count = p.planes - plane;
    const int top = p.top + (int)(band % p.tiles_down) * TILE_STEP;
    const int left = p.left + (int)(tile % p.tiles_across) * TILE_STEP;
    global float *image = images + p.origin + (size_t)plane * p.plane_stride +
                          (size_t)(band / p.tiles_down) * p.sample_stride;
    global float *first =
        points + (size_t)own * p.tile_stride + (size_t)plane * p.point_plane_stride;
#define PIXEL(i, j) (image + ((top + (i)) * p.row_stride + (left + (j)) * p.column_stride))
#define POINT(i, j) (first + (size_t)((i) * 6 + (j)) * p.point_stride)
#define HAS_ROW(i) ((uint)(top + (i)) < p.height)
#define HAS_COLUMN(j) ((uint)(left + (j)) < p.width)
    const int side = EXPAND ? FROM : TO;
    const bool whole = side >= 4 && count >= WIDTH && p.column_stride == 1 && left >= 0 &&
                       HAS_COLUMN(side - 1) && !p.accumulate;
    vector line[6], halfway[6 * 6];

#if EXPAND
#pragma unroll 1
    for (int i = 0; i < FROM; i++) {
#if WIDTH > 1 && FROM >= 4
      if (whole && HAS_ROW(i)) {
        load_columns(line + FROM - 4, PIXEL(i, FROM - 4), p.plane_stride);
        load_columns(line, PIXEL(i, 0), p.plane_stride);
      } else
#endif
      {
        UNROLLED(j, FROM) {
          const bool inside = HAS_ROW(i) && HAS_COLUMN(j);
          line[j] = inside ? load_planes(PIXEL(i, j), p.plane_stride, count) : ZERO;
        }
      }
      transform(line, 1, halfway + i * 6, 1);
    }
    for (int j = 0; j < 6; j++) {
      transform(halfway + j, 6, line, 1);
      UNROLLED(i, 6) store(line[i], POINT(i, j), 1, count);
    }
#else
    for (int j = 0; j < 6; j++) {
      UNROLLED(i, 6) line[i] = load(POINT(i, j), 1, count);
      transform(line, 1, halfway + j, 6);
    }
    const uint own_bias = plane * p.bias_stride;
    const vector shift = p.bias_given ? load(bias + own_bias, p.bias_stride, count) : ZERO;
    for (int i = 0; i < TO && HAS_ROW(i); i++) {
      transform(halfway + i * 6, 1, line, 1);
      UNROLLED(j, TO) line[j] = p.alpha * line[j] + shift;
#if WIDTH > 1
      if (whole) {
        store_columns(line, PIXEL(i, 0), p.plane_stride);
        continue;
      }
#endif
      UNROLLED(j, TO) {
        if (!HAS_COLUMN(j)) continue;
        if (p.accumulate) line[j] += load_planes(PIXEL(i, j), p.plane_stride, count);
        store(line[j], PIXEL(i, j), p.plane_stride, count);
      }
    }
#endif
  }
}
