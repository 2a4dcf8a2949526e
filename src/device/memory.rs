//! A device's memory: allocating it, and making room when it runs short.

use std::sync::Arc;

use super::{Device, Stream, expect_own_process};
use crate::cl::Buffer;
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::usage;

impl Device {
    /// `len` elements, with room for `capacity`. May run Lua's collector. The contents are undefined.
    pub fn allocate(&self, dtype: DType, len: usize, capacity: usize) -> Result<Arc<Buffer>> {
        self.expect_support(dtype)?;
        usage::collect_if_due();
        let attempt = || {
            let buffer = self.allocate_if_free(dtype, len, capacity)?;
            if !buffer.allocation().is_claimed() {
                self.stream()?.queue.claim(&buffer)?;
            }
            Ok(buffer)
        };
        attempt().or_else(|error| match capacity > self.pool.largest(dtype) {
            true => Err(error),
            false => self.empty_cache().and_then(|()| attempt()),
        })
    }

    /// As `allocate`, but makes no room, and takes no lock on the stream.
    pub fn allocate_if_free(
        &self,
        dtype: DType,
        len: usize,
        capacity: usize,
    ) -> Result<Arc<Buffer>> {
        expect_own_process()?;
        self.pool.allocate(dtype, len, capacity).map(Arc::new)
    }

    pub fn memory_limit(&self) -> u64 {
        self.pool.limit()
    }

    /// Gives back to the driver all memory that no reachable tensor holds.
    pub fn empty_cache(&self) -> Result<()> {
        // The tape holds buffers too.
        self.flush()?;
        self.make_room()
    }

    #[cold]
    fn make_room(&self) -> Result<()> {
        self.states.lock().iter().for_each(|state| state.release_memory());
        usage::collect();
        self.stream()?.queue.resume()
    }

    /// Runs code that sends steps. If they stall the queue, it makes room, which may run Lua's collector.
    #[inline]
    pub(super) fn sending<T>(&self, send: impl FnOnce(&mut Stream) -> Result<T>) -> Result<T> {
        let mut stream = self.stream()?;
        let outcome = send(&mut stream);
        if !stream.queue.is_stalled() {
            return outcome;
        }
        drop(stream);
        let resumed = self.make_room();
        outcome.and_then(|value| resumed.map(|()| value))
    }

    /// The same, for a transfer that the host makes itself. One that finds no memory is made again.
    pub(super) fn transferring(&self, transfer: impl Fn(&mut Stream) -> Result<()>) -> Result<()> {
        let is_short = |outcome: &Result<()>| matches!(outcome, Err(Error::OutOfMemory { .. }));
        let mut stream = self.stream()?;
        let outcome = transfer(&mut stream);
        if !is_short(&outcome) && !stream.queue.is_stalled() {
            return outcome;
        }
        drop(stream);
        self.make_room()?;
        if is_short(&outcome) { self.sending(transfer) } else { outcome }
    }
}
