DEFINE_TEAM_REDUCTION(team_sum, x + y)

// One work-group takes the whole batch.
kernel void class_nll(ARGUMENTS) {
  APPLY_OFFSETS;
  const Batch b = p.batch;
  local scalar scratch[MAX_TEAM];
  scalar2 sums = (scalar)0;
  for (uint block = MEMBER; block < b.rows; block += 256 * TEAM) {
    // Summed in blocks, which bounds the rounding error of a large batch.
    scalar2 partial = (scalar)0;
    for (uint row = block; row < min(b.rows, block + 256 * TEAM); row += TEAM) {
      const uint label = CLASS_OF(row);
      if (label < b.classes) {
        const scalar likelihood =
            matrix[row * b.row_stride + label * b.class_stride];
        partial += WEIGHT_OF(label) * (scalar2)(-likelihood, (scalar)1);
      }
    }
    sums += partial;
  }
  const scalar sum = team_sum(first_lanes((vector)(sums.x), 1, 0.0f), scratch);
  const scalar total = team_sum(first_lanes((vector)(sums.y), 1, 0.0f), scratch);
  if (MEMBER == 0) {
    *loss = b.averaged && total != 0.0f ? sum / total : sum;
    *total_weight = total;
  }
}
