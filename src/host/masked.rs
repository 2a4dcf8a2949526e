//! Moving data between the set cells of a mask and a packed list, on the host.

use super::cursor::{BLOCK, blocks};
use super::{Array, Cursor, with_element};

/// Calls `visit` with each block of the mask, as 1 where it is not zero and 0 elsewhere.
fn each_block(mask: Array, mut visit: impl FnMut(&[u8])) {
    with_element!(mask.buffer.dtype(), E => {
        let (mut cursor, mut block, mut set) = (Cursor::new(mask), [E::default(); BLOCK], [0; BLOCK]);
        for len in blocks(mask.layout.count(), BLOCK) {
            cursor.read(&mut block[..len]);
            for (set, value) in set.iter_mut().zip(&block[..len]) {
                *set = u8::from(*value != E::default());
            }
            visit(&set[..len]);
        }
    });
}

fn ones(set: &[u8]) -> usize {
    set.iter().map(|&set| usize::from(set)).sum()
}

pub fn count(mask: Array) -> usize {
    let mut count = 0;
    each_block(mask, |set| count += ones(set));
    count
}

/// The largest element of a ByteTensor.
pub fn largest(mask: Array) -> u8 {
    let (mut cursor, mut block) = (Cursor::new(mask), [0u8; BLOCK]);
    blocks(mask.layout.count(), BLOCK).fold(0, |largest, len| {
        cursor.read(&mut block[..len]);
        block[..len].iter().copied().fold(largest, u8::max)
    })
}

/// `list` has room for exactly the set elements.
pub fn select(list: Array, x: Array, mask: Array) {
    let (mut to, mut from) = (Cursor::new(list), Cursor::new(x));
    with_element!(x.buffer.dtype(), E => {
        let mut block = [E::default(); BLOCK];
        each_block(mask, |set| {
            from.read(&mut block[..set.len()]);
            let mut kept = 0;
            for (i, &set) in set.iter().enumerate() {
                block[kept] = block[i];
                kept += usize::from(set);
            }
            to.write(&mut block[..kept]);
        });
    });
}

/// `list` is long enough. Only the set cells of `out` are written.
pub fn copy(out: Array, list: Array, mask: Array) {
    let (mut to, mut from) = (super::Position::new(out.layout), Cursor::new(list));
    with_element!(out.buffer.dtype(), E => {
        let (cells, mut block) = (out.buffer.cells::<E>(), [E::default(); BLOCK]);
        each_block(mask, |set| {
            from.read(&mut block[..ones(set)]);
            let mut taken = 0;
            for &set in set {
                let cell = &cells[to.next_cell()];
                cell.set(if set == 0 { cell.get() } else { block[taken] });
                taken += usize::from(set);
            }
        });
    });
}

/// Fills a contiguous row of longs for each set element with its coordinates, counted from 0.
pub fn coordinates(rows: Array, mask: Array) {
    let (sizes, mut index) = (mask.layout.sizes(), 0);
    let mut rows = rows.buffer.cells::<i64>()[rows.layout.offset()..].chunks(sizes.len());
    each_block(mask, |set| {
        let found = (index..).zip(set).filter(|&(_, &set)| set != 0);
        for ((mut rest, _), row) in found.zip(&mut rows) {
            for (cell, size) in row.iter().zip(sizes).rev() {
                cell.set((rest % size) as i64);
                rest /= size;
            }
        }
        index += set.len();
    });
}
