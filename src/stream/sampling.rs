//! Drawing categories on a device. Weights are contiguous, and every other array is a whole buffer
//! unless a function says otherwise.

use super::{Array, Source, Stream, Words};
use crate::cl::{Arg, Buffer};
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::Combine;
use crate::layout::Layout;

const MULTINOMIAL: &str = include_str!("../../kernels/multinomial.cl");
static SUM_LEVEL: Source = Source { entry: "sum_level", text: MULTINOMIAL };
static DESCEND: Source = Source { entry: "descend", text: MULTINOMIAL };
static TIME_ARRIVALS: Source = Source { entry: "time_arrivals", text: MULTINOMIAL };
static EXPECT_ARRIVALS: Source = Source { entry: "expect_arrivals", text: MULTINOMIAL };

const ALIAS: &str = include_str!("../../kernels/alias.cl");
static MEASURE_GAPS: Source = Source { entry: "measure_gaps", text: ALIAS };
static PAIR_COLUMNS: Source = Source { entry: "pair_columns", text: ALIAS };
static DRAW_ALIASED: Source = Source { entry: "draw_aliased", text: ALIAS };

/// A node of the tree of sums has `2^FAN_BITS` children.
const FAN_BITS: usize = 4;
/// A task's work, in simple elements.
const COST: usize = 16;
const BAD_WEIGHTS: &str = "was given weights that are negative, not finite, or all zero";

/// The rows of a matrix, and their length.
fn rows_of(array: Array) -> (usize, usize) {
    (array.layout.sizes()[0], array.layout.sizes()[1])
}

impl Stream {
    /// Launches a kernel whose first argument is a struct of `fields` and then the share.
    fn launch_tasks<const N: usize>(
        &self,
        source: &'static Source,
        tasks: usize,
        fields: &[usize],
        buffers: [Arg; N],
    ) -> Result<()> {
        let kernel = self.kernel(source, 0, || vec![format!("FAN_BITS {FAN_BITS}")])?;
        let (range, share) = self.tuning.item_tasks(&kernel, tasks, COST);
        let mut words = Words::default();
        words.sizes(fields.iter().copied()).sizes([share]);
        self.launch(&kernel, range, &[words.arg()].into_iter().chain(buffers).collect::<Vec<_>>())
    }

    /// The numbers of noise that `draw_with_replacement` takes for each draw.
    pub fn noise_per_draw(categories: usize) -> usize {
        (categories - 1).max(1).ilog2() as usize / FAN_BITS + 1
    }

    /// Fills each row of the integer `positions` from a row of `weights`.
    pub fn draw_with_replacement(
        &self,
        positions: Array,
        weights: Array,
        noise: Array,
    ) -> Result<()> {
        let ((rows, length), (_, draws)) = (rows_of(weights), rows_of(positions));
        let top = Self::noise_per_draw(length);
        let nodes = |level: usize| rows * (((length - 1) >> (FAN_BITS * level)) + 1);
        let tree = self.allocate(DType::Float, (1..=top).map(nodes).sum())?;
        let (fault, op) = self.fault_word("multinomial", BAD_WEIGHTS, true)?;
        let fields = |level| {
            let start = (1..level).map(nodes).sum();
            [weights.layout.offset(), rows, length, level, start, draws, op]
        };
        for level in 1..=top {
            let buffers = [Arg::In(weights.buffer), Arg::Out(&tree)];
            self.launch_tasks(&SUM_LEVEL, nodes(level), &fields(level), buffers)?;
        }
        let [weights, tree, noise] = [weights.buffer, &tree, noise.buffer].map(|b| Arg::In(b));
        let buffers = [weights, tree, noise, Arg::Out(positions.buffer), Arg::Out(&fault)];
        self.launch_tasks(&DESCEND, rows * draws, &fields(top), buffers)
    }

