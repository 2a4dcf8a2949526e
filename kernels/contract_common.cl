// out = alpha * a * b, where the batch, the rows, the columns and the depth are each a nest of
// strided loops: the implicit GEMM of a convolution. A shape's strides are for out, a and b. Those
// of the depth may be negative, so cells are summed as uints, which wrap around.

typedef struct {
  uint m, n, k;
  uint tile_m, tile_n, tile_k;  // the part of the product for one work-group
  uint tiles_m, tiles_n;
  uint parts, part_stride;      // each part of the depth goes to its own copy of `out`
  uint offsets[3];
  uint a_along_depth, b_along_depth;  // whether neighbours in memory are neighbours in depth
  uint accumulate;
  float alpha;
  Shape batch, rows, columns, depth;
} Contraction;

typedef struct {
  uint3 starts;
  uint m0, n0, k0, k_end;
} Tile;

INLINE Tile own_tile(const Contraction *p) {
  const uint across = get_group_id(0) % p->tiles_n, band = get_group_id(0) / p->tiles_n;
  const uint down = band % p->tiles_m, layer = band / p->tiles_m, part = layer % p->parts;
  const uint copy = part * p->part_stride;
  const uint3 offsets = (uint3)(p->offsets[0] + copy, p->offsets[1], p->offsets[2]);
  const Tile tile = {
      offsets + locate(&p->batch, 0, layer / p->parts),
      down * p->tile_m,
      across * p->tile_n,
      part * p->tile_k,
      min(p->k, (part + 1) * p->tile_k),
  };
  return tile;
}
