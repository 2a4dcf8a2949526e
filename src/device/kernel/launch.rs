//! Launches a spec's kernel.

use std::sync::Arc;

use super::{Effort, Encoder, Following, Spec, declare};
use crate::cl::{Arg, Buffer, Kernel, Queue, Range};
use crate::device::tape::{Access, ELEMENT_WORK, Step, Work};
use crate::device::{Device, Family, Tuning};
use crate::dtype::DType;
use crate::error::Result;

/// Most GPUs take at least this much longer over doubles than over floats.
const DOUBLE_COST: u64 = 16;

/// How a launch is cut up. A `cost` is a task's work, in simple steps on one element.
#[derive(Clone, Copy)]
pub enum Tasks {
    /// For `FOR_ITEM_TASKS`.
    Items { count: usize, cost: usize },
    /// For `FOR_GROUP_TASKS`. Short tasks get smaller groups.
    Groups { count: usize, cost: usize },
    /// The same, in groups as large as the kernel allows, up to `size`.
    FullGroups { count: usize, cost: usize, size: usize },
    /// The kernel finds its part by its group's number. `work` is in multiply-adds.
    Tiles { range: Range, work: usize },
}

impl Tasks {
    /// The range, the number of tasks, each work-item's or group's share of them, and the work.
    fn cut(self, tuning: &Tuning, kernel: &Kernel) -> (Range, [usize; 2], u64) {
        let team = tuning.team(kernel);
        let (count, cost, group_size, takers) = match self {
            Self::Tiles { range, work } => return (range, [range.groups, 1], work as u64),
            Self::Items { count, cost } => (count, cost, team, team),
            // Few sizes, because some drivers compile a kernel again for each.
            Self::Groups { count, cost: cost @ ..=512 } => (count, cost, team.min(64), 1),
            Self::Groups { count, cost } => (count, cost, team, 1),
            Self::FullGroups { count, cost, size } => (count, cost, team.min(size), 1),
        };
        let share = tuning.share(count, cost);
        let work = (count as u64).saturating_mul(cost as u64 * ELEMENT_WORK);
        (Range { groups: count.div_ceil(share * takers), group_size }, [count, share], work)
    }
}

/// One of a kernel's arguments.
#[derive(Clone, Copy)]
pub enum Slot {
    /// A place among the launch's operands.
    Buffer(u32),
    /// From one place to another among the launch's bytes.
    Bytes(u32, u32),
    Local(u32),
    Null,
    /// The launch's table.
    Constant,
    Scratch(u32),
}

impl Slot {
    #[inline]
    fn arg<'a>(
        self,
        (bytes, table): (&'a [u8], &'a [u32]),
        buffer: impl FnOnce(usize) -> &'a Buffer,
    ) -> Arg<'a> {
        match self {
            Self::Buffer(place) => Arg::Buffer(buffer(place as usize).allocation()),
            Self::Bytes(start, end) => Arg::Bytes(&bytes[start as usize..end as usize]),
            Self::Local(bytes) => Arg::Local(bytes as usize),
            Self::Null => Arg::Null,
            Self::Constant => Arg::Constant(table),
            Self::Scratch(bytes) => Arg::Scratch(bytes as usize),
        }
    }
}

/// A launch on the tape. Its operands are the step's accesses.
pub struct Recorded {
    pub kernel: Arc<Kernel>,
    pub range: Range,
    /// In multiply-adds, if anyone can tell.
    pub work: Option<u64>,
    pub bytes: Vec<u8>,
    pub slots: Vec<Slot>,
    /// The byte at which an unused `Activation` starts.
    pub activation: Option<usize>,
    pub following: Option<Box<Following>>,
}

impl Recorded {
    pub fn into_step(self, accesses: impl IntoIterator<Item = Access>) -> Step {
        let lower = |_: &Device, step: &Step, queue: &mut Queue| {
            let Work::Launch(launch) = &step.work else { unreachable!("a launch") };
            let Recorded { kernel, range, work, bytes, slots, .. } = &**launch;
            let args =
                slots.iter().map(|slot| slot.arg((bytes, &[]), |i| &step.accesses()[i].buffer));
            queue.launch(&kernel.label, kernel, (*range, *work), args)
        };
        Step::new(Work::Launch(Box::new(self)), lower, accesses)
    }
}

/// A spec whose kernel is built.
pub struct Launch<'v> {
    kernel: Arc<Kernel>,
    range: Range,
    work: u64,
    /// The work, as the queue should count it.
    load: u64,
    encoder: Encoder<'v>,
}

