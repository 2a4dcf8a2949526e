// Walker's alias tables. Each category has a column of height 1, of which it keeps `chances[i]`,
// and gives the rest to `aliases[i]`.
//
// Weights are scaled to a mean of 1. The deficits of the light categories, laid end to end, are
// paid from the surpluses of the heavy ones, laid end to end. A heavy one pays whole deficits, and
// what it overpays is its own deficit, which the next heavy one pays. So running sums and a binary
// search give every column independently.

#pragma OPENCL FP_CONTRACT OFF

#define HEIGHT(i) (weights[i] / *total * p.tasks)
