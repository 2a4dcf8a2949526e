//! Copies between the host and a device. Values travel as 32-bit words, typed as `f32`.

use std::cell::Cell;
use std::rc::Rc;

use super::{Array, Stream};
use crate::backend::Backend;
use crate::cl::Mirror;
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::{Input, arithmetic};
use crate::host::{self, Cursor, Position};
use crate::layout::Layout;

/// Transfers of up to this many elements stay on the host as the buffer's mirror. Larger ones
/// between floats go straight to or from the tensor's memory.
const MAX_MIRRORED: usize = 1 << 16;
/// A buffer this small is read whole, since its other elements are likely to be asked for next.
const READ_WHOLE: usize = 1 << 10;

/// The cells of a contiguous float tensor too large to mirror.
fn direct<'a>(array: host::Array<'a>, device: Array) -> Option<&'a [Cell<f32>]> {
    let layout = array.layout;
    let floats = array.buffer.dtype() == DType::Float && device.buffer.dtype() == DType::Float;
    (floats && layout.is_contiguous() && layout.count() > MAX_MIRRORED)
        .then(|| &array.buffer.cells()[layout.offset()..layout.extent()])
}

fn pick(mirror: &Mirror, layout: &Layout) -> Vec<f32> {
    let mut position = Position::new(layout);
    (0..layout.count()).map(|_| mirror.words[position.next_cell() - mirror.offset]).collect()
}

impl Stream {
    /// The source may change as soon as this returns. Only large uploads wait.
    pub fn upload(&self, out: Array, source: host::Array) -> Result<()> {
        let count = out.layout.count();
        if !out.layout.is_contiguous() {
            let (buffer, flat) = (self.allocate(out.buffer.dtype(), count)?, Layout::run(0, count));
            let staged = Array::new(&buffer, &flat);
            self.upload(staged, source)?;
            return self.map(&arithmetic::COPY, out, &[Input::Tensor(staged)]);
        }
        // A script may clear a tensor and then fill it. The clearing goes once the upload is queued.
        self.await_products(out.buffer, true)?;
        let replaces_group = count == out.buffer.len() && self.group_only_writes(out.buffer);
        if !replaces_group {
            self.flush_for(out.buffer, true)?;
        }
        let offset = out.layout.offset();
        if let Some(cells) = direct(source, out) {
            self.queue.write_now(out.buffer, offset, cells)?;
        } else {
            let words = Rc::new(match out.buffer.dtype() {
                DType::Int => host::read_all::<i32>(source)?
                    .into_iter()
                    .map(|i| f32::from_bits(i as u32))
                    .collect(),
                _ => host::read_all(source)?,
            });
            self.queue.write(out.buffer, offset, Rc::clone(&words))?;
            out.buffer.set_mirror((count <= MAX_MIRRORED).then_some(Mirror { offset, words }));
        }
        if replaces_group {
            self.discard_group();
        }
        if count == out.buffer.len() {
            out.buffer.set_lost(false);
        }
        Ok(())
    }

    pub fn download(&self, out: host::Array, source: Array) -> Result<()> {
        if let Some(cells) = direct(out, source) {
            return self.read_into(cells, source);
        }
        let mut words = self.read(source)?;
        let mut cursor = Cursor::new(out);
        match source.buffer.dtype() {
            DType::Int => {
                cursor.write(&mut words.into_iter().map(|w| w.to_bits() as i32).collect::<Vec<_>>())
            }
            _ => cursor.write(&mut words),
        }
        Ok(())
    }

    /// The elements, if the host has them without a wait.
    pub fn known(&self, source: Array) -> Option<Vec<f32>> {
        let layout = source.layout;
        let mirror = source.buffer.mirror(layout.offset(), layout.extent())?;
        (layout.count() <= MAX_MIRRORED).then(|| pick(&mirror, layout))
    }

    /// The elements in row-major order.
    pub fn read(&self, source: Array) -> Result<Vec<f32>> {
        if !self.fault_is_possible()
            && let Some(words) = self.known(source)
        {
            return Ok(words);
        }
        let (layout, len) = (source.layout, source.buffer.len());
        let (start, end) =
            if len <= READ_WHOLE { (0, len) } else { (layout.offset(), layout.extent()) };
        let mirrored = (end - start).max(layout.count()) <= MAX_MIRRORED;
        let run = Layout::run(start, end - start);
        let wanted = if mirrored { source.with(&run) } else { source };

        let mut words = host::vector(0.0, wanted.layout.count())?;
        self.read_into(Cell::from_mut(&mut words[..]).as_slice_of_cells(), wanted)?;
        if !mirrored {
            return Ok(words);
        }
        let mirror = Mirror { offset: start, words: Rc::new(words) };
        source.buffer.set_mirror(Some(mirror.clone()));
        Ok(pick(&mirror, layout))
    }

    fn read_into(&self, cells: &[Cell<f32>], source: Array) -> Result<()> {
        let (buffer, offset) = match source.layout.is_contiguous() {
            true => (Rc::clone(source.buffer), source.layout.offset()),
            false => (self.contiguous_copy(source)?, 0),
        };
        self.flush_for(&buffer, false)?;
        buffer.expect_intact()?;
        self.report_faults()?;
        self.queue.read(&buffer, offset, cells)
    }
}
