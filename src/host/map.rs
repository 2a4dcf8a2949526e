//! Element-wise operations on the host.

use smallvec::SmallVec;

use super::cursor::{BLOCK, blocks};
use super::{Array, Cursor, Element, Lane, reduce, with_element, with_lane};
use crate::dtype::DType;
use crate::error::{Result, bail, ensure};
use crate::expr::{Input, MAX_ARITY, Op, Reduction, arithmetic, math};

/// Their last operand is a divisor.
static DIVIDING: [&Op; 4] =
    [&arithmetic::DIV, &arithmetic::REMAINDER, &arithmetic::ADDCDIV, &math::FMOD];

/// A number as a tensor of `dtype` would hold it.
pub fn as_element<T: Lane>(dtype: DType, number: f64) -> T {
    with_element!(dtype, E => E::from_f64(number).cast())
}

fn holds_zero(dtype: DType, input: &Input<Array>) -> Result<bool> {
    Ok(match *input {
        Input::Number(number) => as_element::<i64>(dtype, number) == 0,
        Input::Tensor(array) => {
            reduce::total(Reduction::NonZeros, [array; 2])? < array.layout.count() as f64
        }
    })
}

/// Computes in the type of the first tensor operand. The output may repeat cells: they are then
/// updated one element after another, as in Torch7.
pub fn map(op: &Op, out: Array, inputs: &[Input<Array>]) -> Result<()> {
    let dtype = inputs.iter().find_map(Input::tensor).unwrap_or(&out).buffer.dtype();
    if dtype.is_integer() && DIVIDING.contains(&op) {
        ensure!(!holds_zero(dtype, &inputs[op.arity - 1])?, "integer division by zero");
    }
    with_lane!(dtype, T => map_as::<T>(op, dtype, out, inputs))
}

fn map_as<T: Lane>(op: &Op, dtype: DType, out: Array, inputs: &[Input<Array>]) -> Result<()> {
    let Some(function) = T::function(op) else {
        bail!("not defined for a torch.{}Tensor", dtype.name());
    };
    let count = out.layout.count();
    let block = if out.layout.repeats_cells() { 1 } else { count.min(BLOCK) };
    let mut scratch: SmallVec<[T; 64]> = SmallVec::from_elem(T::default(), block * (op.arity + 1));
    let (results, operands) = scratch.split_at_mut(block);

    let mut readers: SmallVec<[(usize, Cursor); 3]> = SmallVec::new();
    for (input, start) in inputs.iter().zip((0..).step_by(block)) {
        match *input {
            Input::Tensor(array) => readers.push((start, Cursor::new(array))),
            Input::Number(number) => operands[start..start + block].fill(as_element(dtype, number)),
        }
    }

    let mut writer = Cursor::new(out);
    for len in blocks(count, block) {
        for (start, reader) in &mut readers {
            reader.read(&mut operands[*start..*start + len]);
        }
        let views: SmallVec<[&[T]; MAX_ARITY]> = operands.chunks(block).collect();
        function(&mut results[..len], &views);
        writer.write(&mut results[..len]);
    }
    Ok(())
}
