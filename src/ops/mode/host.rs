//! The mode on the host.

use crate::dtype::{Element, with_lane};
use crate::error::Result;
use crate::ops::sort::host::{Entry, key, pick_from_lines};
use crate::view::View;

pub fn run(x: &View) -> Result<[View; 2]> {
    with_lane!(x.dtype(), T => run_as::<T>(x))
}

fn run_as<T: Element>(x: &View) -> Result<[View; 2]> {
    pick_from_lines::<T, u128>(x, 1, |line, entries| {
        entries.extend((0..).zip(line).map(|(i, &value)| u128::new(key(value), i)));
        entries.sort_unstable();
        let (mut end, mut longest, mut best) = (0, 0, 0);
        for run in entries.chunk_by(|a, b| line[a.position()] == line[b.position()]) {
            end += run.len();
            if run.len() > longest {
                (longest, best) = (run.len(), end);
            }
        }
        best - 1..best
    })
}
