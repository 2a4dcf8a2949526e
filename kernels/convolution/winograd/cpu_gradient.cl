// The gradient of the filters by Winograd's method, for CPUs. A work-item sums the points of one
// frame of a block of filters over its part of the regions, and transforms them back itself.

OUTLINE void expand_planes(bool is_input, Points to, local vector *pixels, global const float *images,
                           Range planes, const Parameters *p, const Region *region, uint tap) {
  const Images *at = is_input ? &p->x : &p->y;
  for (uint i = 0; i < planes.count; i += WIDTH, to.start += to.rows) {
    global const float *first = images + (size_t)(planes.first + i) * at->plane;
    if (is_input) {
      expand(true, to, pixels, first, planes.count - i, at, p->y.frames, &p->tiling, region, tap);
    } else {
      expand(false, to, pixels, first, planes.count - i, at, p->y.frames, &p->tiling, region, 0);
    }
  }
}

OUTLINE void multiply_points(Points sums, Points inputs, Points slopes, uint planes, uint vectors,
                             bool adds) {
  for (uint point = 0; point < POINTS; point++) {
    for (uint v = 0; v < vectors; v += MOST_VECTORS) {
      const Product product = {
          one_point(inputs, point, 0), one_point(sums, point, v),
          one_point(slopes, point, v).start, slopes.rows,
          planes, slopes.rows, adds,
      };
      multiply_panel(&product, vectors - v);
    }
  }
}

// Writes the filters from `inputs` planes to one vector of outputs. Their frames are dense.
OUTLINE void write_filters(Points from, local vector *taps, global float *to, const Parameters *p,
                           uint inputs, uint outputs) {
  const Images as_image = {.plane = p->filters.sample, .row = p->filters.plane, .column = 1};
  const Range rows = {0, inputs}, columns = {0, TAPS * TAPS};
  if (p->accumulate) read_pixels(taps, to, &as_image, outputs, rows, columns);
  for (uint input = 0; input < inputs; input++, from.start++) {
    vector d[POINTS];
    UNROLLED(i, POINTS) d[i] = from.start[i * from.point];
    points_to_filter(d);
    UNROLLED(i, TAPS) UNROLLED(j, TAPS) {
      local vector *tap = taps + (input * TAPS + i) * TAPS + j;
      *tap = p->alpha * d[6 * i + j] + (p->accumulate ? *tap : ZERO);
    }
  }
  write_pixels(taps, to, &as_image, outputs, rows, columns);
}

kernel void winograd_gradient(ARGUMENTS) {
  APPLY_OFFSETS;
  const Tiling g = p.tiling;
  const uint across = (p.x.planes + g.inputs - 1) / g.inputs, band = get_group_id(0) / across;
  const uint down = (p.y.planes + g.outputs - 1) / g.outputs, layer = band / down;
  const Range inputs = range_of(get_group_id(0) % across, g.inputs, p.x.planes);
  const Range outputs = range_of(band % down, g.outputs, p.y.planes);
  const uint tap = layer % p.filters.frames, part = layer / p.filters.frames;
  const ulong regions = g.regions[0] * g.regions[1] * g.regions[2];
  const uint first = part * regions / p.parts, end = (part + 1) * regions / p.parts;

  const uint vectors = vectors_of(outputs.count);
  Points sums = points_at(blocks, whole_bands(inputs.count), vectors);
  local vector *after_sums = blocks + POINTS * sums.point;
  for (uint number = first; number < end; number++) {
    const Region region = region_of(&g, &p.y, number);
    const Points xs = points_at(after_sums, region.tiles, vectors_of(inputs.count));
    const Points slopes = points_at(xs.start + POINTS * xs.point, region.tiles, vectors);
    local vector *pixels = slopes.start + POINTS * slopes.point;
    expand_planes(true, xs, pixels, input, inputs, &p, &region, tap);
    expand_planes(false, slopes, pixels, output_gradient, outputs, &p, &region, 0);
    multiply_points(sums, xs, slopes, inputs.count, vectors, number > first);
  }

  out += (size_t)part * p.part_stride + tap * p.filters.frame + inputs.first * p.filters.plane;
  for (uint i = 0; i < outputs.count; i += WIDTH, sums.start += sums.rows) {
    global float *to = out + (size_t)(outputs.first + i) * p.filters.sample;
    write_filters(sums, after_sums, to, &p, inputs.count, outputs.count - i);
  }
}
