//! Runs consecutive small steps as one launch. Either they are tiny, and one work-item takes them
//! all, or each is cut into the same rows, as the steps of a recurrent network are by its batch.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::cl::Buffer;
use crate::device::tape::{Access, Chain, Cut, MAX_BUFFERS, Step, Work};

/// Multiply-adds that take less time than handing them to another core.
pub const TINY: u64 = 1 << 19;

/// In multiply-adds, the work of a step that may join a chain.
pub struct Limits {
    /// All of it, in a chain without a cut.
    pub tiny: u64,
    /// That of one row, in a chain with one.
    pub row_work: u64,
}

pub const CPU_LIMITS: Limits = Limits { tiny: TINY, row_work: u64::MAX };
/// What one work-group does in about the time of a launch or two.
pub const GPU_LIMITS: Limits = Limits { tiny: 1 << 15, row_work: 1 << 16 };

/// A product beyond this gains nothing from company, and a lone one is shared out better.
const MAX_STEP_WORK: u64 = 1 << 25;

/// The cells of an access, row by row: those from `start` up to `row_end`, moved on by `pitch` for
/// each row until `end`.
struct Region {
    slot: usize,
    writes: bool,
    pitch: usize,
    start: usize,
    row_end: usize,
    end: usize,
}

impl Region {
    fn new(slot: usize, Access { cells, mode, .. }: &Access, pitch: usize, cut: Cut) -> Self {
        let span: usize = cells.axes.iter().map(|axis| (axis.size - 1) * axis.strides[0]).sum();
        let (start, end) = (cells.offset, cells.offset + span + 1);
        let row_end = match cut {
            Cut::Rows(rows) => end - (rows - 1) * pitch,
            Cut::Pieces(_) => start + pitch.max(1),
        };
        Self { slot, writes: mode.writes(), pitch, start, row_end, end }
    }

    /// Whether one row may write a cell that another row uses.
    fn crosses(&self, other: &Self) -> bool {
        let are_in_step = self.pitch == other.pitch
            && self.row_end.max(other.row_end) - self.start.min(other.start) <= self.pitch;
        self.slot == other.slot
            && (self.writes || other.writes)
            && (self.start < other.end && other.start < self.end)
            && !are_in_step
    }
}

#[derive(Default)]
struct Slots(SmallVec<[*const Buffer; MAX_BUFFERS]>);

impl Slots {
    /// None when there is no room.
    fn find(&mut self, access: &Access) -> Option<usize> {
        let address = Arc::as_ptr(&access.buffer);
        self.0.iter().rposition(|&known| known == address).or_else(|| {
            (self.0.len() < MAX_BUFFERS).then(|| self.0.push(address))?;
            Some(self.0.len() - 1)
        })
    }
}

/// How many of the steps can be cut like that.
fn count_by_rows(steps: &[Step], cut: Cut, limits: &Limits) -> usize {
    let (mut slots, mut regions) = (Slots::default(), SmallVec::<[Region; 256]>::new());
    let mut take = |step: &Step| {
        let earlier = regions.len();
        for (access, pitch) in step.accesses().iter().zip(step.pitches(cut)?) {
            let known = slots.0.len();
            let region = Region::new(slots.find(access)?, access, pitch, cut);
            if region.slot < known && regions[..earlier].iter().any(|other| region.crosses(other)) {
                return None;
            }
            regions.push(region);
        }
        Some(())
    };
    let most = limits.row_work.saturating_mul(cut.rows() as u64);
    steps.iter().take_while(|step| step.stage_work() <= most).map_while(&mut take).count()
}

fn count_tiny(steps: &[Step], limits: &Limits) -> usize {
    let mut slots = Slots::default();
    let fits = |step: &&Step| {
        step.stage_work() <= limits.tiny
            && step.accesses().iter().all(|own| slots.find(own).is_some())
    };
    steps.iter().take_while(fits).count()
}

/// The steps at the start that share a launch, if two or more can. `admits` may keep a step out.
pub fn first<'a>(
    steps: &'a [Step],
    limits: &Limits,
    admits: impl Fn(&Step) -> bool,
) -> Option<Chain<'a>> {
    let joins = |step: &&Step| {
        step.lower_chain().is_some()
            && step.lane() == steps[0].lane()
            && (step.stage_work() <= MAX_STEP_WORK
                || !step.link().is_some_and(|link| link.is_product))
            && admits(step)
    };
    let steps = &steps[..steps.iter().take_while(joins).count()];
    if steps.len() < 2 {
        return None;
    }
    let work = |count: usize| steps[..count].iter().map(Step::stage_work).sum::<u64>();
    let tiny = count_tiny(steps, limits);
    let is_light = tiny == steps.len() && work(tiny) <= 2 * limits.tiny;
    let cut = steps.iter().find_map(Step::link).map(|link| link.cut).filter(|cut| cut.rows() > 1);
    let by_rows = cut.filter(|_| !is_light).map_or(0, |cut| count_by_rows(steps, cut, limits));
    let chain = match by_rows >= tiny || work(by_rows) > 4 * limits.tiny {
        true => Chain { steps: &steps[..by_rows], cut },
        false => Chain { steps: &steps[..tiny], cut: None },
    };
    (chain.steps.len() > 1).then_some(chain)
}

/// Moves uploads before the stages that do not touch their cells, so that they cut no chain.
pub fn hoist_uploads(steps: &mut [Step]) {
    for place in 1..steps.len() {
        let upload = &steps[place];
        if matches!(upload.work, Work::Upload(_)) {
            let passes =
                |step: &&Step| step.lower_chain().is_some() && !step.conflicts_with(upload);
            let passed = steps[..place].iter().rev().take_while(passes).count();
            steps[place - passed..=place].rotate_right(1);
        }
    }
}
