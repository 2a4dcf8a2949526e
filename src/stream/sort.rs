//! Stable sorting of contiguous rows on a device.

use std::rc::Rc;

use super::chunks::Chunks;
use super::{Array, Family, Source, Stream, Words};
use crate::cl::{Arg, Buffer, Kernel, Range};
use crate::dtype::DType;
use crate::error::Result;

macro_rules! with_keys {
    ($file:literal) => {
        concat!(
            include_str!("../../kernels/team.cl"),
            include_str!("../../kernels/sort_keys.cl"),
            include_str!(concat!("../../kernels/", $file))
        )
    };
}

static SHORT: Source = Source { entry: "sort_short", text: with_keys!("sort_short.cl") };
const RADIX: &str = with_keys!("sort_radix.cl");
static COUNT: Source = Source { entry: "count_digits", text: RADIX };
static PLACE: Source = Source { entry: "place_digits", text: RADIX };
static MOVE: Source = Source { entry: "move_digits", text: RADIX };
const SELECT: &str = with_keys!("sort_select.cl");
static TALLY: Source = Source { entry: "tally_candidates", text: SELECT };
static CHOOSE: Source = Source { entry: "choose_digit", text: SELECT };
static COLLECT: Source = Source { entry: "collect", text: SELECT };
static RUNS: Source =
    Source { entry: "score_runs", text: include_str!("../../kernels/sort_runs.cl") };

/// The longest rows that `sort_short` takes.
const CPU_TILE_VECTORS: usize = 32;
const GPU_TILE: usize = 2048;
/// A GPU work-item has a counter in local memory for each digit, so its digits are small.
const CPU_DIGIT_BITS: usize = 8;
const GPU_DIGIT_BITS: usize = 4;
/// Local memory for each work-item of `move_digits`, with room for what the group shares.
const GPU_BYTES_PER_ITEM: usize = 64;

/// The words of a `Tally` in `kernels/sort_select.cl`, and the local memory that its kernels need.
const TALLY_WORDS: usize = 257;
const SELECT_LOCAL_BYTES: usize = 2 << 10;

/// Contiguous rows, and the direction to order them in.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub array: Array<'a>,
    pub length: usize,
    pub descending: bool,
    /// Integers to give in place of the elements' positions: a whole buffer.
    pub labels: Option<&'a Rc<Buffer>>,
}

impl Rows<'_> {
    fn count(&self) -> usize {
        self.array.layout.count() / self.length
    }

    /// The fields that the kernels' parameters start with.
    fn words(&self, offset: usize) -> Words {
        let (mut words, flip) = (Words::default(), if self.descending { usize::MAX } else { 0 });
        words.sizes([offset, self.count(), self.length, flip]);
        words
    }
}

impl Stream {
    /// Fills two new buffers with the sorted values and their positions, counted from 0.
    pub fn sort(&self, rows: Rows, results: [Array; 2]) -> Result<()> {
        let tile = match self.tuning.family {
            Family::Cpu => CPU_TILE_VECTORS * self.tuning.width,
            Family::Gpu => GPU_TILE.min(1 << (self.info.local_memory / 16).max(2).ilog2()),
        };
        if rows.length <= tile {
            self.sort_short(rows, results, tile)
        } else {
            self.sort_by_digits(rows, results)
        }
    }

    fn sort_short(&self, rows: Rows, [values, positions]: [Array; 2], tile: usize) -> Result<()> {
        let kernel = self.kernel(&SHORT, 0, || vec![format!("TILE {tile}")])?;
        let (padded, team) = (rows.length.next_power_of_two(), self.tuning.team(&kernel));
        let together = match self.tuning.max_team {
            1 => 1,
            _ => (2 * team).clamp(padded, tile) / padded,
        };
        let tasks = rows.count().div_ceil(together);
        let (range, share) = self.tuning.group_tasks(&kernel, tasks, 16 * rows.length);
        let mut words = rows.words(rows.array.layout.offset());
        words.sizes([padded, rows.labels.is_some().into(), tasks, share]);
        let (values, positions) = (Arg::Out(values.buffer), Arg::Out(positions.buffer));
        let labels = Arg::In(rows.labels.unwrap_or(rows.array.buffer));
        let args = [words.arg(), Arg::In(rows.array.buffer), labels, values, positions];
        self.launch(&kernel, Range { group_size: team, ..range }, &args)
    }

