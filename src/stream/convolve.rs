//! Convolution and cross-correlation of volumes on a device.

use super::{Array, Source, Stream, Words};
use crate::backend::{Backend, Scale};
use crate::cl::Arg;
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::Reduction;
use crate::host::convolve::Correlation;
use crate::layout::Layout;

static SOURCE: Source =
    Source { entry: "convolve", text: include_str!("../../kernels/convolve.cl") };

/// Taps below which a part of a filter does not repay summing the parts.
const MIN_PART_TAPS: usize = 256;

impl Stream {
    /// All are contiguous. When there are too few outputs to fill the device, each is summed in
    /// several parts.
    pub fn correlate(
        &self,
        plan: &Correlation,
        out: Array,
        [image, filters]: [Array; 2],
    ) -> Result<()> {
        let kernel = self.kernel(&SOURCE, 0, Vec::new)?;
        let (count, width, taps) = (out.layout.count(), plan.out()[2], plan.filter[2]);
        let vectors = count / width * width.div_ceil(self.tuning.width);
        let rows = plan.planes * plan.filter[0] * plan.filter[1];
        let wanted_parts =
            (self.tuning.parallel_items() / vectors).min(rows * taps / MIN_PART_TAPS);
        let rows_per_part = rows.div_ceil(wanted_parts.max(1));
        let parts = rows.div_ceil(rows_per_part);

        let launch = |target: Array| {
            let (tasks, cost) = (parts * vectors, rows_per_part * taps * self.tuning.width);
            let (range, share) = self.tuning.item_tasks(&kernel, tasks, cost);
            let mut words = Words::default();
            words.sizes([target, image, filters].map(|array| array.layout.offset()));
            words.sizes([plan.image, plan.filter, plan.out(), plan.padding].into_iter().flatten());
            words.sizes([plan.outputs, plan.planes, image.layout.count(), plan.image_step()]);
            words.sizes([usize::from(plan.flipped), tasks, share, rows_per_part]);
            let [image, filters] = [image, filters].map(|array| Arg::In(array.buffer));
            self.launch(&kernel, range, &[words.arg(), Arg::Out(target.buffer), image, filters])
        };
        if parts == 1 {
            return launch(out);
        }
        let layout = Layout::contiguous(&[parts, count], 0)?;
        let buffer = self.allocate(DType::Float, layout.count())?;
        let partial_sums = Array::new(&buffer, &layout);
        launch(partial_sums)?;
        let row = Layout::contiguous(&[1, count], out.layout.offset())?;
        self.reduce(Reduction::Sum, out.with(&row), [partial_sums; 2], Scale::ONE)
    }
}
