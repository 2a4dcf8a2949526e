// The stages that end a classifier. Their operands are those of their own kernels, in that order.

#if !IS_INTEGER

STAGE(run_softmax, SoftmaxStage) {
  PLAIN_LOOP FOR_OWN_ROWS(row, s->rows) {
    softmax_line(s->logarithm, s->gradient, OPERAND(0), OPERAND(1), OPERAND(2), row * s->length,
                 (row + 1) * s->length, 1, 1, TEAM_SCRATCH);
    MEET;
  }
}

STAGE(run_likelihood, LikelihoodStage) {
  const Likelihood l = {s->batch, OPERAND(0), BUFFER(1), OFFSET(1), OPERAND(2),
                        (global uint *)BUFFER(5), s->fault_code};
  if (s->is_gradient) {
    PLAIN_LOOP FOR_OWN_ROWS(row, l.b.rows) likelihood_gradient(&l, row, *OPERAND(4));
  } else {
    likelihood_loss(&l, OPERAND(3), OPERAND(4), TEAM_SCRATCH);
  }
}

#endif
