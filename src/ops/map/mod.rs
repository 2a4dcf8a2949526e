//! Element-wise operations, and what they mean when operands share cells.

mod device;
mod earnings;
mod host;
mod launch;
mod render;

use super::Primitive;
use super::reduce::Total;
use crate::device::Device;
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::expr::{Input, Op, arithmetic, math, reductions};
use crate::layout::Relation;
use crate::view::View;

pub type Operand<'a> = Input<&'a View>;

/// Their last operand is a divisor.
static DIVIDING: [&Op; 4] =
    [&arithmetic::DIV, &arithmetic::REMAINDER, &arithmetic::ADDCDIV, &math::FMOD];
const DIVISION_BY_ZERO: &str = "integer division by zero";

/// The operands have equal counts, and any shapes and types. An input may be the output, but must
/// not partly overlap it.
pub struct Map<'a> {
    pub op: &'static Op,
    /// The type that the operation is done in, and that numbers become.
    pub dtype: DType,
    pub out: &'a View,
    pub inputs: &'a [Operand<'a>],
}

impl Map<'_> {
    fn divides_integers(&self) -> bool {
        self.dtype.is_integer() && DIVIDING.contains(&self.op)
    }
}

impl<'a> Primitive<'a> for Map<'a> {
    type Output = ();

    #[inline]
    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.out].into_iter().chain(self.inputs.iter().filter_map(Input::tensor).copied())
    }

    #[inline]
    fn check(&self) -> Result<()> {
        ensure!(
            self.op.source(self.dtype).is_some(),
            "not defined for a {}",
            self.out.place().with(self.dtype).class().tensor_name()
        );
        if self.divides_integers() {
            let holds_zero = match self.inputs[self.op.arity - 1] {
                Input::Number(number) => self.dtype.rounded::<i64>(number) == 0,
                Input::Tensor(x) => Total::of(&reductions::NON_ZEROS, x).run()? < x.count() as f64,
            };
            ensure!(!holds_zero, "{DIVISION_BY_ZERO}");
        }
        Ok(())
    }

    #[inline]
    fn on_host(self) -> Result<()> {
        host::run(&self)
    }

    #[inline]
    fn on_device(self, device: &Device) -> Result<()> {
        device::run(&self, device)
    }
}

/// Works in the type of the first tensor operand. Operands that partly overlap `out` are read
/// before it is written. They may be empty.
pub fn apply(op: &'static Op, out: &View, inputs: &[Operand]) -> Result<()> {
    assert_eq!(inputs.len(), op.arity, "wrong number of operands for {}", op.name);
    for (i, input) in inputs.iter().enumerate() {
        let Some(view) = input.tensor() else { continue };
        out.layout.expect_count_of(&view.layout)?;
        if view.relation(out) == Relation::Overlapping {
            let (copy, mut inputs) = (view.duplicate()?, inputs.to_vec());
            inputs[i] = Input::Tensor(&copy);
            return apply(op, out, &inputs);
        }
    }
    let dtype = inputs.iter().find_map(Input::tensor).unwrap_or(&out).dtype();
    if out.is_empty() { Ok(()) } else { Map { op, dtype, out, inputs }.run() }
}

/// The results in a temporary like the first tensor operand.
pub fn compute(op: &'static Op, inputs: &[Operand]) -> Result<View> {
    let first = inputs.iter().find_map(Input::tensor).expect("one operand is a tensor");
    let out = View::temporary(&first.place(), first.sizes())?;
    apply(op, &out, inputs)?;
    Ok(out)
}
