//! Finds the element at one rank of each row on a device, without sorting.

use super::device::{GPU_TILE, Rows, Sorter};
use super::room;
use crate::device::kernel::{In, Out, Tasks, kernel, record};
use crate::device::{Chunks, Family};
use crate::dtype::DType;
use crate::error::Result;
use crate::view::View;

record! {
    Round {
        rows: Rows,
        rank: usize,
        /// The elements to give for each row: 1, or `rank + 1`.
        wanted: usize,
        /// Of the byte of the key that this round fixes.
        shift: usize,
        chunk: usize,
        chunks: usize,
    }
}

kernel! {
    Tally<'a>: "tally_candidates" in ["team.cl", "sort/keys.cl", "sort/select.cl", "sort/tally_candidates.cl"];
    arguments { source: In<'a>, target_words: In<'a>, tally_words: Out<'a>, round: Round }
}

kernel! {
    Choose<'a>: "choose_digit" in ["team.cl", "sort/keys.cl", "sort/select.cl", "sort/choose_digit.cl"];
    arguments { target_words: Out<'a>, tally_words: Out<'a>, round: Round }
}

kernel! {
    Collect<'a>: "collect" in ["team.cl", "sort/keys.cl", "sort/select.cl", "sort/collect.cl"];
    arguments {
        source: In<'a>,
        target_words: In<'a>,
        tally_words: In<'a>,
        values: Out<'a>,
        positions: Out<'a>,
        round: Round,
    }
}

/// The words of a `Tally` in `kernels/sort/select.cl`, and the local memory that the kernels need.
const TALLY_WORDS: usize = 257;
const LOCAL_BYTES: usize = 2 << 10;

/// Whether `select` is quicker than a sort, for `wanted` elements of each row.
pub fn pays(sorter: &Sorter, wanted: usize) -> bool {
    let longest_sorted = if sorter.tuning().family == Family::Cpu { 256 } else { GPU_TILE };
    let length = sorter.rows().length;
    length > longest_sorted
        && wanted <= length / 2
        && sorter.device.info.local_memory >= LOCAL_BYTES
}

/// The element that a sort puts at `rank`, and its position. If more are `wanted`, all earlier
/// elements come too, in an order that keeps ties right.
pub fn select(
    sorter @ &Sorter { device, x, .. }: &Sorter,
    rank: usize,
    wanted: usize,
) -> Result<[View; 2]> {
    let (rows, dtype, source) = (sorter.rows(), x.dtype(), x.read());
    let Chunks { size: chunk, count: chunks } =
        Chunks::for_groups(sorter.tuning(), rows.count, rows.length);
    let targets = x.beside(dtype, &[rows.count, 2])?;
    let tallies = x.beside(DType::Int, &[rows.count * chunks, TALLY_WORDS])?;
    let groups = |count, cost| Tasks::FullGroups { count, cost, size: usize::MAX };
    let (by_chunk, by_row) =
        (groups(rows.count * chunks, chunk), groups(rows.count, TALLY_WORDS * chunks));

    let last = Round { rows, rank, wanted, shift: 0, chunk, chunks };
    for byte in (0..dtype.bytes()).rev() {
        let (round, tally_words) = (Round { shift: 8 * byte, ..last }, tallies.update());
        device.launch(
            dtype,
            by_chunk,
            Tally { source, target_words: targets.read(), tally_words, round },
        )?;
        device.launch(
            dtype,
            by_row,
            Choose { target_words: targets.update(), tally_words, round },
        )?;
    }
    let results = room(x, wanted)?;
    let [values, positions] = results.each_ref().map(View::write);
    let (target_words, tally_words) = (targets.read(), tallies.read());
    device.launch(
        dtype,
        by_chunk,
        Collect { source, target_words, tally_words, values, positions, round: last },
    )?;
    Ok(results)
}
