//! Sorting and selection.

use super::{BOTH, Call, Group, Row, arithmetic};
use crate::tensor::{Tensor, order};

fn results(call: &Call) -> [&Tensor; 2] {
    [call.tensor(0), call.tensor(1)]
}

const ROWS: &[Row] = rows! {
    "sort", "out? outIndex T n? bool?",
        |c| order::sort(results(c), &c.view(2)?, c.dim(3, 2)?, c.flag(4));
    // The last flag asks for sorted results, which they always are.
    "topk", "out? outIndex T n=1 n? bool? bool?",
        |c| order::top(results(c), &c.view(2)?, c.integer(3)?, c.dim(4, 2)?, c.flag(5));
    "kthvalue", "out? outIndex T n n?",
        |c| order::kth_smallest(results(c), &c.view(2)?, c.integer(3)?, c.dim(4, 2)?);
    "median", "out? outIndex T n?", |c| order::median(results(c), &c.view(2)?, c.dim(3, 2)?);
    "mode", "out? outIndex T n?", |c| order::mode(results(c), &c.view(2)?, c.dim(3, 2)?);
};

pub(super) const GROUPS: &[Group] = &[arithmetic(BOTH, ROWS)];
