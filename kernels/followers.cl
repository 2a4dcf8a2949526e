// Runs the operations that have joined a launch, on a few of its results: see
// `src/device/kernel/followers.rs`. All their tensors are contiguous, so a cell is the same in each.

#if HAS_FOLLOWERS

// Four cells that are aligned for a vector, or else one.
INLINE scalar4 load_cells(global const scalar *at, bool four) {
  return four ? *(global const scalar4 *)at : (scalar4)(*at);
}

INLINE void store_cells(scalar4 values, global scalar *at, bool four) {
  if (four) {
    *(global scalar4 *)at = values;
  } else {
    *at = values.x;
  }
}

// Batch normalisation's own kernel uses these two as well, so that the bits are the same.
INLINE scalar inverse_deviation(scalar variance, scalar epsilon) {
  return (scalar)1 / sqrt(variance + epsilon);
}

INLINE scalar4 normalised(scalar4 x, scalar4 mean, scalar4 factor, scalar4 shift) {
#pragma OPENCL FP_CONTRACT OFF
  return (x - mean) * factor + shift;
}

#define OF_VECTOR(name, i, absent) \
  (s->given >> i & 1 ? follower_##name[s->vectors[i] + plane] : (scalar)absent)

#define INPUT(i)                                           \
  ((step.origins >> 2 * i & 3) == FROM_VALUE     ? x       \
   : (step.origins >> 2 * i & 3) == FROM_OPERAND ? operand \
                                                 : (scalar4)(step.numbers[i]))
#define FOLLOWING_CASE(row, expression) \
  case row: x = expression; break;
#define RUN_FOLLOWER(i)                                                                       \
  if (s->count > i) {                                                                         \
    const Follower step = s->steps[i];                                                        \
    scalar4 operand = x;                                                                      \
    if (step.origins & FROM_OPERAND * 0x15) {                                                 \
      operand = load_cells(follower_operand##i + (step.operand + cell), four);                \
    }                                                                                         \
    const scalar4 a = INPUT(0), b = INPUT(1), c = INPUT(2);                                   \
    switch (step.row) {                                                                       \
      EACH_FOLLOWING(FOLLOWING_CASE)                                                          \
      FOLLOWING_CASE(NORMALISE, normalised(x, mean, factor, shift))                           \
    }                                                                                         \
    if (!(s->replaced & 2 << i)) store_cells(x, follower_out##i + (step.out + cell), four);   \
  }

INLINE void follow(const Sequel *s, FOLLOWER_POINTERS, global scalar *results, const bool is_stored,
                   scalar4 values, uint cell, uint count) {
#pragma OPENCL FP_CONTRACT OFF
  const bool four = count == 4 && !s->unaligned && cell % 4 == 0 &&
                    (size_t)results % sizeof(scalar4) == 0;
#pragma unroll 1
  for (const uint end = cell + count; cell < end; cell += four ? 4 : 1, values = values.yzwx) {
    scalar4 x = is_stored ? load_cells(results + cell, four) : values;
    if (!is_stored && !(s->replaced & 1)) store_cells(x, results + cell, four);

    scalar4 mean = 0, factor = 0, shift = 0;
    // Each round brings in the next lane's numbers, unless all lanes are of one plane.
    const bool differ = four && s->inner % 4 != 0;
#pragma unroll 1
    for (uint lane = 0; s->planes > 0 && lane < (differ ? 4 : 1); lane++) {
      const uint plane = (cell + lane) / s->inner % s->planes;
      const scalar own_mean = OF_VECTOR(mean, 0, 0), own_shift = OF_VECTOR(bias, 3, 0);
      const scalar own_factor =
          inverse_deviation(OF_VECTOR(variance, 1, 1), s->epsilon) * OF_VECTOR(weight, 2, 1);
      mean = differ ? (scalar4)(mean.yzw, own_mean) : (scalar4)(own_mean);
      factor = differ ? (scalar4)(factor.yzw, own_factor) : (scalar4)(own_factor);
      shift = differ ? (scalar4)(shift.yzw, own_shift) : (scalar4)(own_shift);
    }
    RUN_FOLLOWER(0)
    RUN_FOLLOWER(1)
    RUN_FOLLOWER(2)
  }
}

// For up to four neighbouring cells of `results`, which is the kernel's first operand.
#define STORE_AND_FOLLOW(values, results, cell, count) \
  follow(FOLLOWER_NAMES, results, false, values, cell, count)
#define FOLLOW(results, cell, count) \
  follow(FOLLOWER_NAMES, results, true, (scalar4)((scalar)0), cell, count)

#endif
