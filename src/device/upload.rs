//! Small writes from the host. Those that follow one another to one buffer, as when a script fills a
//! tensor by elements or by rows, gather into one upload.

use std::sync::Arc;

use super::kernel::{AnyType, Constant, Tasks, kernel};
use super::tape::{Access, GATHER_WRITES, Mode, Step, Work};
use super::{Array, Device, MAX_MIRRORED, Stream};
use crate::cl::{Buffer, Mirror, Queue};
use crate::dtype::DType;
use crate::error::Result;
use crate::host::{self, Memory};
use crate::layout::Layout;
use crate::usage;

kernel! {
    Scatter<'a>: "scatter_cells" in ["upload/scatter.cl"];
    arguments { buffer: AnyType<'a>, cells: Constant<'a>, bytes: usize }
}

/// Elements in one upload. The device can copy it while the host gathers the next.
const MAX_GATHERED: usize = 1 << 16;
/// A longer run is not broken up into single cells.
const MAX_LISTED_RUN: usize = 1 << 10;
/// More runs than this go through a kernel.
const MAX_RUNS: usize = 16;
/// Buffers that a script may fill side by side.
const MAX_OPEN: usize = 8;

pub struct Upload {
    /// With room for more than `len`, once it has grown.
    memory: Arc<Memory>,
    len: usize,
    /// Where each element goes. Empty while they form one run, which is then the step's access.
    cells: Vec<u32>,
}

fn allocate(dtype: DType, len: usize) -> Result<Memory> {
    usage::without_collecting(|| Memory::zeroed(dtype, len))
}

fn bits(memory: &Memory, at: usize) -> u64 {
    match memory.dtype() {
        DType::Half => memory.cells::<half::f16>()[at].get().to_bits().into(),
        DType::Float => memory.cells::<f32>()[at].get().to_bits().into(),
        DType::Double => memory.get(at).to_bits(),
        DType::Long => memory.cells::<i64>()[at].get() as u64,
        _ => memory.get(at) as i64 as u64,
    }
}

/// The first `len` elements, with room for `capacity`.
fn copy_of(memory: &Memory, len: usize, capacity: usize) -> Result<Arc<Memory>> {
    let (copy, run) = (allocate(memory.dtype(), capacity)?, Layout::run(0, len));
    host::copy(host::Array::new(&copy, &run), host::Array::new(memory, &run));
    Ok(Arc::new(copy))
}

impl Upload {
    pub fn new(memory: Arc<Memory>) -> Self {
        Self { len: memory.len(), memory, cells: Vec::new() }
    }

    /// Makes room for more elements, and says where they go; or None if they need a step of their own.
    #[inline]
    fn extend(&mut self, access: &mut Access, offset: usize, count: usize) -> Option<usize> {
        let (at, first) = (self.len, access.cells.offset);
        let continues = self.cells.is_empty() && offset == first + at;
        let can_list = count == 1 && (at <= MAX_LISTED_RUN || !self.cells.is_empty());
        if at + count > MAX_GATHERED || !(continues || can_list) {
            return None;
        }
        if at + count > self.memory.len() {
            let capacity = (32 * (at + count)).min(MAX_GATHERED);
            self.memory = copy_of(&self.memory, at, capacity).ok()?;
        }
        if !continues {
            if self.cells.is_empty() {
                self.cells.extend(first as u32..(first + at) as u32);
            }
            self.cells.push(offset as u32);
            access.mode = Mode::Update;
        }
        let end = (first + access.cells.axes[0].size).max(offset + count);
        access.cells.offset = first.min(offset);
        access.cells.axes[0].size = end - access.cells.offset;
        self.len += count;
        Some(at)
    }
}

fn lower(device: &Device, step: &Step, queue: &mut Queue) -> Result<()> {
    let (Work::Upload(upload), [out]) = (&step.work, step.accesses()) else {
        unreachable!("an upload")
    };
    let Upload { memory, len, cells } = &**upload;
    if cells.is_empty() {
        return queue.write(&out.buffer, out.cells.offset, memory, 0..*len);
    }
    let (runs, mut at) = (|| cells.chunk_by(|cell, next| cell + 1 == *next), 0);
    if runs().nth(MAX_RUNS).is_none() {
        return runs().try_for_each(|run| {
            at += run.len();
            queue.write(&out.buffer, run[0] as usize, memory, at - run.len()..at)
        });
    }
    // Only the last write to a cell counts.
    let mut order: Vec<usize> = (0..*len).rev().collect();
    order.sort_by_key(|&i| cells[i]);
    order.dedup_by_key(|i| cells[*i]);
    let table = order.iter().flat_map(|&i| {
        let bits = bits(memory, i);
        [cells[i], bits as u32, (bits >> 32) as u32]
    });
    let (table, start) = (table.collect::<Vec<_>>(), Layout::default());
    let buffer = AnyType(Array::new(&out.buffer, &start), Mode::Update);
    let spec = Scatter { buffer, cells: Constant(&table), bytes: memory.dtype().bytes() };
    let tasks = Tasks::Items { count: order.len(), cost: 1 };
    device.prepare(DType::Float, tasks, &spec)?.send(queue, None)
}

/// A mirror that takes a write goes on answering reads.
fn patched(mut mirror: Mirror, offset: usize, fill: impl Fn(&Memory, usize)) -> Option<Mirror> {
    if Arc::strong_count(&mirror.memory) > 1 {
        mirror.memory = copy_of(&mirror.memory, mirror.memory.len(), mirror.memory.len()).ok()?;
    }
    fill(&mirror.memory, offset - mirror.offset);
    Some(mirror)
}

impl Device {
    /// Writes `count` cells from `offset`, without a wait. `fill` puts their values into host memory,
    /// from a given place on, and may be called twice.
    #[inline]
    pub fn write(
        &self,
        buffer: &Arc<Buffer>,
        offset: usize,
        count: usize,
        fill: impl Fn(&Memory, usize),
    ) -> Result<()> {
        usage::collect_if_due();
        self.sending(|stream| stream.write(self, (buffer, offset, count), fill))
    }
}

impl Stream {
    #[inline]
    fn write(
        &mut self,
        device: &Device,
        (buffer, offset, count): (&Arc<Buffer>, usize, usize),
        fill: impl Fn(&Memory, usize),
    ) -> Result<()> {
        let old = buffer.mirror(offset, offset + count).filter(|old| old.memory.len() > count);
        let gathered = (self.tape.last_uploads().take(MAX_OPEN))
            .find(|(_, access)| Arc::ptr_eq(&access.buffer, buffer))
            .filter(|_| GATHER_WRITES.is_on() && !buffer.is_lost())
            .and_then(|(upload, access)| {
                upload.extend(access, offset, count).map(|at| fill(&upload.memory, at))
            });
        let mut own = None;
        if gathered.is_some() {
            buffer.note_change();
        } else {
            let memory = Arc::new(allocate(buffer.dtype(), count)?);
            fill(&memory, 0);
            own = (count <= MAX_MIRRORED).then(|| Mirror { offset, memory: Arc::clone(&memory) });
            let access = Access::new(Array::new(buffer, &Layout::run(offset, count)), Mode::Write);
            let step = Step::new(Work::Upload(Box::new(Upload::new(memory))), lower, [access]);
            self.append(device, step, 0)?;
        }
        buffer.set_mirror(old.and_then(|old| patched(old, offset, &fill)).or(own));
        self.tape.count_work(16 * count as u64, false);
        self.flush_if_full(device)
    }
}
