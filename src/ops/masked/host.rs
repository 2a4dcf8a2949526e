//! Moving data between the set cells of a mask and a packed list, on the host.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::{Job, Masked, fill_room};
use crate::dtype::with_element;
use crate::error::Result;
use crate::host::{Array, BLOCK, Cursor, Position, blocks, for_chunks, pool};
use crate::view::View;

pub fn run(Masked { mask, job }: Masked) -> Result<Option<View>> {
    let (known, mask) = (mask.ones, &mask.view);
    let ones = || known.unwrap_or_else(|| counts(mask.host()).iter().sum());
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

/// Elements in a task.
const PIECE: usize = 1 << 15;

/// Calls `visit` with each block of a range of the mask, as 1 where it is not zero and 0 elsewhere.
fn each_block(mask: Array, range: Range<usize>, mut visit: impl FnMut(&[u8])) {
    with_element!(mask.memory.dtype(), E => {
        let (mut cursor, mut block, mut set) = (Cursor::at(mask, range.start), [E::default(); BLOCK], [0; BLOCK]);
        for len in blocks(range.len(), BLOCK) {
            cursor.read(&mut block[..len]);
            for (set, value) in set.iter_mut().zip(&block[..len]) {
                *set = u8::from(*value != E::default());
            }
            visit(&set[..len]);
        }
    });
}

/// Of a block at most, whose sum fits 16 bits if it is a mask.
fn ones(set: &[u8]) -> usize {
    set.iter().fold(0u16, |sum, &set| sum.wrapping_add(set.into())).into()
}

fn piece(mask: Array, number: usize) -> Range<usize> {
    number * PIECE..mask.layout.count().min((number + 1) * PIECE)
}

/// What `look` makes of each piece of the mask.
fn of_pieces<T: Clone + Default + Send>(
    mask: Array,
    look: impl Fn(Range<usize>, &mut T) + Sync,
) -> Vec<T> {
    let mut results = vec![T::default(); mask.layout.count().div_ceil(PIECE)];
    for_chunks(&mut results, 1, mask.layout.count(), |i, result| {
        let mut own = T::default();
        look(piece(mask, i), &mut own);
        result[0] = own;
    });
    results
}

fn counts(mask: Array) -> Vec<usize> {
    of_pieces(mask, |range, count| each_block(mask, range, |set| *count += ones(set)))
}

/// The largest element of a ByteTensor, and the sum of them all if that is at most 1.
pub fn survey(mask: Array) -> (u8, usize) {
    let pieces = of_pieces(mask, |range, (largest, sum): &mut (u8, usize)| {
        let (mut cursor, mut block) = (Cursor::at(mask, range.start), [0u8; BLOCK]);
        for len in blocks(range.len(), BLOCK) {
            cursor.read(&mut block[..len]);
            *largest = block[..len].iter().copied().fold(*largest, u8::max);
            *sum += ones(&block[..len]);
        }
    });
    pieces.into_iter().fold((0, 0), |all, own| (all.0.max(own.0), all.1 + own.1))
}

/// `list` has room for exactly the set elements.
fn select(list: Array, x: Array, mask: Array) {
    let (mut starts, mut total) = (counts(mask), 0);
    starts.iter_mut().for_each(|count| (*count, total) = (total, total + *count));
    with_element!(x.memory.dtype(), E => pool::run(starts.len(), 8 * x.layout.count(), |i| {
        let (mut to, mut from) = (Cursor::at(list, starts[i]), Cursor::at(x, i * PIECE));
        let (mut block, mut kept) = ([E::default(); BLOCK], [E::default(); BLOCK]);
        each_block(mask, piece(mask, i), |set| {
            from.read(&mut block[..set.len()]);
            let mut listed = 0;
            for (&value, &set) in block.iter().zip(set) {
                kept[listed % BLOCK] = value;
                listed += usize::from(set);
            }
            to.write(&mut kept[..listed]);
        });
    }));
}

/// `list` is long enough. Only the set cells of `out` are written.
fn copy(out: Array, list: Array, mask: Array) {
    let (mut to, mut from) = (Position::new(out.layout), Cursor::new(list));
    with_element!(out.memory.dtype(), E => {
        let (cells, mut block) = (out.memory.cells::<E>(), [E::default(); BLOCK]);
        each_block(mask, 0..mask.layout.count(), |set| {
            from.read(&mut block[..ones(set)]);
            let mut taken = 0;
            let mut rest = set;
            while !rest.is_empty() {
                let (first, stride, len) = to.run(rest.len());
                for (i, &set) in rest[..len].iter().enumerate() {
                    let cell = &cells[first + i * stride];
                    cell.set(select_unpredictable(set == 0, cell.get(), block[taken % BLOCK]));
                    taken += usize::from(set);
                }
                rest = &rest[len..];
            }
        });
    });
}

/// Fills a contiguous row of longs for each set element with its coordinates, counted from 0.
fn coordinates(rows: Array, mask: Array) {
    let (sizes, mut index) = (mask.layout.sizes(), 0);
    let mut rows = rows.memory.cells::<i64>()[rows.layout.offset()..].chunks(sizes.len());
    each_block(mask, 0..mask.layout.count(), |set| {
        let (mut found, mut count) = ([0u16; BLOCK], 0);
        for (i, &set) in (0..).zip(set) {
            found[count % BLOCK] = i;
            count += usize::from(set);
        }
        for (&i, row) in found[..count].iter().zip(&mut rows) {
            let mut rest = index + usize::from(i);
            for (cell, size) in row.iter().zip(sizes).skip(1).rev() {
                cell.set((rest % size) as i64);
                rest /= size;
            }
            row[0].set(rest as i64);
        }
        index += set.len();
    });
}
