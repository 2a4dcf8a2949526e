// Reads and writes elements of any type as scalars, converting as the host does. The host numbers
// the types: OWN_TYPE is the scalar's, HALF_TYPE that of halves, and EACH_INTEGER_TYPE and
// EACH_FLOATING_TYPE list the others. Where a type is a constant, only its own code is left.

INLINE scalar read_as(uint type, global const uchar *start, size_t cell) {
#define READ_CASE(number, element) \
  case number: return (scalar)((global const element *)start)[cell];
  switch (type) {
    EACH_INTEGER_TYPE(READ_CASE)
    EACH_FLOATING_TYPE(READ_CASE)
    default: return (scalar)vload_half(cell, (global const half *)start);
  }
}

// Fractions are cut towards zero, and integers wrap around.
INLINE void write_as(uint type, scalar value, global uchar *start, size_t cell) {
#define WRITE_CASE(number, element, converted) \
  case number: ((global element *)start)[cell] = (element)(converted); break;
#define WRITE_INTEGER(number, element) WRITE_CASE(number, element, convert_long_sat(value))
#define WRITE_FLOATING(number, element) WRITE_CASE(number, element, value)
  switch (type) {
    EACH_INTEGER_TYPE(WRITE_INTEGER)
    EACH_FLOATING_TYPE(WRITE_FLOATING)
    default: vstore_half_rte((float)value, cell, (global half *)start);
  }
}

// A kernel for every type keeps the loops out of line, which makes it much quicker to compile.
#if defined(TYPES_VARY) && WIDTH > 1
#define CONVERTER OUTLINE
#define IS_WHOLE(stride, n) false
#else
#define CONVERTER INLINE
#define IS_WHOLE(stride, n) (WIDTH == 1 || (stride == 1 && n >= WIDTH))
#endif

CONVERTER vector load_converted(uint type, global const uchar *start, size_t cell, uint stride,
                                uint n) {
  scalar lanes[WIDTH];
  if (IS_WHOLE(stride, n)) {
#pragma unroll
    for (uint i = 0; i < WIDTH; i++) lanes[i] = read_as(type, start, cell + i);
    return load_whole(lanes);
  }
  scalar some[WIDTH];
#pragma unroll 1
  for (uint i = 0; i < WIDTH; i++) {
    some[i] = read_as(type, start, cell + (size_t)min(i, n - 1) * stride);
  }
  return load_whole(some);
}

CONVERTER void store_converted(uint type, vector value, global uchar *start, size_t cell,
                               uint stride, uint n) {
  scalar lanes[WIDTH], some[WIDTH];
  if (IS_WHOLE(stride, n)) {
    store_whole(value, lanes);
#pragma unroll
    for (uint i = 0; i < WIDTH; i++) write_as(type, lanes[i], start, cell + i);
    return;
  }
  store_whole(value, some);
#pragma unroll 1
  for (uint i = 0; i < min(n, (uint)WIDTH); i++) {
    write_as(type, some[i], start, cell + (size_t)i * stride);
  }
}

// As `load` and `store`, from `cell` of a buffer of that type.
INLINE vector load_as(uint type, global const void *start, size_t cell, uint stride, uint n) {
  if (type == OWN_TYPE) return load((global const scalar *)start + cell, stride, n);
  return load_converted(type, start, cell, stride, n);
}

INLINE void store_as(uint type, vector value, global void *start, size_t cell, uint stride, uint n) {
  if (type == OWN_TYPE) {
    store(value, (global scalar *)start + cell, stride, n);
  } else {
    store_converted(type, value, start, cell, stride, n);
  }
}
