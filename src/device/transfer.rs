//! Copies between the host and a device.

use std::sync::Arc;

use super::tape::{Access, Flush, Mode, Step, Work};
use super::{Array, Device};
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
    /// `out` is contiguous. The source may change as soon as this returns. Only large uploads wait.
    pub fn upload(&self, out: Array, source: host::Array) -> Result<()> {
        if is_direct(source, out) {
            return self.upload_directly(out, source);
        }
        let count = out.layout.count();
        self.write(out.buffer, out.layout.offset(), count, |memory, at| {
            host::copy(host::Array::new(memory, &Layout::run(at, count)), source);
        })
    }

    fn upload_directly(&self, out: Array, source: host::Array) -> Result<()> {
        let stream = &mut *self.stream()?;
        // Ctrl-C must come before the step, which may take the place of an earlier one.
        stream.queue.shorten()?;
        stream.append(self, transfer(out, Mode::Write), 0)?;
        let sent = stream.send(self, Flush::Due);
        let written =
            sent.and_then(|()| stream.queue.write_now(out.buffer, out.layout.offset(), source));
        written.inspect_err(|_| out.buffer.mark_lost())
    }

    /// `source` is contiguous, or `is_read_as_mirror`.
    pub fn download(&self, out: host::Array, source: Array) -> Result<()> {
        if is_direct(out, source) {
            self.report_faults_after(source)?;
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
        self.report_faults_after(source)?;
        if let Some(mirror) = source.mirror() {
            return Ok(mirror);
        }
        let (offset, end) = source.run_to_fetch();
        let memory = Arc::new(Memory::zeroed(source.buffer.dtype(), end - offset)?);
        let (run, all) = (Layout::run(offset, end - offset), Layout::run(0, end - offset));
        let copy = Mirror { offset, memory };
        let mirror = source.is_read_as_mirror().then(|| copy.clone());
        self.read(Array::new(source.buffer, &run), host::Array::new(&copy.memory, &all), mirror)?;
        Ok(copy)
    }

    #[inline]
    fn report_faults_after(&self, source: Array) -> Result<()> {
        if source.buffer.is_lost() {
            self.flush()?;
            source.buffer.expect_intact()?;
        }
        self.report_faults()
    }

    /// Both sides are contiguous, and of one type. The buffer gets `mirror` before anyone can write it.
    pub(super) fn read(
        &self,
        source: Array,
        out: host::Array,
        mirror: Option<Mirror>,
    ) -> Result<()> {
        let stream = &mut *self.stream()?;
        stream.append(self, transfer(source, Mode::Read), 0)?;
        stream.send(self, Flush::Due)?;
        source.buffer.expect_intact()?;
        stream.queue.shorten()?;
        stream.queue.read(source.buffer, source.layout.offset(), out)?;
        source.buffer.set_mirror(mirror);
        Ok(())
    }
}
