//! The search for NaNs that comes before Lua reads elements through the FFI.

use std::cell::Cell;

use crate::simd::vectorised;

/// On the caller's thread alone: a worker would take the cells out of this core's cache.
pub fn holds_nan<T: Copy + PartialOrd>(cells: &[Cell<T>]) -> bool {
    let is_nan = |cell: &Cell<T>| cell.get().partial_cmp(&cell.get()).is_none();
    // Without an early end, it runs in vectors.
    vectorised!(cells.iter().fold(false, |found, cell| found | is_nan(cell)))
}
