//! Copies between the host and a device.

use std::cell::Cell;
use std::sync::Arc;

use super::tape::{Access, Flush, Mode, Step, Work};
use super::{Array, Device, Stream};
use crate::cl::Mirror;
use crate::error::Result;
use crate::host::{self, Memory};
use crate::layout::Layout;

/// Transfers of up to this many elements stay on the host as the buffer's mirror. Larger ones go
/// straight to or from the tensor's memory, if it has the same type.
pub const MAX_MIRRORED: usize = 1 << 16;
/// A buffer this small is read whole, since its other elements are likely to be asked for next.
const READ_WHOLE: usize = 1 << 10;
/// Elements that take as long to copy as a download takes to start.
const WINDOW: usize = 1 << 14;
/// The largest buffer that many small reads bring to the host whole.
const MAX_READ_AHEAD: usize = 1 << 22;

fn is_direct(host: host::Array, device: Array) -> bool {
    host.memory.dtype() == device.buffer.dtype()
        && host.layout.is_contiguous()
        && host.layout.count() > MAX_MIRRORED
}

fn transfer(array: Array, mode: Mode) -> Step {
    Step::new(Work::Transfer, |_, _, _| Ok(()), [Access::new(array, mode)])
}

impl Array<'_> {
    /// The mirror that holds these cells, if there is one.
    pub fn mirror(&self) -> Option<Mirror> {
        self.buffer.mirror(self.layout.offset(), self.layout.extent())
    }

    /// Whether a read of these cells takes a run that holds them all, and keeps it as the mirror.
    pub fn is_read_as_mirror(&self) -> bool {
        let layout = self.layout;
        (layout.extent() - layout.offset()).max(layout.count()) <= MAX_MIRRORED
    }

    /// The first small read of a buffer's contents takes what it needs. Later ones take their
    /// neighbours too, and at last everything, once that costs no more than they have.
    fn run_to_fetch(&self) -> (usize, usize) {
        let (start, end, len) = (self.layout.offset(), self.layout.extent(), self.buffer.len());
        match self.buffer.note_download() {
            _ if len <= READ_WHOLE => (0, len),
            earlier if earlier == 0 || !self.is_read_as_mirror() => (start, end),
            earlier if len <= MAX_READ_AHEAD.min(earlier.saturating_mul(WINDOW)) => (0, len),
            _ => (start - start % WINDOW, end.next_multiple_of(WINDOW).min(len)),
        }
    }
}

impl Device {
    /// `out` is contiguous. The source may change as soon as this returns. Only a large upload to a
    /// CPU waits.
    pub fn upload(&self, out: Array, source: host::Array) -> Result<()> {
        let count = out.layout.count();
        // Pinned memory takes the place of a copy in the buffer's type.
        let is_run = count > MAX_MIRRORED && source.layout.is_contiguous();
        if is_direct(source, out) || (is_run && self.stream()?.queue.is_staging()) {
            return self.upload_directly(out, source);
        }
        self.write(out.buffer, out.layout.offset(), count, |memory, at| {
            host::copy(host::Array::new(memory, &Layout::run(at, count)), source);
        })
    }

    fn upload_directly(&self, out: Array, source: host::Array) -> Result<()> {
        let has_begun = Cell::new(false);
        let written = self.transferring(|stream| {
            if !stream.queue.is_staging() {
                // Ctrl-C must come before the step, which may take the place of an earlier one.
                stream.queue.shorten()?;
            }
            stream.append(self, transfer(out, Mode::Write), 0)?;
            has_begun.set(true);
            stream.send(self, Flush::Due)?;
            stream.queue.write_now(out.buffer, out.layout.offset(), source)?;
            // A wait on the way may have closed the batch in which the step was sent.
            out.buffer.note_queued_write(false);
            Ok(())
        });
        if written.is_err() && has_begun.get() {
            out.buffer.mark_lost();
        }
        written.and_then(|()| self.stream()?.queue.pace())
    }

    /// `source` is contiguous, or `is_read_as_mirror`.
    pub fn download(&self, out: host::Array, source: Array) -> Result<()> {
        if is_direct(out, source) {
            self.expect_intact(source)?;
            return self.read(source, out, None);
        }
        let Mirror { offset, memory } = self.fetch(source)?;
        let cells = source.layout.clone().at_offset(source.layout.offset() - offset);
        host::copy(out, host::Array::new(&memory, &cells));
        Ok(())
    }

    /// A host copy of a run that holds the cells.
    #[inline]
    pub fn fetch(&self, source: Array) -> Result<Mirror> {
        self.expect_intact(source)?;
        if let Some(mirror) = source.mirror() {
            return self.inquiry()?.map_or(Ok(()), |_| self.drain()).map(|()| mirror);
        }
        let (offset, end) = source.run_to_fetch();
        let memory = Arc::new(Memory::zeroed(source.buffer.dtype(), end - offset)?);
        let (run, all) = (Layout::run(offset, end - offset), Layout::run(0, end - offset));
        let copy = Mirror { offset, memory };
        let mirror = source.is_read_as_mirror().then(|| copy.clone());
        self.read(Array::new(source.buffer, &run), host::Array::new(&copy.memory, &all), mirror)?;
        Ok(copy)
    }

    /// A step on the tape may yet restore lost values.
    #[inline]
    fn expect_intact(&self, source: Array) -> Result<()> {
        if source.buffer.is_lost() {
            self.flush()?;
            source.buffer.expect_intact()?;
        }
        Ok(())
    }

    /// Both sides are contiguous, and of one type. The buffer gets `mirror` before anyone can write it.
    fn read(&self, source: Array, out: host::Array, mirror: Option<Mirror>) -> Result<()> {
        self.start_others();
        let inquiry = self.inquiry()?;
        self.transferring(|stream| {
            stream.prepare_read(self, source)?;
            inquiry.iter().try_for_each(|inquiry| inquiry.send(self, stream))?;
            stream.queue.read(source.buffer, source.layout.offset(), out)?;
            source.buffer.set_mirror(mirror.clone());
            Ok(())
        })?;
        inquiry.map_or(Ok(()), |inquiry| self.conclude(inquiry))
    }
}

impl Stream {
    /// Sends the steps that write these cells, and sees to it that the read will not take long.
    pub(super) fn prepare_read(&mut self, device: &Device, source: Array) -> Result<()> {
        self.append(device, transfer(source, Mode::Read), 0)?;
        self.send(device, Flush::Due)?;
        source.buffer.expect_intact()?;
        self.queue.shorten()
    }
}
