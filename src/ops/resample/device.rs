//! Resampling on a device.

use super::tables::{upload, words};
use super::{Mode, Resampling, Taps, pool};
use crate::device::kernel::{In, Optional, Out, Scalar, Tasks, kernel, record};
use crate::device::{Device, Family, tape};
use crate::error::Result;
use crate::expr::{Input, arithmetic, reductions};
use crate::ops::map::apply;
use crate::ops::reduce::{Reduce, rows};
use crate::ops::{Primitive, Scale, index};
use crate::view::View;

record! {
    /// Its table holds `depth` rows of places, and then as many of weights.
    Dimension {
        results: usize,
        places: usize,
        depth: usize,
        pitch: usize,
        start: usize,
        /// For fractional pooling.
        window: usize,
        pace: Scalar,
    }
}

kernel! {
    Kernel<'a>: "resample" in ["resample/resample.cl"];
    defines { mode: &'a str, planes: usize }
    arguments {
        out: Out<'a>,
        source: In<'a>,
        indices: Out<'a>,
        tables: In<'a>,
        samples: Optional<'a>,
        /// The samples of a plane.
        dims: usize,
        plane_count: usize,
        gap: usize,
        z: Dimension,
        y: Dimension,
        x: Dimension,
    }
}

kernel! {
    Route<'a>: "route" in ["resample/route.cl"];
    arguments { out: Out<'a>, source: In<'a>, indices: In<'a>, places: usize, results: usize }
}

/// The planes that a CPU work-item does together.
const CPU_PLANES: usize = 4;

/// Global pooling is a reduction of rows, and its gradient an element-wise step.
pub fn run(
    op @ Resampling { source, .. }: &Resampling,
    out: &View,
    mode: Mode,
    device: &Device,
) -> Result<()> {
    let [plane, source_plane] = op.plane_sizes();
    match (op.global_weight()?, mode) {
        (Some(alpha), Mode::Blend) if plane == 1 => {
            let scale = Scale { alpha, beta: 0.0 };
            Reduce { scale, ..Reduce::of(&reductions::SUM, out, [source; 2]) }.run()
        }
        (Some(weight), Mode::Blend) => {
            let planes = &source.expand(out.sizes())?;
            apply(&arithmetic::MUL, out, &[Input::Tensor(planes), Input::Number(weight)])
        }
        (Some(_), Mode::Largest(indices))
            if plane == 1 && op.samples.is_none() && rows::suits(source, source_plane) =>
        {
            index::deliver(indices, &rows::extremes(rows::Order::Pooling, out, source)?)
        }
        _ if pool::run(op, out, mode, device)? => Ok(()),
        _ => launch(op, out, mode, device),
    }
}

fn launch(op: &Resampling, out: &View, mode: Mode, device: &Device) -> Result<()> {
    let (dtype, [plane, source_plane]) = (out.dtype(), op.plane_sizes());
    let (tuning, plane_count) = (device.tuning(dtype), out.count() / plane);
    let (is_cpu, samples) = (tuning.family == Family::Cpu, op.samples.as_ref());
    let (mode, indices) = match mode {
        Mode::Blend => ("BLEND", op.source.access(tape::Mode::Read)),
        Mode::Largest(indices) if samples.is_some() => ("SHIFTED", indices.write()),
        Mode::Largest(indices) => ("LARGEST", indices.write()),
        Mode::Route(indices) if is_cpu => {
            let (out, source, indices) = (out.write(), op.source.read(), indices.read());
            let tasks = Tasks::Items { count: plane_count, cost: plane + 4 * source_plane };
            let spec = Route { out, source, indices, places: plane, results: source_plane };
            return device.launch(dtype, tasks, spec);
        }
        Mode::Route(indices) => ("ROUTE", indices.access(tape::Mode::Read)),
    };
    let (taps, mut entries) = (op.taps()?, Vec::new());
    let [z, y, x] = std::array::from_fn(|dim| {
        let (&Taps { depth, pitch, .. }, start) = (&taps[dim], entries.len());
        entries.extend(&taps[dim].places);
        entries.extend(taps[dim].weights.iter().flat_map(|&weight| words(weight, dtype)));
        let [results, places] = op.sizes.map(|plane| plane[dim]);
        let (window, pace) = (op.windows[dim].size, Scalar(op.pace(dim)));
        Dimension { results, places, depth, pitch, start, window, pace }
    });
    entries.extend(taps[2].bases(tuning.width));
    let tables = upload(entries, out)?;

    let planes = if is_cpu && samples.is_none() { CPU_PLANES } else { 1 };
    let (gap, run) = (plane_count.div_ceil(planes), if is_cpu { x.results } else { 1 });
    let cost = planes * run * z.depth * y.depth * x.depth;
    let spec = Kernel {
        mode,
        planes,
        out: out.write(),
        source: op.source.read(),
        indices,
        tables: tables.read(),
        samples: View::optional(samples, tape::Mode::Read),
        dims: samples.map_or(0, |samples| samples.sizes()[1]),
        plane_count,
        gap,
        z,
        y,
        x,
    };
    device.launch(dtype, Tasks::Items { count: gap * plane / run, cost }, spec)
}
