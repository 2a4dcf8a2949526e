// Counting across a work-group. Comes before the kernels that need it.

// The sum of `value` over the earlier members of the group, and then over all of them.
INLINE uint2 team_prefix(uint value, local uint *scratch) {
  if (MAX_TEAM == 1) return (uint2)(0, value);
  uint sum = value;
  scratch[MEMBER] = sum;
  for (uint span = 1; span < TEAM; span *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (MEMBER >= span) sum += scratch[MEMBER - span];
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[MEMBER] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint total = scratch[TEAM - 1];
  barrier(CLK_LOCAL_MEM_FENCE);
  return (uint2)(sum - value, total);
}

// TALLY adds one to a counter that the group shares.
#if MAX_TEAM == 1
#define TEAM_BARRIER
#define TALLY(counter) ((counter)++)
#else
#define TEAM_BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define TALLY(counter) atomic_inc(&(counter))
#endif

// Work that must keep its order goes by tiles, of which each member takes RUN neighbours. A group
// of one takes everything as one tile.
#define RUN (MAX_TEAM == 1 ? 1u << 31 : 8u)
#define FOR_TILES(tile, begin, end) for (uint tile = (begin); tile < (end); tile += TEAM * RUN)
#define FOR_RUN(i, tile, end) \
  for (uint i = tile + MEMBER * RUN, i##_end = min(i + RUN, (end)); i < i##_end; i++)
