// The operands are those of `class_nll`, in its order.

#if !IS_INTEGER
STAGE(run_likelihood, LikelihoodStage) {
  const Likelihood l = {s->batch, OPERAND(0), BUFFER(1), OFFSET(1), OPERAND(2),
                        (global uint *)BUFFER(5), s->fault_code};
  if (s->is_gradient) {
    PLAIN_LOOP FOR_OWN_ROWS(row, l.b.rows) likelihood_gradient(&l, row, *OPERAND(4));
  } else {
    likelihood_loss(&l, OPERAND(3), OPERAND(4), 0);
  }
}
#endif
