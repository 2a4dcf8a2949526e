//! Reads and writes of device buffers.

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;

use opencl3::command_queue;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE_INVALIDATE_REGION};
use opencl3::types::{
    CL_BLOCKING, CL_NON_BLOCKING, cl_command_queue, cl_event, cl_map_flags, cl_mem,
};

use super::waits::WAITING;
use super::{Event, Queue, Status};
use crate::cl::profile::{self, Section};
use crate::cl::{Allocation, Buffer};
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::host::{self, Array, Memory};
use crate::layout::Layout;
use crate::usage;

/// Elements from which a copy gains by a second thread.
const MIN_MAPPED: usize = 1 << 18;

pub const TO_DEVICE: &str = "(copy to device)";
const TO_HOST: &str = "(copy to host)";

/// The start in the buffer and the length, both in bytes, and the start on the host.
fn span(buffer: &Allocation, offset: usize, host: Array) -> (usize, usize, *mut u8) {
    let size = host.memory.dtype().bytes();
    expect_fit(buffer, offset, size, host);
    (offset * size, host.layout.count() * size, host.memory.address(host.layout.offset()))
}

/// The buffer's elements have `size` bytes.
fn expect_fit(buffer: &Allocation, offset: usize, size: usize, host: Array) {
    let count = host.layout.count();
    assert!(
        count > 0
            && (offset + count) * size <= buffer.bytes
            && host.layout.is_contiguous()
            && host.layout.extent() <= host.memory.len(),
        "the two sides of a transfer do not fit"
    );
}

/// # Safety
/// Both sides must hold the bytes, and the source must stay as it is until the write has ended.
pub unsafe fn write_buffer(
    queue: cl_command_queue,
    (target, start): (cl_mem, usize),
    source: *const u8,
    bytes: usize,
    blocks: u32,
) -> Status<cl_event> {
    let (source, waits) = (source.cast(), ptr::null());
    // SAFETY: as the caller has promised.
    unsafe {
        command_queue::enqueue_write_buffer(queue, target, blocks, start, bytes, source, 0, waits)
    }
}

impl Queue {
    /// Makes the driver find a new buffer's memory now. Many do so only at its first use, when a
    /// refusal would cost the results of a step.
    pub fn claim(&mut self, buffer: &Buffer) -> Result<()> {
        static WORD: [u8; 4] = [0; 4];
        let target = buffer.allocation();
        // SAFETY: no buffer is smaller than the word, which lasts for ever.
        let write = |queue| unsafe {
            write_buffer(queue, (target.handle(), 0), WORD.as_ptr(), WORD.len(), CL_NON_BLOCKING)
        };
        let event = self.submit("clEnqueueWriteBuffer", "(new buffer)", target.bytes, write)?;
        target.note_claim();
        self.queued(event, Some(0))
    }

    /// Starts a write of some elements of `memory`, which must not change any more.
    pub fn write(
        &mut self,
        buffer: &Buffer,
        offset: usize,
        memory: &Arc<Memory>,
        elements: std::ops::Range<usize>,
    ) -> Result<()> {
        assert!(memory.dtype() == buffer.dtype(), "a write converts nothing");
        let (target, run) = (buffer.allocation(), Layout::run(elements.start, elements.len()));
        let flowing = self.expect_flowing();
        flowing.and_then(|()| self.start_write(target, offset, memory, &run)).or_else(|error| {
            let (target, memory) = (Arc::clone(target), Arc::clone(memory));
            let again = move |queue: &mut Self| queue.start_write(&target, offset, &memory, &run);
            self.postpone(error, Box::new(again))
        })
    }

    fn start_write(
        &mut self,
        target: &Allocation,
        offset: usize,
        memory: &Arc<Memory>,
        run: &Layout,
    ) -> Result<()> {
        let source = Array::new(memory, run);
        if self.stage((target, offset, memory.dtype()), source)? {
            return Ok(());
        }
        // SAFETY: `staged` keeps the memory alive until the queue has drained.
        let event = unsafe { self.enqueue_write(target, offset, source, CL_NON_BLOCKING) }?;
        let bytes = run.count() * memory.dtype().bytes();
        // A floor on the size bounds the number of entries too.
        self.staged_bytes += bytes.max(4096);
        self.staged.push(Arc::clone(memory));
        self.queued(event, Some(bytes as u64))
    }

    /// Traces a write, and starts it through pinned memory if that can be done.
    fn stage(&mut self, place: (&Allocation, usize, DType), source: Array) -> Result<bool> {
        let (target, offset, dtype) = place;
        expect_fit(target, offset, dtype.bytes(), source);
        let bytes = source.layout.count() * dtype.bytes();
        profile::trace(format_args!("copying {bytes} bytes to the device"));
        Ok(self.is_staging() && self.write_pinned(place, source)?)
    }

    /// As `awaited`, for a blocking command. One that found no memory was never queued.
    fn blocked<T>(&mut self, outcome: Result<T>) -> Result<T> {
        if let Err(Error::OutOfMemory { .. }) = outcome { outcome } else { self.awaited(outcome) }
    }

    /// PoCL's buffers are host memory, which the host's threads copy faster than its one does.
    fn maps(&self, host: Array) -> bool {
        self.info.is_pocl_cpu() && host.layout.count() >= MIN_MAPPED
    }

