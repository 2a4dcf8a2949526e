//! Resampling on a device.

use super::{Mode, Resampling};
use crate::device::kernel::{In, Out, Tasks, kernel, record};
use crate::device::{Device, tape};
use crate::dtype::DType;
use crate::error::Result;
use crate::view::View;

record! {
    /// Its table holds `depth` rows of places, and then as many of weights.
    Dimension { results: usize, places: usize, depth: usize, pitch: usize, start: usize }
}

kernel! {
    Kernel<'a>: "resample" in ["resample/resample.cl"];
    defines { mode: &'a str }
    arguments {
        out: Out<'a>,
        source: In<'a>,
        indices: Out<'a>,
        tables: In<'a>,
        z: Dimension,
        y: Dimension,
        x: Dimension,
    }
}

/// A weight's bits, in one word or two.
fn words(weight: f64, dtype: DType) -> impl Iterator<Item = i32> {
    let bits =
        if dtype == DType::Float { (weight as f32).to_bits().into() } else { weight.to_bits() };
    [bits as i32, (bits >> 32) as i32].into_iter().take(dtype.bytes() / 4)
}

pub fn run(op: &Resampling, out: &View, mode: Mode, device: &Device) -> Result<()> {
    let (dtype, vector_width) = (out.dtype(), device.tuning(out.dtype()).width);
    let (mode, indices) = match mode {
        Mode::Blend => ("BLEND", op.source.access(tape::Mode::Read)),
        Mode::Largest(indices) => ("LARGEST", indices.write()),
        Mode::Route(indices) => ("ROUTE", indices.access(tape::Mode::Read)),
    };
    let mut entries = Vec::new();
    let [z, y, x] = std::array::from_fn(|dim| {
        let (taps, [results, places], start) =
            (&op.taps[dim], op.sizes.map(|plane| plane[dim]), entries.len());
        entries.extend(&taps.places);
        entries.extend(taps.weights.iter().flat_map(|&weight| words(weight, dtype)));
        Dimension { results, places, depth: taps.depth, pitch: taps.pitch, start }
    });
    entries.extend(op.taps[2].patterns(vector_width));
    let tables = View::of_numbers(DType::Int, entries.into_iter().map(f64::from))?
        .copy_to(&out.place().with(DType::Int))?;

    // A CPU work-item takes whole rows.
    let run = if vector_width == 1 { 1 } else { x.results };
    let tasks = Tasks::Items { count: out.count() / run, cost: run * z.depth * y.depth * x.depth };
    let (out, source, tables) = (out.write(), op.source.read(), tables.read());
    device.launch(dtype, tasks, Kernel { mode, out, source, indices, tables, z, y, x })
}
