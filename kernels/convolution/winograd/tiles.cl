// How a GPU cuts images into tiles, between whose transforms the products are a batched GEMM. A
// work-item takes one tile of one plane, and its neighbours the next tiles. Points are laid out as
// points x planes x tiles. Filters count as images of one tile.

typedef struct {
  uint plane, top, left;
  // The cells of its first pixel, which may lie in the padding, and of its first point.
  uint corner, point;
} Tile;

INLINE Tile tile_of(const Tiling t, uint task) {
  const uint plane = task / t.tiles, own = task % t.tiles, tile = t.first_tile + own;
  const uint band = tile / t.across;
  const uint top = band % t.down * STEP - t.pad_top, left = tile % t.across * STEP - t.pad_left;
  const Images at = t.images;
  const uint start = t.origin + band / t.down * at.sample + plane * at.plane;
  return (Tile){plane, top, left, start + top * at.row + left * at.column, plane * t.pitch + own};
}

// These name a `Tiling t` and a `Tile tile`.
#define CELL(i, j) (tile.corner + (i) * t.images.row + (j) * t.images.column)
#define IS_INSIDE(i, j) (tile.top + (i) < t.images.height && tile.left + (j) < t.images.width)
#define POINT(i) (tile.point + (i) * t.point_stride)