    /// Waits for the queue, and lets `copy` see the cells that `host` is a transfer's other side of.
    fn with_mapped(
        &mut self,
        (buffer, offset, host): (&Buffer, usize, Array),
        (flags, label): (cl_map_flags, &str),
        copy: impl FnOnce(Array),
    ) -> Result<()> {
        let memory = buffer.allocation().handle();
        let (start, bytes, _) = span(buffer.allocation(), offset, host);
        let (address, count) = (Cell::new(ptr::null_mut()), host.layout.count());
        let section = Section::open(WAITING);
        // SAFETY: `span` has checked the range.
        let map = |queue| unsafe {
            let (at, waits) = (&mut *address.as_ptr(), ptr::null());
            command_queue::enqueue_map_buffer(
                queue,
                memory,
                CL_BLOCKING,
                flags,
                start,
                bytes,
                at,
                0,
                waits,
            )
        };
        let outcome = self.submit("clEnqueueMapBuffer", label, bytes, map);
        self.blocked(outcome)?;
        let drained = self.drained();
        drop(section);
        // SAFETY: the driver has mapped that many elements, until they are unmapped below.
        let mapped = unsafe { Memory::borrowed(buffer.dtype(), address.get().cast(), count) };
        usage::without_collecting(|| copy(Array::new(&mapped, &Layout::run(0, count))));
        // SAFETY: the address is that of the mapping, which nothing uses any more.
        let unmap = |queue| unsafe {
            command_queue::enqueue_unmap_mem_object(queue, memory, address.get(), 0, ptr::null())
        };
        let event = self.submit("clEnqueueUnmapMemObject", "(unmap)", bytes, unmap)?;
        drained.and(self.queued(event, Some(0)))
    }

    /// Writes a run of any type, which may change afterwards. Without pinned memory, that waits.
    pub fn write_now(&mut self, buffer: &Buffer, offset: usize, source: Array) -> Result<()> {
        self.expect_flowing()?;
        let (target, dtype) = (buffer.allocation(), buffer.dtype());
        if self.stage((target, offset, dtype), source)? {
            return Ok(());
        }
        let run = Layout::run(0, source.layout.count());
        let convert = || {
            let copy = Memory::zeroed(dtype, run.count())?;
            host::copy(Array::new(&copy, &run), source);
            Ok(copy)
        };
        let converted: Option<Result<Memory>> =
            (source.memory.dtype() != dtype).then(|| usage::without_collecting(convert));
        let converted = converted.transpose()?;
        let source = converted.as_ref().map_or(source, |copy| Array::new(copy, &run));
        if self.maps(source) {
            let kind = (CL_MAP_WRITE_INVALIDATE_REGION, TO_DEVICE);
            return self.with_mapped((buffer, offset, source), kind, |to| host::copy(to, source));
        }
        let _section = Section::open(WAITING);
        // SAFETY: a blocking write has finished with the memory when it returns.
        let outcome = unsafe { self.enqueue_write(target, offset, source, CL_BLOCKING) };
        self.blocked(outcome)?;
        self.stats.waits += 1;
        self.check_events()
    }

    /// # Safety
    /// `source` must stay alive until the write has ended.
    unsafe fn enqueue_write(
        &mut self,
        target: &Allocation,
        offset: usize,
        source: Array,
        blocks: u32,
    ) -> Result<Arc<Event>> {
        let (start, bytes, host) = span(target, offset, source);
        // SAFETY: `span` has checked both sides, and the caller keeps the source alive.
        let write =
            |queue| unsafe { write_buffer(queue, (target.handle(), start), host, bytes, blocks) };
        self.submit("clEnqueueWriteBuffer", TO_DEVICE, bytes, write)
    }

    /// # Safety
    /// `target` must stay alive, and unused, until the read has ended.
    unsafe fn enqueue_read(
        &mut self,
        (buffer, offset): (&Buffer, usize),
        target: Array,
        blocks: u32,
    ) -> Result<Arc<Event>> {
        let memory = buffer.allocation().handle();
        let (start, bytes, host) = span(buffer.allocation(), offset, target);
        // SAFETY: `span` has checked both sides, and host memory allows writes.
        let read = |queue| unsafe {
            let (host, waits) = (host.cast(), ptr::null());
            command_queue::enqueue_read_buffer(queue, memory, blocks, start, bytes, host, 0, waits)
        };
        self.submit("clEnqueueReadBuffer", TO_HOST, bytes, read)
    }

    /// Starts a read of a buffer's first elements. `target` has them once the queue has drained.
    pub fn start_read(&mut self, buffer: &Buffer, target: &Arc<Memory>) -> Result<()> {
        assert!(target.dtype() == buffer.dtype(), "a read converts nothing");
        self.expect_flowing()?;
        let all = Layout::run(0, target.len());
        // SAFETY: `staged` keeps the memory alive until the queue has drained.
        let event =
            unsafe { self.enqueue_read((buffer, 0), Array::new(target, &all), CL_NON_BLOCKING) }?;
        self.staged.push(Arc::clone(target));
        self.queued(event, Some(0))
    }

    /// Waits for the queue, and reads.
    pub fn read(&mut self, buffer: &Buffer, offset: usize, target: Array) -> Result<()> {
        assert!(target.memory.dtype() == buffer.dtype(), "a read converts nothing");
        self.expect_flowing()?;
        let bytes = target.layout.count() * buffer.dtype().bytes();
        profile::trace(format_args!("copying {bytes} bytes to the host"));
        if self.maps(target) {
            let copy = |from: Array| host::copy(target, from);
            return self.with_mapped((buffer, offset, target), (CL_MAP_READ, TO_HOST), copy);
        }
        let _section = Section::open(WAITING);
        // SAFETY: a blocking read has finished with the memory when it returns.
        let outcome = unsafe { self.enqueue_read((buffer, offset), target, CL_BLOCKING) };
        self.blocked(outcome).and_then(|_| self.drained())
    }
}
