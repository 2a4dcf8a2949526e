// Moves a CPU work-item's tiles between images and their points. A vector holds one pixel of WIDTH
// planes, so the pixels that a region covers are first transposed into local memory.

// Places along one dimension.
typedef struct {
  uint first, count;
} Range;

// The results that a work-item takes at a time. An image is one frame of one sample.
typedef struct {
  Range images, rows, columns;
  uint tiles;
} Region;

INLINE Range range_of(uint number, uint size, uint total) {
  return (Range){number * size, min(total - number * size, size)};
}

// A dilated tile takes every `dilation`th place, so that many of them interleave.
INLINE uint tiles_along(uint count, uint dilation) {
  return count / (STEP * dilation) * dilation + min(count % (STEP * dilation), dilation);
}

#define FOR_TILES(place, count, dilation)                                     \
  for (uint place##0 = 0; place##0 < (count); place##0 += STEP * (dilation))  \
    for (uint place = place##0; place < min(place##0 + (dilation), (count)); place++)

INLINE Region region_of(const Tiling *g, const Images *results, uint number) {
  const uint band = number / g->regions[2];
  Region region = {
      range_of(band / g->regions[1], g->region[0], results->samples * results->frames),
      range_of(band % g->regions[1], g->region[1], results->height),
      range_of(number % g->regions[2], g->region[2], results->width),
  };
  region.tiles = region.images.count * tiles_along(region.rows.count, g->dilations[1]) *
                 tiles_along(region.columns.count, g->dilations[2]);
  return region;
}

// The places of an image that are `pad` before `range`, and reach further.
INLINE Range clipped(Range range, int pad, uint reach, uint size) {
  const int first = clamp((int)range.first - pad, 0, (int)size);
  const int end = clamp((int)(range.first + range.count + reach) - pad, first, (int)size);
  return (Range){first, end - first};
}

// Rows that follow each other in memory are moved as one run. The last square of a run overlaps the
// one before it.
#define FOR_RUNS_OF(at, rows, columns)                                             \
  const bool joined = columns.count * at->column == at->row;                       \
  const uint length = columns.count * (joined ? rows.count : 1);                   \
  image += (size_t)rows.first * at->row + (size_t)columns.first * at->column;      \
  for (uint run = 0; run < (joined ? 1 : rows.count); run++, image += at->row, pixels += length)

// Lanes past the last of `planes` repeat it.
OUTLINE void read_pixels(local vector *pixels, global const float *image, const Images *at,
                         uint planes, Range rows, Range columns) {
  FOR_RUNS_OF(at, rows, columns) {
    if (at->column != 1 || length < WIDTH) {
      for (uint i = 0; i < length; i++) pixels[i] = load(image + i * at->column, at->plane, planes);
      continue;
    }
    for (uint i = 0; i < length; i += WIDTH) {
      const uint first = min(i, length - WIDTH);
      vector square[WIDTH];
      FOR_LANES(j) square[j] = load_whole(image + first + (size_t)min(j, planes - 1) * at->plane);
      transpose_vectors(square);
      FOR_LANES(j) (pixels + first)[j] = square[j];
    }
  }
}

OUTLINE void write_pixels(local const vector *pixels, global float *image, const Images *at,
                          uint planes, Range rows, Range columns) {
  FOR_RUNS_OF(at, rows, columns) {
    if (at->column != 1 || length < WIDTH) {
      for (uint i = 0; i < length; i++) store(pixels[i], image + i * at->column, at->plane, planes);
      continue;
    }
    for (uint i = 0; i < length; i += WIDTH) {
      const uint first = min(i, length - WIDTH);
      vector square[WIDTH];
      FOR_LANES(j) square[j] = (pixels + first)[j];
      transpose_vectors(square);
      FOR_LANES(j) if (j < planes) store_whole(square[j], image + first + (size_t)j * at->plane);
    }
  }
}

// Of a tile's six places from `first` on, each one's step into `range` times `scale`. Those outside
// give `outside`.
INLINE void find_places(uint places[6], uint first, uint dilation, Range range, uint scale,
                        uint outside) {
  UNROLLED(i, 6) {
    const uint place = first + i * dilation - range.first;
    places[i] = place < range.count ? place * scale : outside;
  }
}

// Points x vectors of planes x rows, where a row is a tile, or a filter's input.
typedef struct {
  local vector *start;
  size_t point, rows;
} Points;

INLINE Points points_at(local vector *start, uint rows, uint vectors) {
  // Odd, so that each point starts in another cache set.
  return (Points){start, rows * vectors | 1, rows};
}

// Transforms the region's tiles of one vector of planes: those of the input under frame `tap` of the
// filters, or those of the output's gradient. `is_input` is a constant.
INLINE void expand(const bool is_input, Points to, local vector *pixels, global const float *planes,
                   uint count, const Images *at, uint frames, const Tiling *g, const Region *region,
                   uint tap) {
  const uint reach = is_input ? TAPS - 1 : 0, down = g->dilations[1], across = g->dilations[2];
  const int3 pads = is_input ? vload3(0, g->pads) : (int3)(0);
  const Range rows = clipped(region->rows, pads.y, reach * down, at->height);
  const Range columns = clipped(region->columns, pads.z, reach * across, at->width);
  for (uint n = 0; n < region->images.count; n++) {
    const uint image = region->images.first + n;
    const uint frame = image % frames + tap * g->dilations[0] - pads.x;
    // The pixel after the last is the padding.
    const uint padding = frame < at->frames ? rows.count * columns.count : 0;
    if (padding > 0) {
      read_pixels(pixels, planes + (image / frames * at->sample + frame * at->frame), at, count,
                  rows, columns);
    }
    pixels[padding] = ZERO;
    uint ys[6], xs[6];
    FOR_TILES(y, region->rows.count, down) {
      find_places(ys, region->rows.first + y - pads.y, down, rows, columns.count, padding);
      FOR_TILES(x, region->columns.count, across) {
        find_places(xs, region->columns.first + x - pads.z, across, columns, 1, padding);
        vector d[POINTS];
        UNROLLED(i, 6) UNROLLED(j, 6) d[6 * i + j] = pixels[min(ys[i] + xs[j], padding)];
        if (is_input) {
          input_to_points(d);
        } else {
          gradient_to_points(d);
        }
        UNROLLED(j, 6) UNROLLED(i, 6) to.start[(6 * i + j) * to.point] = d[6 * i + j];
        to.start++;
      }
    }
  }
}