    /// Random times, whose ascending order is that of draws without replacement. Each takes two
    /// numbers of noise.
    pub fn time_arrivals(&self, times: Array, weights: Array, noise: Array) -> Result<()> {
        let (fault, op) = self.fault_word("multinomial", BAD_WEIGHTS, true)?;
        let (offset, count) = (weights.layout.offset(), weights.layout.count());
        let [weights, noise] = [weights, noise].map(|array| Arg::In(array.buffer));
        let buffers = [weights, noise, Arg::Out(times.buffer), Arg::Out(&fault)];
        self.launch_tasks(&TIME_ARRIVALS, count, &[offset, 1, count, op], buffers)
    }

    /// Records a fault if a row of sorted `times`, of any pitch, ends in one that never comes.
    pub fn expect_arrivals(&self, times: Array) -> Result<()> {
        let cause = "was given too few categories with a positive weight";
        let ((fault, op), (rows, length)) =
            (self.fault_word("multinomial", cause, true)?, rows_of(times));
        let fields = [times.layout.offset() + length - 1, times.layout.strides()[0], rows, op];
        self.launch_tasks(
            &EXPECT_ARRIVALS,
            rows,
            &fields,
            [Arg::In(times.buffer), Arg::Out(&fault)],
        )
    }

    /// Fills `chances` and the integer `aliases`. `total` holds the sum of the weights, and
    /// `heaviest` the position of the greatest.
    pub fn alias_table(
        &self,
        [chances, aliases]: [Array; 2],
        weights: Array,
        [total, heaviest]: [Array; 2],
    ) -> Result<()> {
        let (fault, op) = self.fault_word("multinomialAliasSetup", BAD_WEIGHTS, true)?;
        let count = weights.layout.count();
        let fields = [weights.layout.offset(), count, op];
        let [weights, total, heaviest]: [&Buffer; 3] =
            [weights.buffer, total.buffer, heaviest.buffer];
        let gaps = self.allocate(DType::Float, 2 * count)?;
        let sums = self.allocate(DType::Float, 4 * count)?;
        let buffers = [Arg::In(weights), Arg::In(total), Arg::Out(&gaps), Arg::Out(&fault)];
        self.launch_tasks(&MEASURE_GAPS, count, &fields, buffers)?;

        let [first, second] = [0, 2 * count].map(|offset| Layout::contiguous(&[2, count], offset));
        let (first, second) = (first?, second?);
        let gaps = Array::new(&gaps, &first);
        self.scan(Combine::Sum, Array::new(&sums, &first), gaps, 1)?;
        self.scan_remainders(Array::new(&sums, &second), gaps, 1)?;

        let [weights, total, sums, heaviest] = [weights, total, &sums, heaviest].map(Arg::In);
        let [chances, aliases] = [chances, aliases].map(|array| Arg::Out(array.buffer));
        self.launch_tasks(
            &PAIR_COLUMNS,
            count,
            &fields,
            [weights, total, sums, heaviest, chances, aliases],
        )
    }

    /// The table is two contiguous vectors, and its aliases count from 1. Each draw takes three
    /// numbers of noise.
    pub fn draw_aliased(
        &self,
        positions: Array,
        [chances, aliases]: [Array; 2],
        checked: bool,
        noise: Array,
    ) -> Result<()> {
        let (fault, op) = self.index_fault_word("multinomialAlias", aliases.buffer, checked)?;
        let (count, draws) = (chances.layout.count(), positions.layout.count());
        let is_integer = usize::from(aliases.buffer.dtype() == DType::Int);
        let fields =
            [chances.layout.offset(), aliases.layout.offset(), count, is_integer, draws, op];
        let [chances, aliases, noise] =
            [chances, aliases, noise].map(|array| Arg::In(array.buffer));
        let buffers = [chances, aliases, noise, Arg::Out(positions.buffer), Arg::Out(&fault)];
        self.launch_tasks(&DRAW_ALIASED, draws, &fields, buffers)
    }
}
