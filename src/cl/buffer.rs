//! Elements on a device, and what the host knows about them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use parking_lot::Mutex;

use super::ledger::NO_BATCH;
use super::pool::{Allocation, Block};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::host::Memory;

/// A host copy of part of a buffer, which answers reads without a wait until the next write.
#[derive(Clone)]
pub struct Mirror {
    pub offset: usize,
    pub memory: Arc<Memory>,
}

/// Its state changes only under the lock of its device, and may be read at any time.
pub struct Buffer {
    /// None in tests that have no device.
    block: Option<Block>,
    dtype: DType,
    len: AtomicUsize,
    mirror: Mutex<Option<Mirror>>,
    /// Spares most writes the lock.
    has_mirror: AtomicBool,
    version: AtomicU64,
    /// Of parts of this version.
    downloads: AtomicUsize,
    lost: AtomicBool,
    /// The ledger's batch.
    written_in: AtomicU64,
}

impl Buffer {
    pub(super) fn new(block: Option<Block>, dtype: DType, len: usize) -> Self {
        let (mirror, has_mirror, version, downloads, lost) = Default::default();
        Self {
            block,
            dtype,
            len: len.into(),
            mirror,
            has_mirror,
            version,
            downloads,
            lost,
            written_in: NO_BATCH.into(),
        }
    }

    #[cfg(test)]
    pub fn without_device(dtype: DType, len: usize) -> Arc<Self> {
        Arc::new(Self::new(None, dtype, len))
    }

    fn block(&self) -> &Block {
        self.block.as_ref().expect("a buffer on a device")
    }

    #[inline]
    pub fn allocation(&self) -> &Arc<Allocation> {
        self.block().allocation()
    }

    /// The elements that matter. Writing all of them replaces the buffer's contents.
    #[inline]
    pub fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// The elements that there is memory for.
    pub fn capacity(&self) -> usize {
        self.allocation().bytes / self.dtype.bytes()
    }

    /// Makes at least `len` elements matter. They must fit the capacity.
    pub fn extend_to(&self, len: usize) {
        assert!(len <= self.capacity(), "a buffer cannot outgrow its block");
        self.len.fetch_max(len, Relaxed);
    }

    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The mirror, if it covers the elements from `start` up to `end`.
    #[inline]
    pub fn mirror(&self, start: usize, end: usize) -> Option<Mirror> {
        if !self.has_mirror.load(Relaxed) {
            return None;
        }
        let covers =
            |mirror: &&Mirror| mirror.offset <= start && end <= mirror.offset + mirror.memory.len();
        self.mirror.lock().as_ref().filter(covers).filter(|_| !self.is_lost()).cloned()
    }

    #[inline]
    pub fn set_mirror(&self, mirror: Option<Mirror>) {
        if mirror.is_some() || self.has_mirror.load(Relaxed) {
            self.has_mirror.store(mirror.is_some(), Relaxed);
            *self.mirror.lock() = mirror;
        }
    }

    /// Changes whenever a step that writes the buffer is recorded.
    #[inline]
    pub fn version(&self) -> u64 {
        self.version.load(Relaxed)
    }

    /// Call when a step that writes the buffer is recorded.
    #[inline]
    pub fn note_change(&self) {
        self.version.store(self.version() + 1, Relaxed);
        self.downloads.store(0, Relaxed);
        self.set_mirror(None);
    }

    /// Counts a download of a part, and gives the number of those before it since the last change.
    pub fn note_download(&self) -> usize {
        self.downloads.fetch_add(1, Relaxed)
    }

    /// Call after queueing a command that writes the buffer.
    pub fn note_queued_write(&self, replaces_contents: bool) {
        self.lost.store(self.is_lost() && !replaces_contents, Relaxed);
        self.written_in.store(self.block().pool.ledger.open_batch(), Relaxed);
    }

    /// A buffer is lost when recorded or queued work that should have written it failed.
    #[inline]
    pub fn is_lost(&self) -> bool {
        self.lost.load(Relaxed)
            || self.block().pool.ledger.has_failed(self.written_in.load(Relaxed))
    }

    pub fn mark_lost(&self) {
        self.lost.store(true, Relaxed);
    }

    pub fn expect_intact(&self) -> Result<()> {
        ensure!(
            !self.is_lost(),
            "the tensor's values were lost when earlier work on the device failed; fill or copy all of it"
        );
        Ok(())
    }
}
