//! Element-wise operations on the host. If the output repeats cells, they are updated one element
//! after another, as in Torch7.

use smallvec::SmallVec;

use super::{DIVISION_BY_ZERO, Map};
use crate::dtype::with_lane;
use crate::error::{Result, ensure};
use crate::expr::{Computes, Input, MAX_ARITY};
use crate::host::{BLOCK, Cursor, blocks};

pub fn run(map: &Map) -> Result<()> {
    with_lane!(map.dtype, T => run_as::<T>(map))
}

fn run_as<T: Computes>(map @ &Map { op, dtype, out, inputs }: &Map) -> Result<()> {
    let function = T::function(op).expect("the operation is defined for the type");
    let (count, repeats_cells) = (out.count(), out.layout.repeats_cells());
    let block = if repeats_cells { 1 } else { count.min(BLOCK) };
    let mut scratch: SmallVec<[T; 64]> = SmallVec::from_elem(T::default(), block * (op.arity + 1));
    let (results, operands) = scratch.split_at_mut(block);

    let mut readers: SmallVec<[(usize, Cursor); 3]> = SmallVec::new();
    for (input, start) in inputs.iter().zip((0..).step_by(block)) {
        match *input {
            Input::Tensor(view) => readers.push((start, Cursor::new(view.host()))),
            Input::Number(number) => operands[start..start + block].fill(dtype.rounded(number)),
        }
    }

    // A divisor that is also the output can become zero midway.
    let watches_divisor = repeats_cells && map.divides_integers();
    let mut writer = Cursor::new(out.host());
    for len in blocks(count, block) {
        for (start, reader) in &mut readers {
            reader.read(&mut operands[*start..*start + len]);
        }
        ensure!(!watches_divisor || operands[op.arity - 1] != T::default(), "{DIVISION_BY_ZERO}");
        let views: SmallVec<[&[T]; MAX_ARITY]> = operands.chunks(block).collect();
        function(&mut results[..len], &views);
        writer.write(&mut results[..len]);
    }
    Ok(())
}
