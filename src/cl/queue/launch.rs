//! Launches. One that is too long or too large for the driver goes in pieces, which
//! `kernels/pieces.cl` hides from the kernel.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use opencl3::command_queue;

use super::arguments::Kept;
use super::{Arg, Queue};
use crate::cl::owned::Owned;
use crate::cl::profile::{self, Section, Switch};
use crate::cl::{DeviceInfo, DeviceType, Kernel};
use crate::error::Result;

/// Many drivers count work-items in 32 bits, and some in a signed number.
const MAX_ITEMS: usize = i32::MAX as usize;
/// Multiply-adds in a piece, for each core: about a tenth of a second. A system stops a GPU that
/// keeps its display waiting for two seconds, or on some for less than one.
const WORK_PER_CORE: u64 = 1 << 33;

/// `groups` work-groups of `group_size` work-items, in one dimension.
#[derive(Debug, Clone, Copy)]
pub struct Range {
    pub groups: usize,
    pub group_size: usize,
}

/// The bounds of one piece.
#[derive(Clone, Copy)]
pub struct Pieces {
    work: u64,
    /// Its groups are a multiple of this, since fewer would take as long.
    wave: usize,
}

impl Pieces {
    pub fn new(info: &DeviceInfo, limit: Option<u64>) -> Self {
        match (limit, info.kind) {
            (Some(work), _) => Self { work, wave: 1 },
            (None, DeviceType::Cpu) => Self { work: u64::MAX, wave: 1 },
            (None, _) => Self { work: WORK_PER_CORE * info.cores() as u64, wave: info.cores() },
        }
    }

    /// The groups in each piece but the last. A kernel whose work nobody can tell is the user's own,
    /// and would see the cuts.
    #[inline]
    fn groups(self, Range { groups, group_size }: Range, work: Option<u64>) -> usize {
        let is_small = groups.saturating_mul(group_size) <= MAX_ITEMS;
        match work {
            Some(work) if work > self.work || !is_small => {
                let even = groups.div_ceil(work.div_ceil(self.work).max(1) as usize);
                even.next_multiple_of(self.wave).min(MAX_ITEMS / group_size)
            }
            _ => groups,
        }
    }
}

/// What is left of a launch.
#[derive(Clone, Copy)]
struct Progress {
    range: Range,
    work: Option<u64>,
    next_group: usize,
}

impl Queue {
    /// Profiles show `label`. `work` is in multiply-adds, or None if nobody can tell.
    pub fn launch<'a>(
        &mut self,
        label: &str,
        kernel: &Kernel,
        (range, work): (Range, Option<u64>),
        args: impl Iterator<Item = Arg<'a>> + Clone,
    ) -> Result<()> {
        let watched = profile::is_watching();
        let detail = (watched && Switch::Detail.is_on()).then(|| format!("(launching {label})"));
        let _section = detail.as_deref().and_then(Section::open);
        kernel.has_run.store(true, Relaxed);
        let mut progress = Progress { range, work, next_group: 0 };
        let flowing = self.expect_flowing();
        flowing
            .and_then(|()| self.go_on(label, &kernel.kernel, &mut progress, args.clone()))
            .or_else(|error| {
                let (label, kernel) = (label.to_owned(), Arc::clone(&kernel.kernel));
                let args: Vec<_> = args.map(Kept::of).collect();
                let rest = move |queue: &mut Self| {
                    queue.go_on(&label, &kernel, &mut progress, args.iter().map(Kept::arg))
                };
                self.postpone(error, Box::new(rest))
            })
    }

    #[inline]
    fn go_on<'a>(
        &mut self,
        label: &str,
        kernel: &Owned,
        Progress { range, work, next_group }: &mut Progress,
        args: impl Iterator<Item = Arg<'a>>,
    ) -> Result<()> {
        let (mut bytes, mut table) = (0, None);
        for (index, arg) in (0..).zip(args) {
            bytes += self.set_arg(kernel, (index, arg), &mut table)?;
        }
        let each = self.pieces.groups(*range, *work);
        while *next_group < range.groups {
            let groups = each.min(range.groups - *next_group);
            let (global, local) = ([groups * range.group_size, 1, 1], [range.group_size, 1, 1]);
            let place = [0, *next_group, range.groups];
            let is_whole = groups == range.groups;
            let (rank, offset) = if is_whole { (1, ptr::null()) } else { (3, place.as_ptr()) };
            // SAFETY: the sizes outlive the call, and the driver has copied the arguments. Kernels
            // stay inside the layouts they are given, which were checked against their buffers.
            let enqueue = |queue| unsafe {
                let (kernel, global, local) = (kernel.get(), global.as_ptr(), local.as_ptr());
                let waits = ptr::null();
                command_queue::enqueue_nd_range_kernel(
                    queue, kernel, rank, offset, global, local, 0, waits,
                )
            };
            let event = self.submit("clEnqueueNDRangeKernel", label, bytes, enqueue)?;
            *next_group += groups;
            self.stats.launches += 1;
            let share =
                |work| if is_whole { work } else { work / range.groups as u64 * groups as u64 };
            self.queued(event, work.map(share))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_keep_both_bounds_and_are_even() {
        let (pieces, range) =
            (Pieces { work: 1000, wave: 4 }, Range { groups: 100, group_size: 64 });
        assert_eq!(pieces.groups(range, Some(1000)), 100);
        assert_eq!(pieces.groups(range, Some(1001)), 52);
        assert_eq!(pieces.groups(range, Some(u64::MAX)), 4);
        assert_eq!(pieces.groups(range, None), 100);
        let huge = Range { groups: 1 << 30, group_size: 256 };
        assert_eq!(pieces.groups(huge, Some(0)), MAX_ITEMS / 256);
    }
}
