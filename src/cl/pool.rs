//! Device buffers, and the pool that they return to. The queue runs in order, so a block can be
//! handed out again while earlier commands still use it.

use std::cell::{Cell, RefCell};
use std::ptr;
use std::rc::Rc;

use opencl3::memory::{self, CL_MEM_READ_WRITE};
use rustc_hash::FxHashMap;

use super::arena::Arena;
use super::ledger::{Batch, Ledger};
use super::owned::Owned;
use super::{Check, DeviceInfo};
use crate::dtype::DType;
use crate::error::{Error, Result, bail};
use crate::usage::{self, Counted};

/// Kernels index with 32 bits.
const MAX_ELEMENTS: usize = i32::MAX as usize;
const MIN_BLOCK_BYTES: usize = 256;
const MAX_POOLED_BYTES: u64 = 2 << 30;

type Block = Owned;

/// Eight classes for each doubling, so a block is at most an eighth too large.
fn size_class(bytes: usize) -> usize {
    let step = (bytes.next_power_of_two() / 16).max(MIN_BLOCK_BYTES);
    bytes.max(1).next_multiple_of(step)
}

pub struct Pool {
    context: Rc<Owned>,
    info: &'static DeviceInfo,
    /// The most bytes in use and pooled together.
    limit: u64,
    idle: RefCell<FxHashMap<usize, Vec<Block>>>,
    arena: Option<Arena>,
    in_use: Cell<usize>,
    pooled: Cell<usize>,
    pub(super) ledger: Ledger,
}

impl Pool {
    pub(super) fn new(
        context: Rc<Owned>,
        info: &'static DeviceInfo,
        limit: Option<u64>,
    ) -> Rc<Self> {
        Rc::new(Self {
            context,
            info,
            limit: limit.unwrap_or(u64::MAX).min(info.global_memory),
            idle: RefCell::default(),
            arena: Arena::for_device(info),
            in_use: Cell::new(0),
            pooled: Cell::new(0),
            ledger: Ledger::default(),
        })
    }

    pub fn bytes_in_use(&self) -> usize {
        self.in_use.get()
    }

    pub fn bytes_pooled(&self) -> usize {
        self.pooled.get()
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Gives idle blocks back to the driver.
    pub fn empty(&self) {
        self.idle.take();
        self.pooled.set(0);
    }

    /// The contents are undefined.
    pub fn allocate(self: &Rc<Self>, dtype: DType, len: usize) -> Result<Buffer> {
        let wanted = len as u128 * dtype.bytes() as u128;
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
        let block = self.take(bytes).map_err(refuse)?;
        self.in_use.set(self.in_use.get() + bytes);
        Ok(Buffer {
            block: Some(block),
            pool: Rc::clone(self),
            bytes,
            len,
            dtype,
            mirror: RefCell::new(None),
            lost: Cell::new(false),
            written_in: Cell::default(),
            version: Cell::new(0),
            _counted: Counted::new(bytes),
        })
    }

    fn take(&self, bytes: usize) -> std::result::Result<Block, String> {
        if let Some(block) = self.idle.borrow_mut().get_mut(&bytes).and_then(Vec::pop) {
            self.pooled.set(self.pooled.get() - bytes);
            return Ok(block);
        }
        let in_use = self.in_use.get();
        if (in_use + bytes) as u64 > self.limit {
            return Err(format!("{in_use} of {} bytes are in use", self.limit));
        }
        if (in_use + self.pooled.get() + bytes) as u64 > self.limit {
            self.empty();
        }
        if let Some(arena) = &self.arena
            && let Some(block) = arena.create_buffer(&self.context, bytes)
        {
            return Ok(block);
        }
        // SAFETY: there is no host pointer, the size is not zero, and the new object is ours.
        let block = unsafe {
            memory::create_buffer(self.context.get(), CL_MEM_READ_WRITE, bytes, ptr::null_mut())
                .map(|raw| Owned::new(raw, memory::release_mem_object))
        };
        block
            .check("clCreateBuffer")
            .map_err(|error| format!("{error}, with {in_use} bytes in use"))
    }

    fn give_back(&self, block: Block, bytes: usize) {
        self.in_use.set(self.in_use.get() - bytes);
        if (self.pooled.get() + bytes) as u64 > MAX_POOLED_BYTES.min(self.limit / 4) {
            // The pool may be full of sizes that are no longer asked for.
            self.empty();
        }
        self.pooled.set(self.pooled.get() + bytes);
        self.idle.borrow_mut().entry(bytes).or_default().push(block);
    }
}

/// A host copy of part of a buffer, which answers reads without a wait until the next write.
#[derive(Clone)]
pub struct Mirror {
    pub offset: usize,
    pub words: Rc<Vec<f32>>,
}

pub struct Buffer {
    /// Taken only in `drop`.
    block: Option<Block>,
    pool: Rc<Pool>,
    bytes: usize,
    len: usize,
    dtype: DType,
    mirror: RefCell<Option<Mirror>>,
    lost: Cell<bool>,
    written_in: Cell<Batch>,
    version: Cell<u64>,
    _counted: usage::Counted,
}

impl Buffer {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub(super) fn handle(&self) -> opencl3::types::cl_mem {
        self.block.as_ref().expect("a live buffer has a block").get()
    }

    /// The mirror, if it covers the elements from `start` up to `end`.
    pub fn mirror(&self, start: usize, end: usize) -> Option<Mirror> {
        let covers =
            |mirror: &&Mirror| mirror.offset <= start && end <= mirror.offset + mirror.words.len();
        self.mirror.borrow().as_ref().filter(covers).filter(|_| !self.is_lost()).cloned()
    }

    pub fn set_mirror(&self, mirror: Option<Mirror>) {
        self.mirror.replace(mirror);
    }

    /// Changes whenever a command that writes the buffer is queued.
    pub fn version(&self) -> u64 {
        self.version.get()
    }

    /// Call after queueing a command that writes the buffer.
    pub(super) fn note_write(&self) {
        self.mirror.take();
        self.version.set(self.version.get() + 1);
        self.lost.set(self.is_lost());
        self.written_in.set(self.pool.ledger.open_batch());
    }

    /// A buffer is lost when deferred or queued work that should have written it failed.
    #[inline]
    pub fn is_lost(&self) -> bool {
        self.lost.get() || self.pool.ledger.has_failed(self.written_in.get())
    }

    pub fn set_lost(&self, lost: bool) {
        if self.pool.ledger.has_failed(self.written_in.get()) {
            self.written_in.take();
        }
        self.lost.set(lost);
    }

    pub fn expect_intact(&self) -> Result<()> {
        if self.is_lost() {
            bail!(
                "the tensor's values were lost when earlier work on the device failed; fill or copy all of it"
            );
        }
        Ok(())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(block) = self.block.take() {
            self.pool.give_back(block, self.bytes);
        }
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
