//! Histograms on a device.

use super::chunks::Chunks;
use super::{Array, Source, Stream, Words};
use crate::cl::Arg;
use crate::error::Result;

static SOURCE: Source = Source {
    entry: "histogram",
    text: concat!(
        include_str!("../../kernels/team.cl"),
        include_str!("../../kernels/histogram.cl")
    ),
};

impl Stream {
    /// Adds each row of the contiguous matrix `x` to a row of the integer `counts`. `limits` holds
    /// two numbers, and `checked` says that their difference is finite.
    pub fn histogram(&self, counts: Array, x: Array, limits: Array, checked: bool) -> Result<()> {
        let most = if self.tuning.max_team == 1 { 1 << 16 } else { 1 << 12 };
        let defines = || vec![format!("LOCAL_BINS {}", most.min(self.info.local_memory / 8))];
        let kernel = self.kernel(&SOURCE, 0, defines)?;
        let (fault, op) =
            self.fault_word("histc", "found no finite range for its bins", !checked)?;
        let (&[rows, length], bins) = (x.layout.sizes(), counts.layout.sizes()[1]) else {
            panic!("not a matrix")
        };
        let chunks = Chunks::for_groups(&self.tuning, rows, length);
        let (range, share) = self.tuning.group_tasks(&kernel, rows * chunks.count, 4 * chunks.size);
        let mut words = Words::default();
        words.sizes([x.layout.offset(), rows, length, bins, chunks.size, chunks.count, share, op]);
        let [x, limits] = [x, limits].map(|array| Arg::In(array.buffer));
        let args = [words.arg(), x, limits, Arg::Out(counts.buffer), Arg::Out(&fault)];
        self.launch(&kernel, range, &args)
    }
}
