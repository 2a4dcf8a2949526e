// Tables of cells, through which a CPU's work-item reads and writes a contraction's operands.

#if CPU_TILES

// Entries past a table's end, so that whole vectors and register blocks can be read.
#define SLACK (2 * WIDTH)
#define EIGHT ((uint8)(0, 1, 2, 3, 4, 5, 6, 7))
typedef WIDE(uint) cells;

// Each operand's cells for some steps of a shape.
typedef struct {
  uint of[3][MOST_STEPS + SLACK];
} Table;

// The last entry repeats through the slack.
OUTLINE void tabulate(Table *table, const Shape *shape, uint3 at, uint first, uint count) {
  uint places[MAX_AXES] = {0};
  for (uint d = 0; d < shape->rank; d++) {
    places[d] = first % shape->axes[d].size;
    first /= shape->axes[d].size;
    if (d > 0) at += places[d] * vload3(0, shape->axes[d].strides);
  }
  const Axis inner = shape->axes[0];
  for (uint i = 0, place = places[0]; i < count; place = 0) {
    const uint end = min(count, i + max(inner.size, 1u) - place);
    for (; i < end; i += 8, place += 8) {
      vstore8(at.x + (place + EIGHT) * inner.strides[0], 0, table->of[0] + i);
      vstore8(at.y + (place + EIGHT) * inner.strides[1], 0, table->of[1] + i);
      vstore8(at.z + (place + EIGHT) * inner.strides[2], 0, table->of[2] + i);
    }
    i = end;
    for (uint d = 1; d < shape->rank; d++) {
      at += vload3(0, shape->axes[d].strides);
      if (++places[d] < shape->axes[d].size) break;
      at -= places[d] * vload3(0, shape->axes[d].strides);
      places[d] = 0;
    }
  }
  for (uint operand = 0; operand < 3; operand++) {
    uint *end = table->of[operand] + count;
    for (uint i = 0; i < SLACK; i += 8) vstore8((uint8)(end[-1]), 0, end + i);
  }
}

// How WIDTH cells lie. Two loads, from the first and up to the last, cover all but the scattered.
enum { RUN, TWO_RUNS, ALTERNATE, SCATTERED };
#define STEPS WIDE(convert_uint)(LANES)

INLINE uint pattern_of(const uint *table) {
  const cells at = load_whole(table);
  const uint first = table[0], tail = table[WIDTH - 1] - (WIDTH - 1);
  if (!ANY(at != first + STEPS)) return RUN;
  if (!ANY(at != first + 2 * STEPS)) return ALTERNATE;
  const bool joined = !ANY((at != first + STEPS) & (at != tail + STEPS));
  return joined && (int)(tail - first) > 0 ? TWO_RUNS : SCATTERED;
}

// to[i * pitch] = from[slow[i] + fast[lane]], for `count` vectors.
OUTLINE void gather(local vector *to, uint pitch, global const scalar *from, const uint *slow,
                    uint count, const uint *fast) {
  const uint first = fast[0], tail = fast[WIDTH - 1] - (WIDTH - 1);
#define EACH(value) \
  _Pragma("unroll 1") for (uint i = 0; i < count; i++, to += pitch) *to = value; \
  return
#define HEAD load_whole(from + (slow[i] + first))
#define TAIL load_whole(from + (slow[i] + tail))
  const integers in_head = convert_integers(load_whole(fast) == first + STEPS);
  switch (pattern_of(fast)) {
    case RUN: EACH(HEAD);
    case TWO_RUNS: EACH(in_head ? HEAD : TAIL);
    case ALTERNATE: EACH((vector)(HEAD.even, TAIL.odd));
  }
  for (uint i = 0; i < count; i++, to += pitch) {
    scalar lanes[WIDTH];
    FOR_LANES(lane) lanes[lane] = from[slow[i] + fast[lane]];
    *to = load_whole(lanes);
  }
}

// Transposes WIDTH vectors that lie `pitch` apart.
#define TRANSPOSE_IN_PLACE(vectors, pitch)            \
  {                                                   \
    vector square[WIDTH];                             \
    FOR_LANES(i) square[i] = (vectors)[i * (pitch)];  \
    transpose_vectors(square);                        \
    FOR_LANES(i) (vectors)[i * (pitch)] = square[i];  \
  }

#endif
