//! Drawing categories on a device.

use super::{BAD_WEIGHTS, Multinomial};
use crate::device::kernel::{In, Out, Tasks, kernel, record};
use crate::device::{Device, Fault};
use crate::error::Result;
use crate::ops::Primitive;
use crate::ops::random::noise;
use crate::ops::sort::Ranked;
use crate::view::View;

record! {
    Level {
        rows: usize,
        length: usize,
        /// The weights are level 0.
        number: usize,
        /// Of the level in `tree`, which holds the levels one after another.
        start: usize,
    }
}

kernel! {
    SumLevel<'a>: "sum_level" in ["multinomial/common.cl", "multinomial/sum_level.cl"];
    defines { fan_bits: usize }
    arguments { weights: In<'a>, tree: Out<'a>, level: Level }
}

kernel! {
    Descend<'a>: "descend" in ["multinomial/common.cl", "multinomial/descend.cl"];
    defines { fan_bits: usize }
    arguments {
        weights: In<'a>,
        tree: In<'a>,
        noise: In<'a>,
        positions: Out<'a>,
        fault: Fault,
        top: Level,
        draws: usize,
    }
}

kernel! {
    TimeArrivals<'a>: "time_arrivals" in ["multinomial/common.cl", "multinomial/time_arrivals.cl"];
    arguments { weights: In<'a>, noise: In<'a>, times: Out<'a>, fault: Fault }
}

kernel! {
    ExpectArrivals<'a>: "expect_arrivals" in ["multinomial/expect_arrivals.cl"];
    arguments { times: In<'a>, fault: Fault, pitch: usize }
}

/// A node of the tree of sums has `2^FAN_BITS` children.
const FAN_BITS: usize = 4;

fn items(count: usize) -> Tasks {
    Tasks::Items { count, cost: 16 }
}

pub fn run(op: Multinomial, device: &Device) -> Result<View> {
    let weights = &op.weights.packed()?;
    let draw = if op.replace || op.count == 1 { with_replacement } else { distinct };
    draw(Multinomial { weights, ..op }, device)
}

fn with_replacement(
    Multinomial { weights, count, generator, .. }: Multinomial,
    device: &Device,
) -> Result<View> {
    let (dtype, rows, length) = (weights.dtype(), weights.sizes()[0], weights.sizes()[1]);
    let top = (length - 1).max(1).ilog2() as usize / FAN_BITS + 1;
    let positions = View::temporary(&weights.place().for_positions(), &[rows, count])?;
    let noise = noise(weights, &[rows, count, top], generator)?;

    let nodes = |number: usize| rows * (((length - 1) >> (FAN_BITS * number)) + 1);
    let level = |number| Level { rows, length, number, start: (1..number).map(nodes).sum() };
    let tree = weights.beside(dtype, &[(1..=top).map(nodes).sum()])?;
    let (fan_bits, weights) = (FAN_BITS, weights.read());
    for number in 1..=top {
        let spec = SumLevel { fan_bits, weights, tree: tree.update(), level: level(number) };
        device.launch(dtype, items(nodes(number)), spec)?;
    }
    let spec = Descend {
        fan_bits,
        weights,
        tree: tree.read(),
        noise: noise.read(),
        positions: positions.write(),
        fault: device.fault("multinomial", BAD_WEIGHTS, true)?,
        top: level(top),
        draws: count,
    };
    device.launch(dtype, items(rows * count), spec).map(|()| positions)
}

/// Each category waits a random time, and they are drawn in the order of arrival.
fn distinct(
    Multinomial { weights, count, generator, .. }: Multinomial,
    device: &Device,
) -> Result<View> {
    let (dtype, noise) = (weights.dtype(), noise(weights, &[weights.count(), 2], generator)?);
    let times = weights.beside(dtype, weights.sizes())?;
    let fault = device.fault("multinomial", BAD_WEIGHTS, true)?;
    let spec =
        TimeArrivals { weights: weights.read(), noise: noise.read(), times: times.write(), fault };
    device.launch(dtype, items(weights.count()), spec)?;

    let [earliest, positions] = Ranked { x: &times, ranks: 0..count, descending: false }.run()?;
    let last = earliest.map_layout(|layout| layout.select(1, count - 1));
    let fault =
        device.fault("multinomial", "was given too few categories with a positive weight", true)?;
    let spec = ExpectArrivals { times: last.read(), fault, pitch: last.layout.strides()[0] };
    device.launch(dtype, items(last.count()), spec).map(|()| positions)
}
