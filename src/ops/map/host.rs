//! Element-wise operations on the host. If the output repeats cells, they are updated one element
//! after another, as in Torch7.

use std::ops::Range;

use smallvec::SmallVec;

use super::{DIVISION_BY_ZERO, Map, Operand};
use crate::dtype::with_lane;
use crate::error::{Result, ensure};
use crate::expr::{BlockFn, Computes, Input, MAX_ARITY, arithmetic};
use crate::host::{BLOCK, Feed, fill, pool, with_scratch};
use crate::layout::{Dims, Layout, Relation};
use crate::simd::{Run, WIDTH};
use crate::view::View;

pub fn run(map: &Map) -> Result<()> {
    with_lane!(map.dtype, T => run_as::<T>(map))
}

fn run_as<T: Computes>(map @ &Map { op, out, inputs, .. }: &Map) -> Result<()> {
    let function = T::function(op).expect("the operation is defined for the type");
    let count = out.count();
    let work = count * op.cost * size_of::<T>() / 4;
    let is_plain = |view: &View| view.dtype() == T::DTYPE && view.layout.is_contiguous();
    if is_plain(out) && inputs.iter().filter_map(Input::tensor).all(|view| is_plain(view)) {
        pool::for_ranges(count, work, |range| in_place(map, function, range));
        return Ok(());
    }
    if let [Input::Number(number)] = inputs
        && op == &arithmetic::COPY
    {
        fill(out.host(), map.dtype.rounded::<T>(*number));
        return Ok(());
    }
    let repeats_cells = out.layout.repeats_cells();
    let run = |map: &Map| match repeats_cells {
        true => fed(map, function, 0..count, true),
        false => pool::try_ranges(count, 2 * work, |range| fed(map, function, range, false)),
    };
    let views = || inputs.iter().filter_map(Input::tensor);
    if count < 2 * BLOCK || !repeats_cells && !views().chain([&out]).any(|x| is_crossed(&x.layout))
    {
        return run(map);
    }

    // Follow the output's memory, and transpose what still lies across it. Dimensions that repeat
    // it go outermost, which leaves each cell's updates in their order.
    let (mut order, strides) = ((0..out.rank()).collect::<Dims>(), out.layout.strides());
    order.sort_by_key(|&dim| std::cmp::Reverse(strides[dim].wrapping_sub(1)));
    let cells = out.layout.permute((0..out.rank()).filter(|&dim| strides[dim] > 0));
    let can_reorder = !cells.repeats_cells() && views().all(|view| view.sizes() == out.sizes());
    let ordered = |view: &View| match can_reorder {
        true => view.with_layout(view.layout.permute(order.iter().copied())),
        false => view.clone(),
    };
    let out = &ordered(out);
    let mut aligned: Vec<_> = inputs.iter().map(|input| input.map(|view| ordered(view))).collect();
    for input in &mut aligned {
        if let Input::Tensor(view) = input
            && is_crossed(&view.layout)
            && view.relation(out) == Relation::Disjoint
        {
            *view = view.duplicate()?;
        }
    }
    let inputs: Vec<Operand> = aligned.iter().map(Input::as_ref).collect();
    run(&Map { out, inputs: &inputs, ..*map })
}

/// Whether neighbouring cells are far apart in row-major order.
fn is_crossed(layout: &Layout) -> bool {
    let mut strides = layout.dims().rev().filter(|&(size, _)| size > 1).map(|(_, stride)| stride);
    strides.next().is_some_and(|inner| inner >= WIDTH) && strides.any(|stride| stride == 1)
}

/// For operands that are all contiguous, and of the lane's type.
#[inline]
fn in_place<T: Computes>(map: &Map, function: BlockFn<T>, range: Range<usize>) {
    let mut rooms = [[T::default(); WIDTH]; MAX_ARITY];
    let mut runs = [Run::new(&[]); MAX_ARITY];
    let cells = |view: &View| view.layout.offset() + range.start..view.layout.offset() + range.end;
    for ((run, input), room) in runs.iter_mut().zip(map.inputs).zip(&mut rooms) {
        *run = match *input {
            Input::Tensor(view) => Run::new(&view.cells()[cells(view)]),
            Input::Number(number) => Run::repeating(map.dtype.rounded(number), room),
        };
    }
    function.apply(&map.out.cells()[cells(map.out)], &runs[..map.inputs.len()]);
}

fn fed<T: Computes>(
    map: &Map,
    function: BlockFn<T>,
    range: Range<usize>,
    repeats_cells: bool,
) -> Result<()> {
    let arity = map.inputs.len();
    // A divisor that is also the output can become zero midway.
    let watches_divisor = repeats_cells && map.divides_integers();
    with_scratch(BLOCK * (arity + 1), |scratch: &mut [T]| {
        let (room, rooms) = scratch.split_at_mut(BLOCK);
        let mut out = Feed::new(map.out.host(), room);
        let mut feeds: SmallVec<[(usize, Feed<T>); 3]> = SmallVec::new();
        let mut numbers = [Run::new(&[]); MAX_ARITY];
        for (i, room) in rooms.chunks_mut(BLOCK).enumerate() {
            match map.inputs[i] {
                Input::Tensor(view) => feeds.push((i, Feed::new(view.host(), room))),
                Input::Number(number) => {
                    numbers[i] = Run::repeating(map.dtype.rounded(number), room)
                }
            }
        }
        out.seek(range.start);
        feeds.iter_mut().for_each(|(_, feed)| feed.seek(range.start));

        let mut left = range.len();
        while left > 0 {
            let most = out.limit().min(if repeats_cells { out.distinct() } else { left });
            let len = feeds.iter().fold(most, |len, (_, feed)| len.min(feed.limit()));
            let mut runs = numbers;
            feeds.iter_mut().for_each(|(i, feed)| runs[*i] = feed.read(len));
            let has_zero = || (0..len).any(|i| runs[arity - 1].get(i) == T::default());
            ensure!(!(watches_divisor && has_zero()), "{DIVISION_BY_ZERO}");
            out.write(len, |cells| function.apply(cells, &runs[..arity]));
            left -= len;
        }
        Ok(())
    })?
}
