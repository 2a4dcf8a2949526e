//! Histograms on a device.

use super::Histogram;
use crate::device::kernel::{In, Out, Tasks, kernel};
use crate::device::{Chunks, Device, Fault};
use crate::error::Result;
use crate::expr::reductions;
use crate::ops::Primitive;
use crate::ops::reduce::Reduce;
use crate::view::View;

kernel! {
    Kernel<'a>: "histogram" in ["team.cl", "histogram/histogram.cl"];
    defines {
        /// The most bins that a group counts in its own memory first.
        local_bins: usize,
    }
    arguments {
        source: In<'a>,
        /// The least and the greatest value to count.
        limits: In<'a>,
        /// Starts as zeros.
        counts: Out<'a>,
        fault: Fault,
        length: usize,
        bins: usize,
        chunk: usize,
        chunks: usize,
    }
}

pub fn run(&Histogram { counts, x, limits }: &Histogram, device: &Device) -> Result<()> {
    let x = x.packed()?;
    let (dtype, range) = (x.dtype(), x.beside(x.dtype(), &[2, 1])?);
    if let Some(limits) = limits {
        range.copy_from(&View::of_numbers(dtype, limits.into_iter())?)?;
    } else {
        for (i, reduction) in [&reductions::MIN, &reductions::MAX].into_iter().enumerate() {
            Reduce::of(reduction, &range.map_layout(|layout| layout.narrow(0, i, 1)), [&x; 2])
                .run()?;
        }
    }
    counts.fill(0.0)?;

    let (tuning, rows, length) = (device.tuning(dtype), x.sizes()[0], x.sizes()[1]);
    let Chunks { size: chunk, count: chunks } = Chunks::for_groups(tuning, rows, length);
    let most = if tuning.max_team == 1 { 1 << 16 } else { 1 << 12 };
    let spec = Kernel {
        local_bins: most.min(device.info.local_memory / 8),
        source: x.read(),
        limits: range.read(),
        counts: counts.update(),
        fault: device.fault("histc", "found no finite range for its bins", limits.is_none())?,
        length,
        bins: counts.sizes()[1],
        chunk,
        chunks,
    };
    device.launch(dtype, Tasks::Groups { count: rows * chunks, cost: 4 * chunk }, spec)
}
