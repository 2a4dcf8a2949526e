//! Moving data between the set cells of a mask and a packed list, on the host.

use super::{Job, Masked, fill_room};
use crate::dtype::with_element;
use crate::error::Result;
use crate::host::{Array, BLOCK, Cursor, Position, blocks};
use crate::view::View;

pub fn run(Masked { mask, job }: Masked) -> Result<Option<View>> {
    let (known, mask) = (mask.ones, &mask.view);
    let ones = || known.unwrap_or_else(|| count(mask.host()));
    match job {
        Job::Select { x, room } => fill_room(room, ones(), |list| {
            list.write_apart(&[x, mask], |list| {
                select(list.host(), x.host(), mask.host());
                Ok(())
            })
        }),
        Job::Copy { list, .. } if list.is_empty() => Ok(None),
        Job::Copy { out, list } => {
            copy(out.host(), list.apart_from(out)?.host(), mask.apart_from(out)?.host());
            Ok(None)
        }
        Job::Coordinates { room } => fill_room(room, ones(), |rows| {
            coordinates(rows.host(), mask.host());
            Ok(())
        }),
    }
}

/// Calls `visit` with each block of the mask, as 1 where it is not zero and 0 elsewhere.
fn each_block(mask: Array, mut visit: impl FnMut(&[u8])) {
    with_element!(mask.memory.dtype(), E => {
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

fn count(mask: Array) -> usize {
    let mut count = 0;
    each_block(mask, |set| count += ones(set));
    count
}

/// The largest element of a ByteTensor, and the sum of them all.
pub fn survey(mask: Array) -> (u8, usize) {
    let (mut cursor, mut block) = (Cursor::new(mask), [0u8; BLOCK]);
    blocks(mask.layout.count(), BLOCK).fold((0, 0), |(largest, sum), len| {
        cursor.read(&mut block[..len]);
        (block[..len].iter().copied().fold(largest, u8::max), sum + ones(&block[..len]))
    })
}

/// `list` has room for exactly the set elements.
fn select(list: Array, x: Array, mask: Array) {
    let (mut to, mut from) = (Cursor::new(list), Cursor::new(x));
    with_element!(x.memory.dtype(), E => {
        let mut block = [E::default(); BLOCK];
        each_block(mask, |set| {
            from.read(&mut block[..set.len()]);
            let mut listed = 0;
            for (i, &set) in set.iter().enumerate() {
                block[listed] = block[i];
                listed += usize::from(set);
            }
            to.write(&mut block[..listed]);
        });
    });
}

/// `list` is long enough. Only the set cells of `out` are written.
fn copy(out: Array, list: Array, mask: Array) {
    let (mut to, mut from) = (Position::new(out.layout), Cursor::new(list));
    with_element!(out.memory.dtype(), E => {
        let (cells, mut block) = (out.memory.cells::<E>(), [E::default(); BLOCK]);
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
fn coordinates(rows: Array, mask: Array) {
    let (sizes, mut index) = (mask.layout.sizes(), 0);
    let mut rows = rows.memory.cells::<i64>()[rows.layout.offset()..].chunks(sizes.len());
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
