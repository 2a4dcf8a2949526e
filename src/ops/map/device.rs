//! Records an element-wise operation, as a step that the tape's passes may fuse with others.

use smallvec::SmallVec;

use super::{Map, Operand, apply, launch};
use crate::device::Device;
use crate::device::kernel::count_fits_kernels;
use crate::device::tape::Operation;
use crate::dtype::DType;
use crate::error::{Result, bail};
use crate::expr::arithmetic::*;
use crate::expr::{Input, MAX_ARITY, Op, reductions};
use crate::layout::{Axis, Layout, Relation, Walk};
use crate::ops::reduce::Reduce;
use crate::ops::{Primitive, SHARED_CELLS, Scale, chain};
use crate::view::View;

/// Each adds to its first operand something that does not depend on it.
static ACCUMULATING: [&Op; 6] = [&ADD, &SUB, &ADD_SCALED, &SUB_SCALED, &ADDCMUL, &ADDCDIV];
static COMPARING: [&Op; 6] = [&LT, &LE, &GT, &GE, &EQ, &NE];

/// From this many elements, a transposed input is best copied by tiles first.
const MIN_TRANSPOSED: usize = 1 << 18;
const MIN_SIDE: usize = 16;

impl Map<'_> {
    /// Halves are computed in float, but a number must be a half to equal one.
    #[inline]
    fn number(&self, number: f64) -> f64 {
        match self.dtype {
            DType::Float | DType::Double => number,
            DType::Half if !COMPARING.contains(&self.op) => number,
            dtype => dtype.rounded(number),
        }
    }

    /// Float wherever that gives the same results, since most of the steps around will be.
    #[inline]
    fn lane(&self) -> DType {
        if self.operands().any(|view| view.dtype() == DType::Double) {
            return DType::Double;
        }
        let only_floats_matter = || match self.inputs[0] {
            Input::Tensor(_) => !self.out.dtype().is_integer(),
            Input::Number(number) => {
                self.number(number).abs() <= DType::Float.largest_exact() as f64
            }
        };
        if self.op == &COPY && only_floats_matter() { DType::Float } else { self.dtype.lane() }
    }
}

pub fn run(map @ &Map { op, out, inputs, .. }: &Map, device: &Device) -> Result<()> {
    if out.layout.repeats_cells() {
        return to_repeated_cells(map);
    }
    let count = out.count();
    count_fits_kernels(count)?;
    if count >= MIN_TRANSPOSED && op != &COPY && is_dense_along_rows(out) {
        let is_transposed =
            |input: &Operand| input.tensor().is_some_and(|view| is_transposed(view));
        if inputs.iter().any(is_transposed) {
            return through_copies(map, is_transposed);
        }
    }
    let walks: SmallVec<[Walk; 4]> = map.operands().map(|view| view.layout.walk()).collect();
    let mut walks = walks.iter();
    let mut cells = |view| (View::array(view).buffer, walks.next().expect("one for each operand"));
    let out = cells(out);
    let inputs = inputs.iter().map(|input| match *input {
        Input::Tensor(view) => Input::Tensor(cells(view)),
        Input::Number(number) => Input::Number(map.number(number)),
    });
    let (lane, inputs) = (map.lane(), inputs.collect());
    let lower_chain = chain::map::lower_chain(device, op, lane);
    let operation = Operation { op, lane, count, out, inputs, lower_chain };
    if device.record_map(&operation, launch::lower)? {
        Ok(())
    } else {
        through_copies(map, |_| true)
    }
}

fn is_dense_along_rows(view: &View) -> bool {
    view.layout.walk().axes[0].strides == [1]
}

/// Whether each next element lies in another cache line, though all of each line is used.
fn is_transposed(view: &View) -> bool {
    let axes = view.layout.walk().axes;
    let is_wide = |axis: &Axis<1>| axis.size >= MIN_SIDE;
    is_wide(&axes[0])
        && axes[0].strides[0] >= MIN_SIDE
        && axes.iter().any(|axis| axis.strides == [1] && is_wide(axis))
        && !view.layout.repeats_cells()
}

/// Takes contiguous copies of the chosen inputs, which suit every loop nest.
fn through_copies(map: &Map, is_chosen: impl Fn(&Operand) -> bool) -> Result<()> {
    let copy = |input: &Operand| match *input {
        Input::Tensor(view) if is_chosen(input) => view.duplicate().map(Input::Tensor),
        _ => Ok(input.map(|&view| view.clone())),
    };
    let copies: Vec<Input<View>> = map.inputs.iter().map(copy).collect::<Result<_>>()?;
    let inputs: SmallVec<[_; MAX_ARITY]> = copies.iter().map(Input::as_ref).collect();
    Map { inputs: &inputs, ..*map }.run()
}

/// Torch7 visits elements in order, so the last write to a cell wins and additions add up. A
/// device gets the same from a selection or a sum, or refuses.
fn to_repeated_cells(map @ &Map { op, out, inputs, .. }: &Map) -> Result<()> {
    let expanded: Vec<usize> =
        (0..out.rank()).filter(|&dim| out.layout.strides()[dim] == 0).collect();
    let last_along_expanded = |view: &View| {
        let keep_last = |layout: Layout, &dim: &usize| layout.narrow(dim, out.sizes()[dim] - 1, 1);
        view.map_layout(|layout| expanded.iter().fold(layout, keep_last))
    };
    let cells = last_along_expanded(out);
    let is_out = |input: &Operand| {
        input.tensor().is_some_and(|view| view.relation(out) == Relation::Identical)
    };
    let reads_out = inputs.iter().any(is_out);
    let accumulates =
        ACCUMULATING.contains(&op) && is_out(&inputs[0]) && !inputs[1..].iter().any(is_out);

    if cells.layout.repeats_cells() {
        if let Some(covered) = out.layout.covered_cells()
            && inputs.iter().all(|input| input.tensor().is_none())
        {
            return apply(op, &out.with_layout(covered), inputs);
        }
    } else if !reads_out || accumulates {
        let (values, mut inputs) = (View::temporary(&out.place(), out.sizes())?, inputs.to_vec());
        if accumulates {
            inputs[0] = Input::Number(0.0);
        }
        Map { out: &values, inputs: &inputs, ..*map }.run()?;
        let scale = Scale { alpha: 1.0, beta: 1.0 };
        return match accumulates {
            true => Reduce { scale, ..Reduce::of(&reductions::SUM, &cells, [&values; 2]) }.run(),
            false => cells.copy_from(&last_along_expanded(&values)),
        };
    }
    bail!("{SHARED_CELLS}")
}
