//! Adds up the parts that a deep contraction was cut into, in the GPU family.

use crate::device::Device;
use crate::device::kernel::{Followers, In, Out, Tasks, kernel};
use crate::device::tape::Mode;
use crate::error::Result;
use crate::view::View;

kernel! {
    Kernel<'a>: "add_parts" in ["followers.cl", "contract/parts.cl"];
    arguments {
        out: Out<'a>,
        partial: In<'a>,
        parts: usize,
        results: usize,
        /// The work-items that share a run of results.
        lanes: usize,
        accumulate: bool,
        followers: Followers,
    }
}

/// More would leave a group too few neighbours in memory.
const MAX_LANES: usize = 16;
const MIN_LANE_PARTS: usize = 4;

/// `partial` is parts x results, and `out` is contiguous.
pub fn add(device: &Device, out: &View, partial: &View, accumulate: bool) -> Result<()> {
    let (parts, results) = (partial.sizes()[0], out.count());
    let runs = if results.is_multiple_of(4) { results / 4 } else { results };
    let wanted = (device.tuning(out.dtype()).busy_items() / runs).min(parts / MIN_LANE_PARTS);
    let lanes = 1 << wanted.clamp(1, MAX_LANES).ilog2();
    let spec = Kernel {
        out: out.access(if accumulate { Mode::Update } else { Mode::Write }),
        partial: partial.read(),
        parts,
        results,
        lanes,
        accumulate,
        followers: Followers(true),
    };
    device.launch(out.dtype(), Tasks::Items { count: runs * lanes, cost: parts / lanes }, spec)
}
