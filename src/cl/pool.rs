//! The pool that device memory returns to. The queue runs in order, so a block can be handed out
//! again while earlier commands still use it.

use std::ptr;
use std::sync::Arc;

use opencl3::memory::{self, CL_MEM_READ_WRITE};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::arena::Arena;
use super::ledger::Ledger;
use super::owned::Owned;
use super::{Buffer, Check, DeviceInfo};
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

#[derive(Default)]
struct Blocks {
    idle: FxHashMap<usize, Vec<Owned>>,
    arena: Option<Arena>,
    in_use: usize,
    pooled: usize,
}

impl Blocks {
    fn empty(&mut self) {
        (self.idle, self.pooled) = Default::default();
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
    memory: Option<Owned>,
    pub pool: Arc<Pool>,
    pub bytes: usize,
    _counted: Counted,
}

impl Block {
    pub fn handle(&self) -> opencl3::types::cl_mem {
        self.memory.as_ref().expect("a live block has memory").get()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let (blocks, bytes) = (&mut *self.pool.blocks.lock(), self.bytes);
        blocks.in_use -= bytes;
        if (blocks.pooled + bytes) as u64 > MAX_POOLED_BYTES.min(self.pool.limit / 4) {
            // The pool may be full of sizes that are no longer asked for.
            blocks.empty();
        }
        blocks.pooled += bytes;
        blocks.idle.entry(bytes).or_default().extend(self.memory.take());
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
        self.blocks.lock().empty();
    }

    /// The contents are undefined.
    pub fn allocate(self: &Arc<Self>, dtype: DType, len: usize, capacity: usize) -> Result<Buffer> {
        let wanted = capacity as u128 * dtype.bytes() as u128;
        let refuse = |reason: String| Error::OutOfMemory {
            place: self.info.name.clone(),
            bytes: wanted,
            reason,
        };
        let largest = self.info.max_allocation.min((MAX_ELEMENTS * dtype.bytes()) as u64);
        if wanted > u128::from(largest) {
            return Err(refuse(format!("one allocation can have at most {largest} bytes")));
        }
        let bytes = (size_class(wanted as usize) as u64).min(largest) as usize;
        super::profile::trace(format_args!("allocating {wanted} bytes"));
        let memory = Some(self.take(bytes).map_err(refuse)?);
        let block = Block { memory, pool: Arc::clone(self), bytes, _counted: Counted::new(bytes) };
        Ok(Buffer::new(Some(block), dtype, len))
    }

    fn take(&self, bytes: usize) -> std::result::Result<Owned, String> {
        let blocks = &mut *self.blocks.lock();
        let idle = blocks.idle.get_mut(&bytes).and_then(Vec::pop);
        let memory = match idle.inspect(|_| blocks.pooled -= bytes) {
            Some(memory) => memory,
            None => self.create(blocks, bytes)?,
        };
        blocks.in_use += bytes;
        Ok(memory)
    }

    fn create(&self, blocks: &mut Blocks, bytes: usize) -> std::result::Result<Owned, String> {
        let in_use = blocks.in_use;
        if (in_use + bytes) as u64 > self.limit {
            return Err(format!("{in_use} of {} bytes are in use", self.limit));
        }
        if (in_use + blocks.pooled + bytes) as u64 > self.limit {
            blocks.empty();
        }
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
