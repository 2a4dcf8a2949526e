// Winograd's convolution for CPUs. A work-item takes a region of tiles and a block of output planes
// from the input to the output, so their points never leave its cache.

OUTLINE void expand_input(Points to, local vector *pixels, global const float *planes, uint count,
                          const Parameters *p, const Region *region, uint tap) {
  expand(true, to, pixels, planes, count, &p->x, p->y.frames, &p->tiling, region, tap);
}

// `filters` are those of the first point, panel and input.
OUTLINE void multiply_points(Points sums, Points inputs, global const vector *filters,
                             const Parameters *p, uint depth, uint vectors, bool adds) {
  const ptrdiff_t panel = (ptrdiff_t)p->taps_deep * p->x.planes * MOST_VECTORS;
  const ptrdiff_t next_point = p->point_stride / WIDTH;
  for (uint point = 0; point < POINTS; point++, filters += next_point) {
    for (uint v = 0; v < vectors; v += MOST_VECTORS) {
      const ptrdiff_t own = v / MOST_VECTORS * panel;
      const Product product = {
          one_point(inputs, point, 0), one_point(sums, point, v),
          filters + own, v + MOST_VECTORS < vectors ? panel : next_point - own,
          inputs.rows, depth, adds,
      };
      multiply_panel(&product, vectors - v);
    }
  }
}

// Writes the region of one vector of planes.
OUTLINE void write_output(Points from, local vector *pixels, global float *planes, uint count,
                          vector shift, const Parameters *p, const Region *region) {
  const Range rows = region->rows, columns = region->columns;
  const uint down = p->tiling.dilations[1], across = p->tiling.dilations[2];
  // The pixel after the last takes what falls outside.
  const uint outside = rows.count * columns.count;
  for (uint n = 0; n < region->images.count; n++) {
    uint ys[6], xs[6];
    FOR_TILES(y, rows.count, down) {
      find_places(ys, rows.first + y, down, rows, columns.count, outside);
      FOR_TILES(x, columns.count, across) {
        find_places(xs, columns.first + x, across, columns, 1, outside);
        vector d[POINTS];
        UNROLLED(i, POINTS) d[i] = from.start[i * from.point];
        points_to_output(d);
        UNROLLED(i, STEP) UNROLLED(j, STEP) {
          const vector result = d[6 * i + j] + shift;
          pixels[min(ys[i] + xs[j], outside)] = ACTIVATED(*p, result);
        }
        from.start++;
      }
    }
    const uint image = region->images.first + n;
    const uint cell = image / p->y.frames * p->y.sample + image % p->y.frames * p->y.frame;
    write_pixels(pixels, planes + cell, &p->y, count, rows, columns);
  }
}

kernel void winograd(ARGUMENTS) {
  APPLY_OFFSETS;
  const Tiling g = p.tiling;
  const uint regions = g.regions[0] * g.regions[1] * g.regions[2];
  const Region region = region_of(&g, &p.y, get_group_id(0) % regions);
  const Range outputs = range_of(get_group_id(0) / regions, g.outputs, p.y.planes);
  const uint vectors = vectors_of(outputs.count);
  const Points inputs = points_at(blocks, region.tiles, vectors_of(g.inputs));
  Points sums = points_at(blocks + POINTS * inputs.point, whole_bands(region.tiles), vectors);
  local vector *pixels = sums.start + POINTS * sums.point;

  global const vector *own_filters = (global const vector *)filters +
                                     (size_t)outputs.first / WIDTH * p.taps_deep * p.x.planes;
  for (uint tap = 0; tap < p.taps_deep; tap++) {
    for (uint first = 0; first < p.x.planes; first += g.inputs) {
      const uint depth = min(p.x.planes - first, g.inputs);
      Points to = inputs;
      for (uint i = 0; i < depth; i += WIDTH, to.start += to.rows) {
        expand_input(to, pixels, input + (size_t)(first + i) * p.x.plane, depth - i, &p, &region,
                     tap);
      }
      multiply_points(sums, inputs, own_filters + (tap * p.x.planes + first) * MOST_VECTORS, &p,
                      depth, vectors, tap + first > 0);
    }
  }
  for (uint i = 0; i < outputs.count; i += WIDTH, sums.start += sums.rows) {
    const size_t plane = outputs.first + i, count = outputs.count - i;
    const vector shift =
        p.bias_given ? load(bias + plane * p.bias_stride, p.bias_stride, count) : ZERO;
    write_output(sums, pixels, out + plane * p.y.plane, count, shift, &p, &region);
  }
}
