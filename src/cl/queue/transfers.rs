//! Reads and writes of device buffers.

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;

use opencl3::command_queue;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE_INVALIDATE_REGION};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_map_flags};

use super::waits::WAITING;
use super::{Event, Queue};
use crate::cl::Buffer;
use crate::cl::profile::{self, Section};
use crate::error::Result;
use crate::host::{self, Array, Memory};
use crate::layout::Layout;
use crate::usage;

/// Elements from which a copy gains by a second thread.
const MIN_MAPPED: usize = 1 << 18;

/// The start in the buffer and the length, both in bytes, and the start on the host.
fn span(buffer: &Buffer, offset: usize, host: Array) -> (usize, usize, *mut u8) {
    let (count, size) = (host.layout.count(), buffer.dtype().bytes());
    assert!(
        count > 0
            && offset + count <= buffer.capacity()
            && host.layout.is_contiguous()
            && host.layout.extent() <= host.memory.len()
            && host.memory.dtype() == buffer.dtype(),
        "the two sides of a transfer do not fit"
    );
    (offset * size, count * size, host.memory.address(host.layout.offset()))
}

impl Queue {
    /// Starts a write of some elements of `memory`, which must not change any more.
    pub fn write(
        &mut self,
        buffer: &Buffer,
        offset: usize,
        memory: &Arc<Memory>,
        elements: std::ops::Range<usize>,
    ) -> Result<()> {
        let run = Layout::run(elements.start, elements.len());
        let bytes = elements.len() * memory.dtype().bytes();
        // SAFETY: `staged` keeps the memory alive until the queue has drained.
        let event = unsafe {
            self.enqueue_write(buffer, offset, Array::new(memory, &run), CL_NON_BLOCKING)
        };
        // A floor on the size bounds the number of entries too.
        self.staged_bytes += bytes.max(4096);
        self.staged.push(Arc::clone(memory));
        self.queued(event?, Some(bytes as u64))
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
        let ((start, bytes, _), memory) = (span(buffer, offset, host), buffer.handle());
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
        self.awaited(outcome)?;
        self.drained();
        drop(section);
        // SAFETY: the driver has mapped that many elements, until they are unmapped below.
        let mapped = unsafe { Memory::borrowed(buffer.dtype(), address.get().cast(), count) };
        usage::without_collecting(|| copy(Array::new(&mapped, &Layout::run(0, count))));
        // SAFETY: the address is that of the mapping, which nothing uses any more.
        let unmap = |queue| unsafe {
            command_queue::enqueue_unmap_mem_object(queue, memory, address.get(), 0, ptr::null())
        };
        let event = self.submit("clEnqueueUnmapMemObject", "(unmap)", bytes, unmap)?;
        self.queued(event, Some(0))
    }

    /// Writes without a copy, and waits.
    pub fn write_now(&mut self, buffer: &Buffer, offset: usize, source: Array) -> Result<()> {
        if self.maps(source) {
            let bytes = source.layout.count() * buffer.dtype().bytes();
            profile::trace(format_args!("copying {bytes} bytes to the device"));
            let kind = (CL_MAP_WRITE_INVALIDATE_REGION, "(copy to device)");
            return self.with_mapped((buffer, offset, source), kind, |to| host::copy(to, source));
        }
        let _section = Section::open(WAITING);
        // SAFETY: a blocking write has finished with the memory when it returns.
        let outcome = unsafe { self.enqueue_write(buffer, offset, source, CL_BLOCKING) };
        self.awaited(outcome)?;
        self.stats.waits += 1;
        Ok(())
    }

    /// # Safety
    /// `source` must stay alive until the write has ended.
    unsafe fn enqueue_write(
        &mut self,
        buffer: &Buffer,
        offset: usize,
        source: Array,
        blocking: u32,
    ) -> Result<Arc<Event>> {
        let ((start, bytes, host), memory) = (span(buffer, offset, source), buffer.handle());
        profile::trace(format_args!("copying {bytes} bytes to the device"));
        // SAFETY: `span` has checked both sides, and the caller keeps the source alive.
        let enqueue = |queue| unsafe {
            let (host, waits) = (host.cast(), ptr::null());
            command_queue::enqueue_write_buffer(
                queue, memory, blocking, start, bytes, host, 0, waits,
            )
        };
        self.submit("clEnqueueWriteBuffer", "(copy to device)", bytes, enqueue)
    }

    /// Waits for the queue, and reads.
    pub fn read(&mut self, buffer: &Buffer, offset: usize, target: Array) -> Result<()> {
        let ((start, bytes, host), memory) = (span(buffer, offset, target), buffer.handle());
        profile::trace(format_args!("copying {bytes} bytes to the host"));
        if self.maps(target) {
            let kind = (CL_MAP_READ, "(copy to host)");
            return self
                .with_mapped((buffer, offset, target), kind, |from| host::copy(target, from));
        }
        let _section = Section::open(WAITING);
        // SAFETY: `span` has checked both sides, host memory allows writes, and a blocking read has
        // finished with it when it returns.
        let enqueue = |queue| unsafe {
            let (host, waits) = (host.cast(), ptr::null());
            command_queue::enqueue_read_buffer(
                queue,
                memory,
                CL_BLOCKING,
                start,
                bytes,
                host,
                0,
                waits,
            )
        };
        let outcome = self.submit("clEnqueueReadBuffer", "(copy to host)", bytes, enqueue);
        self.awaited(outcome).map(|_| self.drained())
    }
}
