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

// As `followers.rs` has them.
enum { MAX_FOLLOWERS = 3 };
enum { FROM_NUMBER, FROM_VALUE, FROM_OPERAND };

// The followers' arguments wait in local memory, because they would fill AMD's scalar registers.
typedef struct {
  Follower steps[MAX_FOLLOWERS];
  global scalar *operands[MAX_FOLLOWERS], *outs[MAX_FOLLOWERS];
  // The normalisation's mean, variance, weight and bias.
  global scalar *vectors[4];
  uint given, planes, inner;
  scalar epsilon;
} Followed;

#define KEEP_FOLLOWER(i)                                                 \
  followed.steps[i] = p.followers.steps[i];                              \
  followed.operands[i] = follower_operand##i, followed.outs[i] = follower_out##i;
#define KEEP_VECTOR(i, name) followed.vectors[i] = follower_##name + p.followers.vectors[i];

// All work-items must reach this, in the kernel's outermost block.
#define START_FOLLOWERS                                                                     \
  local Followed followed;                                                                  \
  if (MEMBER == 0 && p.followers.count > 0) {                                               \
    KEEP_FOLLOWER(0) KEEP_FOLLOWER(1) KEEP_FOLLOWER(2)                                      \
    KEEP_VECTOR(0, mean) KEEP_VECTOR(1, variance) KEEP_VECTOR(2, weight) KEEP_VECTOR(3, bias) \
    followed.given = p.followers.given, followed.epsilon = p.followers.epsilon;             \
    followed.planes = p.followers.planes, followed.inner = p.followers.inner;               \
  }                                                                                         \
  barrier(CLK_LOCAL_MEM_FENCE)

#define OF_VECTOR(i, absent) (f->given >> i & 1 ? f->vectors[i][plane] : (scalar)absent)

INLINE scalar4 follow_normalisation(local const Followed *f, scalar4 x, uint cell, bool four) {
  scalar4 mean = 0, factor = 0, shift = 0;
  // Each round brings in the next lane's numbers, unless all lanes are of one plane.
  const bool differ = four && f->inner % 4 != 0;
#pragma unroll 1
  for (uint lane = 0; lane < (differ ? 4 : 1); lane++) {
    const uint plane = (cell + lane) / f->inner % f->planes;
    const scalar own_mean = f->vectors[0][plane], own_shift = OF_VECTOR(3, 0);
    const scalar own_factor = inverse_deviation(f->vectors[1][plane], f->epsilon) * OF_VECTOR(2, 1);
    mean = differ ? (scalar4)(mean.yzw, own_mean) : (scalar4)(own_mean);
    factor = differ ? (scalar4)(factor.yzw, own_factor) : (scalar4)(own_factor);
    shift = differ ? (scalar4)(shift.yzw, own_shift) : (scalar4)(own_shift);
  }
  return normalised(x, mean, factor, shift);
}

#define INPUT(i)                                     \
  (step->origins & FROM_VALUE << 2 * i     ? x       \
   : step->origins & FROM_OPERAND << 2 * i ? operand \
                                           : (scalar4)(step->numbers[i]))
#define FOLLOWING_CASE(row, expression) \
  case row: x = expression; break;

INLINE void follow(const Sequel *s, local const Followed *f, global scalar *results,
                   const bool is_stored, scalar4 values, uint cell, uint count) {
#pragma OPENCL FP_CONTRACT OFF
  const bool four = count == 4 && !s->unaligned && cell % 4 == 0 &&
                    (size_t)results % sizeof(scalar4) == 0;
#pragma unroll 1
  for (const uint end = cell + count; cell < end; cell += four ? 4 : 1, values = values.yzwx) {
    scalar4 x = is_stored ? load_cells(results + cell, four) : values;
    if (!is_stored && !(s->replaced & 1)) store_cells(x, results + cell, four);
#pragma unroll 1
    for (uint i = 0; i < s->count; i++) {
      local const Follower *step = f->steps + i;
      scalar4 operand = x;
      if (step->origins & FROM_OPERAND * 0x15) {
        operand = load_cells(f->operands[i] + (step->operand + cell), four);
      }
      const scalar4 a = INPUT(0), b = INPUT(1), c = INPUT(2);
      switch (step->row) {
        EACH_FOLLOWING(FOLLOWING_CASE)
        default: x = follow_normalisation(f, x, cell, four);
      }
      if (!(s->replaced & 2 << i)) store_cells(x, f->outs[i] + (step->out + cell), four);
    }
  }
}

// For up to four neighbouring cells of `results`, which is the kernel's first operand.
#define STORE_AND_FOLLOW(values, results, cell, count) \
  follow(&p.followers, &followed, results, false, values, cell, count)
#define FOLLOW(results, cell, count) \
  follow(&p.followers, &followed, results, true, (scalar4)((scalar)0), cell, count)

#else
#define START_FOLLOWERS
#endif
