//! The mode on the host.

use crate::error::Result;
use crate::ops::sort::host::pick_from_lines;
use crate::view::View;

pub fn run(x: &View) -> Result<[View; 2]> {
    let nan = (!x.dtype().is_integer()).then_some(u64::MAX);
    pick_from_lines(x, 1, false, |entries| {
        entries.sort_unstable();
        let (mut end, mut longest, mut best) = (0, 0, 0);
        for run in entries.chunk_by(|a, b| a.0 == b.0 && Some(a.0) != nan) {
            end += run.len();
            if run.len() > longest {
                (longest, best) = (run.len(), end);
            }
        }
        best - 1..best
    })
}
