//! Moving data between the set cells of a mask and a packed list.

mod device;
mod host;

use super::Primitive;
use crate::device::Device;
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::view::View;

/// A mask on the side of its tensor, with that tensor's count and any shape.
pub struct Mask {
    pub view: View,
    /// The number of set elements, if the host has counted them.
    ones: Option<usize>,
}

impl Mask {
    /// A host mask must hold only 0 and 1. Checking one on a device would wait for it.
    pub fn prepare(given: &View, x: &View) -> Result<Self> {
        x.layout.expect_count_of(&given.layout)?;
        if given.device().is_some() {
            return match given.is_beside(x) {
                true => Self::of_non_zeros(given),
                false => Err(given.place().mismatch(&x.place())),
            };
        }
        let (largest, ones) = if given.is_empty() { (0, 0) } else { host::survey(given.host()) };
        ensure!(largest <= 1, "a mask can hold only 0 and 1, not {largest}");
        let view = if given.is_beside(x) {
            given.clone()
        } else {
            given.copy_to(&x.place().with(DType::Byte))?
        };
        Ok(Self { view, ones: Some(ones) })
    }

    pub fn of_non_zeros(x: &View) -> Result<Self> {
        Ok(Self {
            view: if x.dtype() == DType::Half { x.widened()? } else { x.clone() },
            ones: None,
        })
    }
}

/// Makes room for that many set elements. It is not called for none.
pub type Room<'a> = &'a dyn Fn(usize) -> Result<View>;

pub enum Job<'a> {
    /// Lists the set elements of `x` in a vector.
    Select { x: &'a View, room: Room<'a> },
    /// Gives the set cells of `out` the first elements of `list`, which may be empty. If that is too
    /// short, nothing changes.
    Copy { out: &'a View, list: &'a View },
    /// Fills a contiguous row of positions for each set element with its coordinates.
    Coordinates { room: Room<'a> },
}

pub struct Masked<'a> {
    pub mask: &'a Mask,
    pub job: Job<'a>,
}

fn expect_enough(list: &View, ones: usize) -> Result<()> {
    let has = list.count();
    ensure!(ones <= has, "the mask has {ones} ones, but the source has only {has} elements");
    Ok(())
}

impl<'a> Primitive<'a> for Masked<'a> {
    /// What `room` made, if it was called.
    type Output = Option<View>;

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        let others = match self.job {
            Job::Select { x, .. } => [Some(x), None],
            Job::Copy { out, list } => [Some(out), Some(list)],
            Job::Coordinates { .. } => [None; 2],
        };
        others.into_iter().flatten().chain([&self.mask.view])
    }

    fn check(&self) -> Result<()> {
        match (&self.job, self.mask.ones) {
            (Job::Copy { list, .. }, Some(ones)) => expect_enough(list, ones),
            _ => Ok(()),
        }
    }

    fn on_host(self) -> Result<Option<View>> {
        host::run(self)
    }

    fn on_device(self, device: &Device) -> Result<Option<View>> {
        device::run(self, device)
    }
}

/// Lets `write` fill the room for `ones` elements, if there are any.
fn fill_room(
    room: Room,
    ones: usize,
    write: impl FnOnce(&View) -> Result<()>,
) -> Result<Option<View>> {
    (ones > 0).then(|| room(ones).and_then(|out| write(&out).map(|()| out))).transpose()
}
