// The negative log-likelihood of a batch, and its gradient. The host defines GRADIENT.

typedef struct {
  uint rows, classes, share;
  uint matrix_offset, row_stride, class_stride;  // of the input, or of its gradient
  uint target_offset, target_stride, is_integer, op;
  uint weight_offset, weight_stride, weighted;
  uint loss_offset, total_offset, averaged;
  int ignored;
} Parameters;

// The class of a row, or `classes` when the row does not count.
INLINE uint class_of(const Parameters *p, global const float *targets, uint row,
                     global uint *fault) {
  const float word = targets[p->target_offset + row * p->target_stride];
  if ((p->is_integer ? as_int(word) : convert_int_sat(word)) == p->ignored) return p->classes;
  return checked_position(word, p->is_integer, p->classes, fault, p->op);
}

INLINE float weight_of(const Parameters *p, global const float *weights, uint label) {
  return p->weighted ? weights[p->weight_offset + label * p->weight_stride] : 1.0f;
}

#if GRADIENT

kernel void class_nll(const Parameters p, global float *matrix, global const float *targets,
                      global const float *weights, global const float *total_weight,
                      global uint *fault) {
  const float total = total_weight[p.total_offset];
  FOR_GROUP_TASKS(row, p.rows, p.share) {
    const uint label = class_of(&p, targets, row, fault);
    float slope = 0.0f;
    if (label < p.classes && total > 0.0f) {
      slope = -weight_of(&p, weights, label) / (p.averaged ? total : 1.0f);
    }
    global float *gradient = matrix + p.matrix_offset + (size_t)row * p.row_stride;
    FOR_TEAM(i, 0, p.classes) {
      const real value = LANES + (int)i == (int)label ? (real)(slope) : ZERO;
      store(value, gradient + (size_t)i * p.class_stride, p.class_stride, p.classes - i);
    }
  }
}

#else

DEFINE_TEAM_REDUCTION(team_sum, x + y)

// One work-group takes the whole batch.
kernel void class_nll(const Parameters p, global const float *matrix, global const float *targets,
                      global const float *weights, global float *total_weight, global uint *fault,
                      global float *loss) {
  local float scratch[MAX_TEAM];
  float2 sums = 0.0f;
  for (uint block = MEMBER; block < p.rows; block += 256 * TEAM) {
    // Summed in blocks, which bounds the rounding error of a large batch.
    float2 partial = 0.0f;
    for (uint row = block; row < min(p.rows, block + 256 * TEAM); row += TEAM) {
      const uint label = class_of(&p, targets, row, fault);
      if (label < p.classes) {
        const float likelihood =
            matrix[p.matrix_offset + row * p.row_stride + label * p.class_stride];
        partial += weight_of(&p, weights, label) * (float2)(-likelihood, 1.0f);
      }
    }
    sums += partial;
  }
  const float sum = team_sum(first_lanes((real)(sums.x), 1, 0.0f), scratch);
  const float total = team_sum(first_lanes((real)(sums.y), 1, 0.0f), scratch);
  if (MEMBER == 0) {
    loss[p.loss_offset] = p.averaged && total != 0.0f ? sum / total : sum;
    total_weight[p.total_offset] = total;
  }
}

#endif
