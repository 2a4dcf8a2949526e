//! The pool that device memory returns to. The queue runs in order, so a block can be handed out
//! again while earlier commands still use it.

use std::collections::VecDeque;
use std::fmt::Display;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use opencl3::memory::{self, CL_MEM_READ_WRITE};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::arena::Arena;
use super::ledger::Ledger;
use super::owned::Owned;
use super::{Buffer, Check, DeviceInfo, DeviceType};
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::usage::Counted;

/// Kernels index with 32 bits.
const MAX_ELEMENTS: usize = i32::MAX as usize;
const MIN_BLOCK_BYTES: usize = 256;
const MAX_POOLED_BYTES: u64 = 2 << 30;

/// Eight classes for each doubling, so a block is at most an eighth too large.
fn size_class(bytes: usize) -> usize {
    let step = (bytes.next_power_of_two() / 16).max(MIN_BLOCK_BYTES);
    bytes.max(1).next_multiple_of(step)
}

/// A buffer of the driver's. The pool hands it from one owner to the next.
pub struct Allocation {
    memory: Owned,
    pub(super) bytes: usize,
    is_claimed: AtomicBool,
}

impl Allocation {
    #[inline]
    pub(super) fn handle(&self) -> opencl3::types::cl_mem {
        self.memory.get()
    }

    /// Whether the driver is known to have found its memory.
    #[inline]
    pub fn is_claimed(&self) -> bool {
        self.is_claimed.load(Relaxed)
    }

    pub(super) fn note_claim(&self) {
        self.is_claimed.store(true, Relaxed);
    }
}

#[derive(Default)]
struct Blocks {
    /// By size, each with the count of `returns` at which it came, the oldest first.
    idle: FxHashMap<usize, VecDeque<(u64, Arc<Allocation>)>>,
    returns: u64,
    arena: Option<Arena>,
    in_use: usize,
    pooled: usize,
}

impl Blocks {
    /// Gives back those that have been idle for longest, until at most `room` bytes are left.
    #[inline]
    fn shrink_to(&mut self, room: u64) {
        while self.pooled as u64 > room {
            let classes = self.idle.values_mut().filter(|class| !class.is_empty());
            let oldest = classes.min_by_key(|class| class[0].0).and_then(VecDeque::pop_front);
            self.pooled -= oldest.expect("the pooled bytes are somewhere").1.bytes;
        }
    }
}

pub struct Pool {
    context: Arc<Owned>,
    info: &'static DeviceInfo,
    /// The most bytes in use and pooled together.
    limit: u64,
    blocks: Mutex<Blocks>,
    pub(super) ledger: Ledger,
}

/// Memory on loan from the pool.
pub(super) struct Block {
    /// Taken only in `drop`.
    allocation: Option<Arc<Allocation>>,
    pub pool: Arc<Pool>,
    _counted: Counted,
}

impl Block {
    #[inline]
    pub fn allocation(&self) -> &Arc<Allocation> {
        self.allocation.as_ref().expect("a live block has memory")
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let Some(allocation) = self.allocation.take() else { return };
        let (blocks, bytes) = (&mut *self.pool.blocks.lock(), allocation.bytes);
        blocks.shrink_to(MAX_POOLED_BYTES.min(self.pool.limit / 4).saturating_sub(bytes as u64));
        blocks.in_use -= bytes;
        blocks.pooled += bytes;
        blocks.returns += 1;
        blocks.idle.entry(bytes).or_default().push_back((blocks.returns, allocation));
    }
}

impl Pool {
    pub(super) fn new(context: Arc<Owned>, info: &'static DeviceInfo, limit: Option<u64>) -> Self {
        Self {
            context,
            info,
            limit: limit.unwrap_or(u64::MAX).min(info.global_memory),
            blocks: Mutex::new(Blocks { arena: Arena::for_device(info), ..Blocks::default() }),
            ledger: Ledger::default(),
        }
    }

