// Runs a program of stages. The host has shown that different rows share no cell that any stage
// writes, so each work-item takes its own rows through all stages and never waits for another.

#define NAME_BUFFER(i) buffer##i,

kernel void chain(ARGUMENTS) {
  GUARD_LOADS;
  Part part = {{EACH_BUFFER(NAME_BUFFER)}, scratch + get_global_id(0) * SCRATCH_SCALARS};
  const uint first = get_global_id(0) * p.rows_each;
  const uint last = first + min(p.rows_each, p.rows - first);
  for (part.begin = first; part.begin < last; part.begin = part.end) {
    part.end = part.begin + min(p.rows_at_once, last - part.begin);
    for (global const uint *stage = program; stage < program + p.words; stage += stage[1]) {
      switch (stage[0]) { EACH_STAGE(RUN_STAGE) }
    }
  }
}
