// Transposes of 8 x 8 scalars, for the CPU family.

// `halves[i]` holds the left halves of rows i and i + 4, and `halves[i + 4]` their right halves.
INLINE void columns_from_halves(const scalar8 halves[8], scalar8 columns[8]) {
  scalar8 t[8];
#pragma unroll
  for (int i = 0; i < 8; i += 2) {
    const scalar8 x = halves[i], y = halves[i + 1];
    t[i] = (scalar8)(x.s0, y.s0, x.s1, y.s1, x.s4, y.s4, x.s5, y.s5);
    t[i + 1] = (scalar8)(x.s2, y.s2, x.s3, y.s3, x.s6, y.s6, x.s7, y.s7);
  }
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const scalar8 x = t[i / 2 * 4 + i % 2], y = t[i / 2 * 4 + i % 2 + 2];
    columns[2 * i] = (scalar8)(x.s01, y.s01, x.s45, y.s45);
    columns[2 * i + 1] = (scalar8)(x.s23, y.s23, x.s67, y.s67);
  }
}

// In place, for rows that are already in registers.
INLINE void transpose8(scalar8 rows[8]) {
  scalar8 halves[8];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    halves[i] = (scalar8)(rows[i].lo, rows[i + 4].lo);
    halves[i + 4] = (scalar8)(rows[i].hi, rows[i + 4].hi);
  }
  columns_from_halves(halves, rows);
}

// Gives the columns of rows that lie `pitch` apart. Loading halves saves shuffling them.
INLINE void read_transposed8(global const scalar *from, size_t pitch, scalar8 columns[8]) {
  scalar8 halves[8];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    global const scalar *upper = from + i * pitch, *lower = upper + 4 * pitch;
    halves[i] = (scalar8)(vload4(0, upper), vload4(0, lower));
    halves[i + 4] = (scalar8)(vload4(1, upper), vload4(1, lower));
  }
  columns_from_halves(halves, columns);
}

