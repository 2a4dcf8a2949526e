//! Reads and writes of device buffers.

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;

use opencl3::command_queue;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

use super::{Event, Queue, WAITING};
use crate::cl::Buffer;
use crate::cl::profile::{self, Section};
use crate::error::Result;

const MAX_STAGED_BYTES: usize = 64 << 20;

impl Queue {
    /// Starts a write, and keeps `words` until it is known to have ended.
    pub fn write(&self, buffer: &Buffer, offset: usize, words: Rc<Vec<f32>>) -> Result<()> {
        if self.staged_bytes.get() > MAX_STAGED_BYTES {
            self.finish()?;
        }
        // SAFETY: `staged` keeps the words alive and unchanged until the queue has drained.
        let event = unsafe {
            self.enqueue_write(buffer, offset, words.as_ptr(), words.len(), CL_NON_BLOCKING)
        };
        // A floor on the size bounds the number of entries too.
        self.staged_bytes.set(self.staged_bytes.get() + (4 * words.len()).max(4096));
        self.staged.borrow_mut().push(words);
        self.pace(event?)
    }

    /// Writes without a copy, and waits.
    pub fn write_now(&self, buffer: &Buffer, offset: usize, cells: &[Cell<f32>]) -> Result<()> {
        let _section = Section::open(WAITING);
        // SAFETY: a blocking write has finished with the cells when it returns.
        self.awaited(unsafe {
            self.enqueue_write(buffer, offset, cells.as_ptr().cast(), cells.len(), CL_BLOCKING)
        })?;
        self.waits.set(self.waits.get() + 1);
        Ok(())
    }

    /// # Safety
    /// `words` must point to `len` values that stay unchanged until the write has ended.
    unsafe fn enqueue_write(
        &self,
        buffer: &Buffer,
        offset: usize,
        words: *const f32,
        len: usize,
        blocking: u32,
    ) -> Result<Event> {
        assert!(len > 0 && offset + len <= buffer.len(), "write outside the buffer");
        let (queue, memory) = (self.raw(), buffer.handle());
        profile::trace(format_args!("copying {} bytes to the device", 4 * len));
        // SAFETY: the range lies inside the buffer, and the caller vouches for `words`.
        let enqueue = || unsafe {
            command_queue::enqueue_write_buffer(
                queue,
                memory,
                blocking,
                4 * offset,
                4 * len,
                words.cast(),
                0,
                ptr::null(),
            )
        };
        let submit = || self.submit("clEnqueueWriteBuffer", || 4 * buffer.len(), enqueue);
        self.timing("(copy to device)", || submit().inspect(|_| buffer.note_write()))
    }

    /// Waits for the queue, and reads.
    pub fn read(&self, buffer: &Buffer, offset: usize, cells: &[Cell<f32>]) -> Result<()> {
        assert!(
            !cells.is_empty() && offset + cells.len() <= buffer.len(),
            "read outside the buffer"
        );
        let (queue, memory) = (self.raw(), buffer.handle());
        let (bytes, target) = (size_of_val(cells), cells.as_ptr().cast_mut().cast());
        profile::trace(format_args!("copying {bytes} bytes to the host"));
        let _section = Section::open(WAITING);
        // SAFETY: the range lies inside the buffer, cells allow writes, and a blocking read has
        // finished with them when it returns.
        let enqueue = || unsafe {
            command_queue::enqueue_read_buffer(
                queue,
                memory,
                CL_BLOCKING,
                4 * offset,
                bytes,
                target,
                0,
                ptr::null(),
            )
        };
        let submit = || self.submit("clEnqueueReadBuffer", || 4 * buffer.len(), enqueue);
        self.awaited(self.timing("(copy to host)", submit))?;
        self.drained();
        Ok(())
    }
}
