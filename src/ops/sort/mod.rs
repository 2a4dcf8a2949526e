//! Sorting and selection along the last dimension. Equal elements keep their order, and NaN is
//! greater than every number.

mod device;
pub(super) mod host;
mod rows;
mod select;

use std::ops::Range;

use super::Primitive;
use crate::device::Device;
use crate::error::Result;
use crate::view::View;

/// What sorting each line puts at `ranks`, which are one rank or start at 0.
pub struct Ranked<'a> {
    pub x: &'a View,
    pub ranks: Range<usize>,
    pub descending: bool,
}

impl<'a> Primitive<'a> for Ranked<'a> {
    /// The values, in a type that holds them, and their positions, counted from 0.
    type Output = [View; 2];

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.x].into_iter()
    }

    fn on_host(self) -> Result<[View; 2]> {
        host::run(self)
    }

    fn on_device(self, device: &Device) -> Result<[View; 2]> {
        device::run(self, device)
    }
}

/// Room for the values and positions of `count` elements of each line of `x`.
pub(super) fn room(x: &View, count: usize) -> Result<[View; 2]> {
    let (sizes, place) = (x.layout.sizes_with(x.rank() - 1, count), x.place());
    Ok([View::temporary(&place, &sizes)?, View::temporary(&place.for_positions(), &sizes)?])
}