    pub fn bytes_in_use(&self) -> usize {
        self.blocks.lock().in_use
    }

    pub fn bytes_pooled(&self) -> usize {
        self.blocks.lock().pooled
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Gives idle blocks back to the driver.
    pub fn empty(&self) {
        let blocks = &mut *self.blocks.lock();
        (blocks.idle, blocks.pooled) = Default::default();
    }

    /// The most elements in one buffer.
    pub fn largest(&self, dtype: DType) -> usize {
        (self.info.max_allocation / dtype.bytes() as u64).min(MAX_ELEMENTS as u64) as usize
    }

    fn lack(&self, bytes: u128, reason: String) -> Error {
        Error::OutOfMemory { place: self.info.name.clone(), bytes, reason }
    }

    /// The error for a driver that found no memory.
    #[cold]
    pub(super) fn refusal(&self, bytes: u128, cause: &impl Display) -> Error {
        self.lack(bytes, format!("{cause}, with {} bytes in use", self.bytes_in_use()))
    }

    /// The contents are undefined.
    pub fn allocate(self: &Arc<Self>, dtype: DType, len: usize, capacity: usize) -> Result<Buffer> {
        let (wanted, largest) = (capacity as u128 * dtype.bytes() as u128, self.largest(dtype));
        if capacity > largest {
            let cause = match largest {
                MAX_ELEMENTS => "kernels count elements in 31 bits",
                _ => "the driver limits each tensor, however much memory is free",
            };
            let most = largest * dtype.bytes();
            let reason = format!("{cause}, so one allocation can have at most {most} bytes");
            return Err(self.lack(wanted, reason));
        }
        let bytes = size_class(wanted as usize).min(largest * dtype.bytes());
        super::profile::trace(format_args!("allocating {wanted} bytes"));
        let allocation = Some(self.take(bytes).map_err(|reason| self.lack(wanted, reason))?);
        let block = Block { allocation, pool: Arc::clone(self), _counted: Counted::new(bytes) };
        Ok(Buffer::new(Some(block), dtype, len))
    }

    fn take(&self, bytes: usize) -> std::result::Result<Arc<Allocation>, String> {
        let blocks = &mut *self.blocks.lock();
        let idle = blocks.idle.get_mut(&bytes).and_then(VecDeque::pop_back);
        let allocation = match idle.inspect(|_| blocks.pooled -= bytes) {
            Some((_, allocation)) => allocation,
            None => {
                let is_claimed = (self.info.kind == DeviceType::Cpu).into();
                Arc::new(Allocation { memory: self.create(blocks, bytes)?, bytes, is_claimed })
            }
        };
        blocks.in_use += bytes;
        Ok(allocation)
    }

    fn create(&self, blocks: &mut Blocks, bytes: usize) -> std::result::Result<Owned, String> {
        let in_use = blocks.in_use;
        let Some(room) = self.limit.checked_sub((in_use + bytes) as u64) else {
            return Err(format!("{in_use} of {} bytes are in use", self.limit));
        };
        blocks.shrink_to(room);
        if let Some(arena) = &mut blocks.arena
            && let Some(memory) = arena.create_buffer(&self.context, bytes)
        {
            return Ok(memory);
        }
        // SAFETY: there is no host pointer, the size is not zero, and the new object is ours.
        let memory = unsafe {
            memory::create_buffer(self.context.get(), CL_MEM_READ_WRITE, bytes, ptr::null_mut())
                .map(|raw| Owned::new(raw, memory::release_mem_object))
        };
        memory
            .check("clCreateBuffer")
            .map_err(|error| format!("{error}, with {in_use} bytes in use"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_classes_waste_little() {
        for bytes in (0..1 << 22).step_by(997) {
            let class = size_class(bytes);
            assert!(class >= bytes && class <= bytes + bytes / 8 + MIN_BLOCK_BYTES);
            assert_eq!(size_class(class), class);
        }
    }
}
