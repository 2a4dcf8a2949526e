//! Sorting on a CPU device, where one work-item does all the work on a row.

use super::device::{Rows, Sorter};
use super::room;
use crate::device::Family;
use crate::device::kernel::{In, Out, Tasks, kernel};
use crate::error::Result;
use crate::view::View;

kernel! {
    Few<'a>: "sort_few" in ["sort/keys.cl", "sort/few.cl"];
    defines { most: usize }
    arguments { source: In<'a>, values: Out<'a>, positions: Out<'a>, rows: Rows, wanted: usize }
}

kernel! {
    Whole<'a>: "sort_rows" in ["sort/keys.cl", "sort/rows.cl"];
    arguments {
        source: In<'a>,
        labels: In<'a>,
        values: Out<'a>,
        positions: Out<'a>,
        room: Out<'a>,
        rows: Rows,
        /// Whether `labels` stand in for the positions.
        labelled: bool,
    }
}

/// Each element may have to pass all that are kept.
const MAX_FEW: usize = 32;
/// A longer row would leave the cache. Rows that leave cores idle are better shared among them sooner.
const MAX_LENGTH: usize = 1 << 16;
const MAX_LONE_LENGTH: usize = 1 << 13;

/// Whether `first` is the quickest way to the first `wanted` elements of each sorted row.
pub fn are_few(sorter: &Sorter, wanted: usize) -> bool {
    sorter.tuning().family == Family::Cpu && wanted <= MAX_FEW.min(sorter.rows().length / 16)
}

pub fn first(sorter @ &Sorter { device, x, .. }: &Sorter, wanted: usize) -> Result<[View; 2]> {
    let (results, rows) = (room(x, wanted)?, sorter.rows());
    let [values, positions] = results.each_ref().map(View::write);
    let spec = Few { most: MAX_FEW, source: x.read(), values, positions, rows, wanted };
    device.launch(x.dtype(), Tasks::Items { count: rows.count, cost: rows.length }, spec)?;
    Ok(results)
}

pub fn pays(sorter: &Sorter) -> bool {
    let (tuning, Rows { count, length, .. }) = (sorter.tuning(), sorter.rows());
    let longest = if count < tuning.units { MAX_LONE_LENGTH } else { MAX_LENGTH };
    tuning.family == Family::Cpu && length <= longest
}

pub fn sort(
    sorter @ &Sorter { device, x, labels, .. }: &Sorter,
    results: &[View; 2],
) -> Result<()> {
    let rows = sorter.rows();
    let room =
        x.beside(x.dtype(), &[sorter.tuning().busy_items().min(rows.count), 4, rows.length])?;
    let unused = x.beside(results[1].dtype(), &[1])?;
    let spec = Whole {
        source: x.read(),
        labels: labels.unwrap_or(&unused).read(),
        values: results[0].write(),
        positions: results[1].write(),
        room: room.write(),
        rows,
        labelled: labels.is_some(),
    };
    device.launch(x.dtype(), Tasks::Items { count: rows.count, cost: 16 * rows.length }, spec)
}
