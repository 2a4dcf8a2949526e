//! Running sums and products on a device.

use super::Scan;
use crate::device::kernel::{In, Out, Tasks, kernel};
use crate::device::{Chunks, Device, Family};
use crate::error::Result;
use crate::expr::Combine;

kernel! {
    Kernel<'a>: "scan" in ["scan/running.cl", "scan/scan.cl"];
    defines { product: bool, across: bool, dense: bool }
    arguments {
        out: Out<'a>,
        source: In<'a>,
        /// Outer x chunks x 3 x inner.
        totals: Out<'a>,
        length: usize,
        inner: usize,
        chunk: usize,
        chunks: usize,
        totals_only: bool,
        remainders: bool,
    }
}

/// On a GPU, the shortest line worth a work-group, and the fewest neighbours worth reading together.
const MIN_GROUP_LENGTH: usize = 128;
const MIN_GPU_NEIGHBOURS: usize = 8;
/// The fewest steps worth a work-item, when it takes whole vectors of lines.
const MIN_ITEM_STEPS: usize = 256;

/// Both views are packed, and apart. With `remainders`, `out` gets what each running sum of floats
/// has lost to rounding.
pub fn run(&Scan { combine, out, x, dim }: &Scan, device: &Device, remainders: bool) -> Result<()> {
    let (tuning, sizes) = (device.tuning(x.dtype()), x.sizes());
    let (length, inner) = (sizes[dim], sizes[dim + 1..].iter().product::<usize>());
    let outer = x.count() / (length * inner);
    let across = match tuning.family {
        Family::Cpu => inner >= tuning.width / 2,
        Family::Gpu => inner >= MIN_GPU_NEIGHBOURS || length < MIN_GROUP_LENGTH,
    };
    let lines = outer * if across { inner.div_ceil(tuning.width) } else { inner };
    let Chunks { size: chunk, count: chunks } = match across {
        _ if lines >= tuning.parallel_items() => Chunks { size: length, count: 1 },
        true => Chunks::new(length, tuning.busy_items() / lines, MIN_ITEM_STEPS),
        false => Chunks::for_groups(tuning, lines, length),
    };
    let tasks = match across {
        true => Tasks::Items { count: lines * chunks, cost: chunk * tuning.width },
        false => Tasks::Groups { count: lines * chunks, cost: chunk },
    };
    let totals = x.beside(x.dtype(), &[if chunks > 1 { 3 * outer * inner * chunks } else { 1 }])?;
    let launch = |totals_only| {
        let spec = Kernel {
            product: combine == Combine::Product,
            across,
            dense: inner == 1 && !across && tuning.family == Family::Cpu,
            out: out.write(),
            source: x.read(),
            totals: totals.update(),
            length,
            inner,
            chunk,
            chunks,
            totals_only,
            remainders,
        };
        device.launch(x.dtype(), tasks, spec)
    };
    if chunks > 1 {
        launch(true)?;
    }
    launch(false)
}
