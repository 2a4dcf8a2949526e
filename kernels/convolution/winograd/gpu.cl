// The transforms of tiles for GPUs, between which the products are a batched GEMM. A work-item takes
// one tile of one plane, and its neighbours the next tiles. Points are laid out as points x planes x
// tiles. The host defines TRANSFORM, the function to apply; SIDE, that of the tiles of the images;
// and EXPAND: whether it reads those and writes their points, or the other way.

kernel void winograd(ARGUMENTS) {
  APPLY_OFFSETS;
  const Images at = p.layout;
  FOR_ITEM_TASKS(task) {
    const uint plane = task / p.tiles, tile = p.first_tile + task % p.tiles;
    const uint band = tile / p.tiles_across;
    const uint top = band % p.tiles_down * STEP - p.pads[0];
    const uint left = tile % p.tiles_across * STEP - p.pads[1];
    const uint corner =
        band / p.tiles_down * at.sample + plane * at.plane + top * at.row + left * at.column;
#define PIXEL(i, j) images[corner + (i) * at.row + (j) * at.column]
#define IS_INSIDE(i, j) (top + (i) < at.height && left + (j) < at.width)
#define POINT(i) points[task + (size_t)(i) * p.point_stride]
    float d[POINTS];
#if EXPAND
    UNROLLED(i, SIDE) UNROLLED(j, SIDE) d[6 * i + j] = IS_INSIDE(i, j) ? PIXEL(i, j) : 0.0f;
    TRANSFORM(d);
    UNROLLED(i, POINTS) POINT(i) = d[i];
#else
    UNROLLED(i, POINTS) d[i] = POINT(i);
    TRANSFORM(d);
    const float shift = p.bias_given ? bias[plane * p.bias_stride] : 0.0f;
    UNROLLED(i, SIDE) UNROLLED(j, SIDE) {
      if (!IS_INSIDE(i, j)) continue;
      const float result = p.alpha * d[6 * i + j] + (p.accumulate ? PIXEL(i, j) : shift);
      PIXEL(i, j) = ACTIVATED(p, result);
    }
#endif
  }
}
