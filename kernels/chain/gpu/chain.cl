// Runs a program of stages on a GPU. The host has shown that different rows share no cell that any
// stage writes, so each work-group takes its own rows through all stages, with a barrier after each.

#define SHARE_BUFFER(i) buffers[i] = buffer##i;

kernel void team_chain(ARGUMENTS) {
  GUARD_LOADS;
  // In private memory, a table that is indexed by a variable would go to the stack.
  global uchar *local buffers[MAX_BUFFERS];
  local scalar scratch[SCRATCH_SCALARS];
  if (MEMBER == 0) {
    EACH_BUFFER(SHARE_BUFFER)
  }
  MEET;
  const uint first = get_group_id(0) * p.rows_each;
  const Part part = {buffers, scratch, first, first + p.rows_each};
  PLAIN_LOOP for (uint at = 0; at < p.words; at += program[at + 1]) {
    global const uint *stage = program + at;
    switch (stage[0]) { EACH_STAGE(RUN_STAGE) }
    MEET;
  }
}
