//! Convolution and cross-correlation of volumes on a device.

use super::Correlate;
use crate::device::Device;
use crate::device::kernel::{In, Out, Tasks, kernel};
use crate::error::Result;
use crate::expr::reductions;
use crate::ops::Primitive;
use crate::ops::reduce::Reduce;
use crate::view::View;

kernel! {
    Kernel<'a>: "correlate" in ["correlate/correlate.cl"];
    arguments {
        results: Out<'a>,
        images: In<'a>,
        filters: In<'a>,
        /// Depth, height and width.
        image: [usize; 3],
        filter: [usize; 3],
        out: [usize; 3],
        padding: [usize; 3],
        outputs: usize,
        planes: usize,
        /// The image's elements, and those from one output's planes to the next's.
        image_count: usize,
        image_step: usize,
        flipped: bool,
        rows_per_part: usize,
    }
}

/// Taps below which a part of a filter does not repay summing the parts.
const MIN_PART_TAPS: usize = 256;

/// All are packed. When there are too few outputs to fill the device, each is summed in several
/// parts.
pub fn run(&Correlate { plan, out, image, filters }: &Correlate, device: &Device) -> Result<()> {
    let (dtype, tuning) = (out.dtype(), device.tuning(out.dtype()));
    let (count, width, taps) = (out.count(), plan.out()[2], plan.filter[2]);
    let vectors = count / width * width.div_ceil(tuning.width);
    let rows = plan.planes * plan.filter[0] * plan.filter[1];
    let wanted_parts = (tuning.parallel_items() / vectors).min(rows * taps / MIN_PART_TAPS);
    let rows_per_part = rows.div_ceil(wanted_parts.max(1));
    let parts = rows.div_ceil(rows_per_part);

    let launch = |target: &View| {
        let spec = Kernel {
            results: target.write(),
            images: image.read(),
            filters: filters.read(),
            image: plan.image,
            filter: plan.filter,
            out: plan.out(),
            padding: plan.padding,
            outputs: plan.outputs,
            planes: plan.planes,
            image_count: image.count(),
            image_step: plan.image_step(),
            flipped: plan.flipped,
            rows_per_part,
        };
        let cost = rows_per_part * taps * tuning.width;
        device.launch(dtype, Tasks::Items { count: parts * vectors, cost }, spec)
    };
    if parts == 1 {
        return launch(out);
    }
    let partial_sums = out.beside(dtype, &[parts, count])?;
    launch(&partial_sums)?;
    Reduce::of(&reductions::SUM, &out.reshaped(&[1, count])?, [&partial_sums; 2]).run()
}