    fn sort_by_digits(&self, rows: Rows, results: [Array; 2]) -> Result<()> {
        let tuning = &self.tuning;
        let bits = if tuning.family == Family::Cpu { CPU_DIGIT_BITS } else { GPU_DIGIT_BITS };
        let crew = 1 << (self.info.local_memory / GPU_BYTES_PER_ITEM).max(1).ilog2();
        let crew = tuning.max_team.min(crew);
        let defines = || vec![format!("BITS {bits}"), format!("CREW {crew}")];
        let [count, place, shuffle] = [&COUNT, &PLACE, &MOVE].map(|s| self.kernel(s, 0, defines));
        let (count, place, shuffle) = (count?, place?, shuffle?);

        let chunks = Chunks::for_groups(tuning, rows.count(), rows.length);
        let (tasks, len) = (rows.count() * chunks.count, rows.array.layout.count());
        let counts = self.allocate(DType::Int, tasks << bits)?;
        // The number of passes is even, so the last one writes the results.
        let spare = [self.allocate(DType::Float, len)?, self.allocate(DType::Int, len)?];
        let sides = [spare, results.map(|array| Rc::clone(array.buffer))];

        for pass in 0..32 / bits {
            let (to, from) = (&sides[pass % 2], &sides[1 - pass % 2]);
            let (input, labels, offset) = match pass {
                0 => (rows.array.buffer, rows.labels, rows.array.layout.offset()),
                _ => (&from[0], Some(&from[1]), 0),
            };
            let launch = |kernel: &Kernel, tasks, cost, buffers: Vec<Arg>| {
                let (range, share) = tuning.group_tasks(kernel, tasks, cost);
                let mut words = rows.words(offset);
                words.sizes([
                    pass * bits,
                    labels.is_some().into(),
                    chunks.size,
                    chunks.count,
                    share,
                ]);
                let args: Vec<Arg> = [words.arg()].into_iter().chain(buffers).collect();
                let group_size = tuning.team(kernel).min(crew);
                self.launch(kernel, Range { group_size, ..range }, &args)
            };
            launch(&count, tasks, chunks.size, vec![Arg::In(input), Arg::Out(&counts)])?;
            launch(&place, rows.count(), chunks.count << bits, vec![Arg::Out(&counts)])?;
            let mut buffers =
                vec![Arg::In(input), Arg::In(labels.unwrap_or(input)), Arg::In(&counts)];
            buffers.extend([Arg::Out(&to[0]), Arg::Out(&to[1])]);
            launch(&shuffle, tasks, 4 * chunks.size, buffers)?;
        }
        Ok(())
    }

    /// Whether `select` is quicker than a sort, for `kept` elements of each row.
    pub fn selection_pays(&self, length: usize, kept: usize) -> bool {
        let longest_sorted = if self.tuning.family == Family::Cpu { 256 } else { GPU_TILE };
        length > longest_sorted
            && kept <= length / 2
            && self.info.local_memory >= SELECT_LOCAL_BYTES
    }

    /// Fills two new buffers with the element that a sort puts at `rank`, and its position. If they
    /// have room for more, all earlier elements come too, in an order that keeps ties right.
    pub fn select(&self, rows: Rows, rank: usize, [values, positions]: [Array; 2]) -> Result<()> {
        let kept = values.layout.count() / rows.count();
        assert!(kept == 1 || kept == rank + 1, "room for neither one nor all");
        let chunks = Chunks::for_groups(&self.tuning, rows.count(), rows.length);
        let tasks = rows.count() * chunks.count;
        let targets = self.allocate(DType::Int, 2 * rows.count())?;
        let tallies = self.allocate(DType::Int, TALLY_WORDS * tasks)?;
        let launch = |source, shift, tasks, cost, buffers: Vec<Arg>| {
            let kernel = self.kernel(source, 0, Vec::new)?;
            let (range, share) = self.tuning.group_tasks(&kernel, tasks, cost);
            let mut words = rows.words(rows.array.layout.offset());
            words.sizes([rank, kept, shift, chunks.size, chunks.count, share]);
            let args: Vec<Arg> = [words.arg()].into_iter().chain(buffers).collect();
            self.launch(&kernel, Range { group_size: self.tuning.team(&kernel), ..range }, &args)
        };
        let reading = |outputs: Vec<_>| {
            [Arg::In(rows.array.buffer), Arg::In(&targets)].into_iter().chain(outputs).collect()
        };

        for shift in [24, 16, 8, 0] {
            launch(&TALLY, shift, tasks, chunks.size, reading(vec![Arg::Out(&tallies)]))?;
            let buffers = vec![Arg::Out(&targets), Arg::Out(&tallies)];
            launch(&CHOOSE, shift, rows.count(), TALLY_WORDS * chunks.count, buffers)?;
        }
        let rest = vec![Arg::In(&tallies), Arg::Out(values.buffer), Arg::Out(positions.buffer)];
        launch(&COLLECT, 0, tasks, chunks.size, reading(rest))
    }

    /// See `kernels/sort_runs.cl`. Both arrays are whole buffers.
    pub fn score_runs(&self, scores: Array, sorted: Array, length: usize) -> Result<()> {
        let (kernel, count) = (self.kernel(&RUNS, 0, Vec::new)?, sorted.layout.count());
        let (range, share) = self.tuning.item_tasks(&kernel, count, 4);
        let [count, length, share] = [count, length, share].map(Arg::size);
        let args = [Arg::In(sorted.buffer), Arg::Out(scores.buffer), count, length, share];
        self.launch(&kernel, range, &args)
    }
}
