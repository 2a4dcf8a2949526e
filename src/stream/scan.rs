//! Running sums and products on a device.

use super::chunks::Chunks;
use super::{Array, Family, Source, Stream, Words};
use crate::cl::Arg;
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::Combine;

static SOURCE: Source = Source { entry: "scan", text: include_str!("../../kernels/scan.cl") };

/// On a GPU, the shortest line worth a work-group, and the fewest neighbours worth reading together.
const MIN_GROUP_LENGTH: usize = 128;
const MIN_GPU_NEIGHBOURS: usize = 8;
/// The fewest steps worth a work-item, when it takes whole vectors of lines.
const MIN_ITEM_STEPS: usize = 256;

impl Stream {
    /// Both arrays are contiguous, and apart.
    pub fn scan(&self, combine: Combine, out: Array, x: Array, dim: usize) -> Result<()> {
        self.launch_scan(combine, [out, x], dim, false)
    }

    /// What each of the running sums that `scan` gives has lost to rounding.
    pub fn scan_remainders(&self, out: Array, x: Array, dim: usize) -> Result<()> {
        self.launch_scan(Combine::Sum, [out, x], dim, true)
    }

    fn launch_scan(
        &self,
        combine: Combine,
        [out, x]: [Array; 2],
        dim: usize,
        remainders: bool,
    ) -> Result<()> {
        let (tuning, sizes) = (&self.tuning, x.layout.sizes());
        let (length, inner) = (sizes[dim], sizes[dim + 1..].iter().product::<usize>());
        let outer = x.layout.count() / (length * inner);
        let across = match tuning.family {
            Family::Cpu => inner >= tuning.width / 2,
            Family::Gpu => inner >= MIN_GPU_NEIGHBOURS || length < MIN_GROUP_LENGTH,
        };
        let flags = [combine == Combine::Product, across].map(usize::from);
        let defines = || vec![format!("PRODUCT {}", flags[0]), format!("ACROSS {}", flags[1])];
        let kernel = self.kernel(&SOURCE, flags[0] + 2 * flags[1], defines)?;

        let lines = outer * if across { inner.div_ceil(tuning.width) } else { inner };
        let chunks = match across {
            _ if lines >= tuning.parallel_items() => Chunks { size: length, count: 1 },
            true => Chunks::new(length, tuning.busy_items() / lines, MIN_ITEM_STEPS),
            false => Chunks::for_groups(tuning, lines, length),
        };
        let tasks = lines * chunks.count;
        let (range, share) = match across {
            true => tuning.item_tasks(&kernel, tasks, chunks.size * tuning.width),
            false => tuning.group_tasks(&kernel, tasks, chunks.size),
        };
        let is_cut = chunks.count > 1;
        let totals = if is_cut { 3 * outer * inner * chunks.count } else { 1 };
        let totals = self.allocate(DType::Float, totals)?;

        for totals_only in (0..=usize::from(is_cut)).rev() {
            let mut words = Words::default();
            words.sizes([out.layout.offset(), x.layout.offset(), length, inner]);
            words.sizes([chunks.size, chunks.count, tasks, share, totals_only, remainders.into()]);
            let args = [words.arg(), Arg::Out(out.buffer), Arg::In(x.buffer), Arg::Out(&totals)];
            self.launch(&kernel, range, &args)?;
        }
        Ok(())
    }
}
