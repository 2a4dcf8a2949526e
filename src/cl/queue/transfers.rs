//! Reads and writes of device buffers.

use std::ptr;
use std::sync::Arc;

use opencl3::command_queue;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

use super::waits::WAITING;
use super::{Event, Queue};
use crate::cl::Buffer;
use crate::cl::profile::{self, Section};
use crate::error::Result;
use crate::host::Array;
use crate::host::Memory;
use crate::layout::Layout;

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

    /// Writes without a copy, and waits.
    pub fn write_now(&mut self, buffer: &Buffer, offset: usize, source: Array) -> Result<()> {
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
