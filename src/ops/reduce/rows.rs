//! The extremes of contiguous rows on a device, with their positions, in one launch.

use crate::device::kernel::{In, Out, Scalar, Tasks, kernel};
use crate::device::{Chunks, Device, Family};
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::Combine;
use crate::view::View;

kernel! {
    Kernel<'a>: "extremes" in ["lines.cl", "reduce/extremes.cl"];
    defines { combine: &'a str, precedes: &'a str, across: bool }
    arguments {
        source: In<'a>,
        values: Out<'a>,
        positions: Out<'a>,
        length: usize,
        start: Scalar,
        none: isize,
    }
}

#[derive(Clone, Copy)]
pub enum Order {
    /// `Min` or `Max`. NaN beats every number.
    Of(Combine),
    /// The largest, as max pooling finds it: a row of NaN and -inf has position -1.
    Pooling,
}

/// Whether `x`, cut into rows of `length`, suits the kernel and fills the device.
pub fn suits(x: &View, length: usize) -> bool {
    let fills = |device: &Device| {
        let tuning = device.tuning(x.dtype());
        let shortest = if tuning.family == Family::Cpu { 8 } else { 32 };
        length >= shortest && Chunks::for_groups(tuning, x.count() / length, length).count == 1
    };
    matches!(x.dtype(), DType::Float | DType::Double)
        && x.layout.is_contiguous()
        && length as u64 <= DType::Float.largest_exact()
        && x.device().is_some_and(fills)
}

/// Fills the contiguous `values`, and returns their positions in the same sizes.
pub fn extremes(order: Order, values: &View, x: &View) -> Result<View> {
    let lowest = if x.dtype() == DType::Float { f32::MIN.into() } else { f64::MIN };
    let (combine, precedes, start, none) = match order {
        Order::Of(Combine::Min) => (Combine::Min, "!(x >= y) && y == y", f64::INFINITY, 0),
        Order::Of(_) => (Combine::Max, "!(x <= y) && y == y", f64::NEG_INFINITY, 0),
        Order::Pooling => (Combine::Max, "x > y", lowest, -1),
    };
    let positions = View::temporary(&x.place().for_positions(), values.sizes())?;
    let (count, length) = (values.count(), x.count() / values.count());
    let spec = Kernel {
        combine: combine.source().1,
        precedes,
        across: false,
        source: x.read(),
        values: values.write(),
        positions: positions.write(),
        length,
        start: Scalar(start),
        none,
    };
    let device = x.device().expect("rows on a device");
    device.launch(x.dtype(), Tasks::Groups { count, cost: length }, spec).map(|()| positions)
}
