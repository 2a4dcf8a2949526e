//! Moving data between the set cells of a mask and a packed list, on a device.

use std::rc::Rc;

use super::chunks::Chunks;
use super::{Array, Source, Stream, Words};
use crate::cl::{Arg, Buffer, Kernel, Range};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Layout;

const TEXT: &str =
    concat!(include_str!("../../kernels/team.cl"), include_str!("../../kernels/masked.cl"));
static COUNT: Source = Source { entry: "count_set", text: TEXT };
static MOVE: Source = Source { entry: "move_set", text: TEXT };

#[derive(Clone, Copy)]
enum Mode {
    Select,
    Copy,
    Coordinate,
}

/// A mask, with the number of set elements in each of its chunks. All arrays are contiguous.
pub struct CountedMask<'a> {
    stream: &'a Stream,
    mask: Array<'a>,
    chunks: Chunks,
    counts: Rc<Buffer>,
}

impl<'a> CountedMask<'a> {
    pub fn new(stream: &'a Stream, mask: Array<'a>) -> Result<Self> {
        let chunks = Chunks::for_groups(&stream.tuning, 1, mask.layout.count());
        let counts = stream.allocate(DType::Int, chunks.count)?;
        let counted = Self { stream, mask, chunks, counts };
        let kernel = stream.kernel(&COUNT, 0, || vec!["MODE 0".into()])?;
        let (range, words) = counted.plan(&kernel);
        let args = [words.arg(), Arg::In(mask.buffer), Arg::Out(&counted.counts)];
        stream.launch(&kernel, range, &args)?;
        Ok(counted)
    }

    fn plan(&self, kernel: &Kernel) -> (Range, Words) {
        let (Chunks { size, count }, layout) = (self.chunks, self.mask.layout);
        let (range, share) = self.stream.tuning.group_tasks(kernel, count, size);
        let mut words = Words::default();
        words.sizes([layout.offset(), layout.count(), size, count, share]);
        (range, words)
    }

    /// The number of set elements. Waits for the device.
    pub fn total(&self) -> Result<usize> {
        let words =
            self.stream.read(Array::new(&self.counts, &Layout::run(0, self.chunks.count)))?;
        Ok(words.into_iter().map(|word| word.to_bits() as usize).sum())
    }

    /// `list` has room for exactly the set elements.
    pub fn select(&self, list: Array, x: Array) -> Result<()> {
        self.launch(Mode::Select, [list, x], None, [1; 3])
    }

    /// A list that is too short changes nothing, and is a fault. `checked` says that it is not.
    pub fn copy(&self, out: Array, list: Array, checked: bool) -> Result<()> {
        self.launch(Mode::Copy, [out, list], (!checked).then(|| list.layout.count()), [1; 3])
    }

    /// Fills a row of integers for each set element with its coordinates, counted from 0.
    pub fn coordinates(&self, rows: Array) -> Result<()> {
        let sizes = self.mask.layout.sizes();
        (0..sizes.len()).try_for_each(|dim| {
            let column = rows.layout.clone().narrow(1, dim, 1);
            let divisors = [sizes[dim + 1..].iter().product(), sizes[dim], sizes.len()];
            self.launch(Mode::Coordinate, [rows.with(&column), self.mask], None, divisors)
        })
    }

    fn launch(
        &self,
        mode: Mode,
        [to, from]: [Array; 2],
        capacity: Option<usize>,
        divisors: [usize; 3],
    ) -> Result<()> {
        let (stream, variant) = (self.stream, mode as usize);
        let kernel = stream.kernel(&MOVE, variant, || vec![format!("MODE {variant}")])?;
        let cause = "was given a source with fewer elements than the mask has ones";
        let (fault, op) = stream.fault_word("maskedCopy", cause, capacity.is_some())?;
        let ((range, mask), mut words) = (self.plan(&kernel), Words::default());
        words.sizes([to.layout.offset(), from.layout.offset()]);
        words.sizes([capacity.unwrap_or(self.mask.layout.count()), op]).sizes(divisors);
        let args = [
            mask.arg(),
            words.arg(),
            Arg::In(self.mask.buffer),
            Arg::In(&self.counts),
            Arg::Out(to.buffer),
            Arg::In(from.buffer),
            Arg::Out(&fault),
        ];
        stream.launch(&kernel, range, &args)
    }
}
