// out = alpha * a * b, where the batch, the rows, the columns and the depth are each a nest of
// strided loops: the implicit GEMM of a convolution. A shape's strides are for out, a and b. Those
// of the depth may be negative, so cells are summed as uints, which wrap around.

typedef struct {
  uint3 starts;
  uint m0, n0, k0, k_end;
} Tile;

INLINE Tile own_tile(const Parameters *p) {
  const uint across = get_group_id(0) % p->tiles_n, band = get_group_id(0) / p->tiles_n;
  const uint down = band % p->tiles_m, layer = band / p->tiles_m, part = layer % p->parts;
  const uint copy = part * p->part_stride;
  const uint3 starts = (uint3)(p->starts[0] + copy, p->starts[1], p->starts[2]);
  const Tile tile = {
      starts + locate(&p->batch, 0, layer / p->parts),
      down * p->tile_m,
      across * p->tile_n,
      part * p->tile_k,
      min(p->k, (part + 1) * p->tile_k),
  };
  return tile;
}
