// Adds up the parts of a contraction. Where the results are few, several work-items share the parts
// of each run of them.

kernel void add_parts(ARGUMENTS) {
  START_FOLLOWERS;
  APPLY_OFFSETS;
  local scalar4 shares[MAX_TEAM];
  const bool four = p.results % 4 == 0;
  const uint lanes = min(p.lanes, TEAM), across = TEAM / lanes, lane = MEMBER / across;
  const uint cell = (get_group_id(0) * across + MEMBER % across) * (four ? 4 : 1);

  scalar4 sum = 0;
  for (uint part = lane; cell < p.results && part < p.parts; part += lanes) {
    sum += load_cells(partial + (part * p.results + cell), four);
  }
  shares[MEMBER] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (lane > 0 || cell >= p.results) return;

  for (uint i = 1; i < lanes; i++) sum += shares[MEMBER + i * across];
  if (p.accumulate) sum += four ? vload4(0, out + cell) : (scalar4)(out[cell]);
  STORE_AND_FOLLOW(sum, out, cell, four ? 4 : 1);
}