impl<'v> Launch<'v> {
    #[inline]
    fn new(kernel: Arc<Kernel>, mut encoder: Encoder<'v>, tasks: Tasks, tuning: &Tuning) -> Self {
        let (range, first_words, work) = tasks.cut(tuning, &kernel);
        let first_words = first_words.map(|word| (word as u32).to_ne_bytes());
        encoder.words[..2].copy_from_slice(&first_words);
        let is_slow = encoder.dtype == DType::Double && tuning.family == Family::Gpu;
        let load = if is_slow { work.saturating_mul(DOUBLE_COST) } else { work };
        Self { kernel, range, work, load, encoder }
    }

    /// Whether the kernel can run in groups as large as were asked for.
    pub fn fits(&self) -> bool {
        self.range.group_size <= self.kernel.max_group_size
    }

    fn slots(&self) -> impl Iterator<Item = Slot> + Clone {
        let parameters = Slot::Bytes(0, 4 * self.encoder.words.len() as u32);
        std::iter::once(parameters).chain(self.encoder.slots.iter().copied())
    }

    pub fn record(&self, device: &Device) -> Result<()> {
        let Self { kernel, range, work, load, encoder } = self;
        let recorded = Recorded {
            kernel: Arc::clone(kernel),
            range: *range,
            work: Some(*load),
            bytes: encoder.words.as_flattened().to_vec(),
            slots: self.slots().collect(),
            activation: encoder.activation,
            following: encoder.followers.map(Following::new).map(Box::new),
        };
        let accesses = encoder.operands.iter().map(|&(array, mode)| Access::new(array, mode));
        device.record(recorded.into_step(accesses), *work)
    }

    pub(super) fn kernel_address(&self) -> usize {
        Arc::as_ptr(&self.kernel).addr()
    }

    /// Sends one group with no buffers, for a spec that uses none. It does not count as a launch.
    pub(super) fn send_idle(&self, queue: &mut Queue) -> Result<()> {
        let bytes = self.encoder.words.as_flattened();
        let args = self.slots().map(|slot| match slot {
            Slot::Buffer(_) => Arg::Null,
            _ => slot.arg((bytes, &[]), |_| unreachable!("not a buffer")),
        });
        let (range, counted) = (Range { groups: 1, ..self.range }, queue.stats.launches);
        let outcome = queue.launch("(trial)", &self.kernel, (range, Some(0)), args);
        queue.stats.launches = counted;
        outcome
    }

    /// For a step that is being lowered, whose accesses cover the operands. Profiles show `label`.
    pub fn send(&self, queue: &mut Queue, label: Option<&str>) -> Result<()> {
        let Self { kernel, range, load, encoder, .. } = self;
        let args = self.slots().map(|slot| {
            slot.arg((encoder.words.as_flattened(), encoder.constant), |i| {
                encoder.operands[i].0.buffer
            })
        });
        queue.launch(label.unwrap_or(&kernel.label), kernel, (*range, Some(*load)), args)
    }
}

impl Device {
    /// `dtype` is the kernel's `scalar`. A new kernel is known by `label` in errors and profiles.
    #[inline]
    pub fn prepare_as<'v, S: Spec>(
        &self,
        label: impl FnOnce() -> String,
        dtype: DType,
        tasks: Tasks,
        spec: &'v S,
    ) -> Result<Launch<'v>> {
        let (tuning, mut encoder) = (self.tuning(dtype), Encoder::new(dtype));
        encoder.encode(spec);
        let kernel = self.kernel(encoder.key.bytes(), || {
            self.compiler.build(
                &label(),
                S::source().entry,
                &declare::source_of(spec, dtype, tuning),
            )
        })?;
        Ok(Launch::new(kernel, encoder, tasks, tuning))
    }

    /// As `prepare_as`, for a kernel that the caller can do without. It never waits for a compiler.
    pub fn prepare_if_built<'v, S: Spec>(
        &self,
        (label, effort): (impl FnOnce() -> String, Effort),
        dtype: DType,
        tasks: Tasks,
        spec: &'v S,
    ) -> Option<Launch<'v>> {
        let (tuning, mut encoder) = (self.tuning(dtype), Encoder::new(dtype));
        encoder.encode(spec);
        let describe = || (label(), S::source().entry, declare::source_of(spec, dtype, tuning));
        let kernel = self.kernel_if_built(encoder.key.bytes(), effort, describe)?;
        Some(Launch::new(kernel, encoder, tasks, tuning))
    }

    #[inline]
    pub fn prepare<'v, S: Spec>(
        &self,
        dtype: DType,
        tasks: Tasks,
        spec: &'v S,
    ) -> Result<Launch<'v>> {
        self.prepare_as(|| S::source().entry.into(), dtype, tasks, spec)
    }

    /// Records a launch.
    pub fn launch(&self, dtype: DType, tasks: Tasks, spec: impl Spec) -> Result<()> {
        self.prepare(dtype, tasks, &spec)?.record(self)
    }
}
