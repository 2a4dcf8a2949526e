//! Moving data between the set cells of a mask and a packed list, on a device.

use super::{Job, Masked, expect_enough, fill_room};
use crate::device::kernel::{In, Out, Tasks, kernel};
use crate::device::{Chunks, Device, Fault};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::ops::SHARED_CELLS;
use crate::view::View;

kernel! {
    Count<'a>: "count_set" in ["team.cl", "masked/count.cl"];
    arguments { mask: In<'a>, counts: Out<'a>, length: usize, chunk: usize }
}

kernel! {
    Move<'a>: "move_set" in ["team.cl", "masked/move.cl"];
    defines { mode: &'a str }
    arguments {
        mask: In<'a>,
        counts: In<'a>,
        to: Out<'a>,
        from: In<'a>,
        fault: Fault,
        length: usize,
        chunk: usize,
        /// Of the packed list. If that is too short, it is a fault.
        capacity: usize,
        /// `COORDINATE` writes `i / step % size` into rows of `rank`.
        step: usize,
        size: usize,
        rank: usize,
    }
}

/// A contiguous mask, with the number of set elements in each of its chunks.
struct Counted<'a> {
    device: &'a Device,
    mask: View,
    chunks: Chunks,
    counts: View,
}

impl<'a> Counted<'a> {
    fn new(device: &'a Device, mask: View) -> Result<Self> {
        let (length, tuning) = (mask.count(), device.tuning(DType::Int));
        let chunks @ Chunks { size: chunk, count } = Chunks::for_groups(tuning, 1, length);
        let counts = mask.beside(DType::Int, &[count])?;
        let spec = Count { mask: mask.read(), counts: counts.write(), length, chunk };
        device.launch(DType::Int, Tasks::Groups { count, cost: chunk }, spec)?;
        Ok(Self { device, mask, chunks, counts })
    }

    /// The number of set elements. Waits for the device.
    fn total(&self) -> Result<usize> {
        Ok(self.counts.numbers()?.into_iter().sum::<f64>() as usize)
    }

    /// The list has room for all the set elements, unless its `capacity` is given.
    fn launch(
        &self,
        mode: &str,
        to: Out,
        from: &View,
        capacity: Option<usize>,
        [step, size, rank]: [usize; 3],
    ) -> Result<()> {
        let (Chunks { size: chunk, count }, length) = (self.chunks, self.mask.count());
        let cause = "was given a source with fewer elements than the mask has ones";
        let spec = Move {
            mode,
            mask: self.mask.read(),
            counts: self.counts.read(),
            to,
            from: from.read(),
            fault: self.device.fault("maskedCopy", cause, capacity.is_some())?,
            length,
            chunk,
            capacity: capacity.unwrap_or(length),
            step,
            size,
            rank,
        };
        self.device.launch(from.dtype(), Tasks::Groups { count, cost: chunk }, spec)
    }
}

pub fn run(Masked { mask, job }: Masked, device: &Device) -> Result<Option<View>> {
    let set = match job {
        Job::Copy { out, .. } => mask.view.apart_from(out)?,
        _ => mask.view.clone(),
    };
    let counted = Counted::new(device, set.contiguous()?)?;
    let ones = || mask.ones.map_or_else(|| counted.total(), Ok);
    match job {
        Job::Select { x, room } => {
            let x = x.contiguous()?;
            fill_room(room, ones()?, |list| {
                let write = |list: &View| counted.launch("SELECT", list.write(), &x, None, [1; 3]);
                list.write_contiguous(&[&x, &counted.mask], write)
            })
        }
        Job::Copy { list, .. } if list.is_empty() => expect_enough(list, ones()?).map(|()| None),
        Job::Copy { out, list } => {
            ensure!(!out.layout.repeats_cells(), "{SHARED_CELLS}");
            let (packed, list) = (out.contiguous()?, list.apart_from(out)?.contiguous()?);
            let may_be_short = mask.ones.is_none() && list.count() < out.count();
            counted.launch(
                "COPY",
                packed.update(),
                &list,
                may_be_short.then(|| list.count()),
                [1; 3],
            )?;
            out.copy_from(&packed).map(|()| None)
        }
        Job::Coordinates { room } => fill_room(room, ones()?, |rows| {
            let sizes = mask.view.sizes();
            (0..sizes.len()).try_for_each(|dim| {
                let column = rows.map_layout(|layout| layout.narrow(1, dim, 1));
                let divisors = [sizes[dim + 1..].iter().product(), sizes[dim], sizes.len()];
                counted.launch("COORDINATE", column.write(), &counted.counts, None, divisors)
            })
        }),
    }
}
