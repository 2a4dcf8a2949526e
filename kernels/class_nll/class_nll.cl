// The host defines GRADIENT, for which a task is a row. Otherwise there is one task.
kernel void class_nll(ARGUMENTS) {
  GUARD_LOADS;
  local scalar scratch[MAX_TEAM];
  const Likelihood l = {p.batch, matrix + p.matrix_offset, targets, p.targets_offset,
                        weights + p.weights_offset, fault, p.fault_code};
  total_weight += p.total_weight_offset;
#if GRADIENT
  FOR_GROUP_TASKS(row) likelihood_gradient(&l, row, *total_weight);
#else
  likelihood_loss(&l, loss + p.loss_offset, total_weight, scratch);
#endif
}
