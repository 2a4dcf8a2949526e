//! The tables of element-wise operations and reductions, shared by both backends.

/// Declares a table of element-wise operations. A row reads
///
/// ```text
/// NAME "name" (a, b) = host expression, "OpenCL expression" [, int: host expression];
/// ```
///
/// The operands are named `a` to `e` in order, and each may be a tensor or a number. The host
/// expression serves `f32` and `f64`, and may name that type `Real`. The OpenCL expression sees
/// values of type `real`, which may be a vector: write `x ? y : z`, with a `real` on one side at
/// least, to turn a comparison into a number. Without `int`, integer tensors are refused.
macro_rules! elementwise {
    ($table:literal: $(
        $(#[$doc:meta])*
        $op:ident $name:literal ($($operand:ident),+) = $host:expr, $source:literal
        $(, int: $integer:expr)?;
    )+) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Row { $($op),+ }

        pub static TABLE: $crate::expr::Table =
            $crate::expr::Table { name: $table, ops: &[$(&$op),+] };

        $(
            $(#[$doc])*
            pub static $op: $crate::expr::Op = $crate::expr::Op {
                name: $name,
                table: &TABLE,
                row: Row::$op as u32,
                arity: [$(stringify!($operand)),+].len(),
                source: $source,
                float: Some(elementwise!(@block f32, ($($operand),+), $host)),
                double: Some(elementwise!(@block f64, ($($operand),+), $host)),
                integer: elementwise!(@optional ($($operand),+) $($integer)?),
            };
        )+
    };
    (@optional $operands:tt) => { None };
    (@optional $operands:tt $body:expr) => { Some(elementwise!(@block i64, $operands, $body)) };
    (@block $real:ty, ($($operand:ident),+), $body:expr) => {
        |results: &mut [$real], operands: &[&[$real]]| {
            type Real = $real;
            let &[$($operand),+] = operands else { unreachable!("the arity is checked") };
            $(let $operand = &$operand[..results.len()];)+
            for (i, result) in results.iter_mut().enumerate() {
                $(let $operand: Real = $operand[i];)+
                *result = $body;
            }
        }
    };
}

pub mod arithmetic;
pub mod bits;
pub mod layers;
pub mod math;
mod reductions;

pub use reductions::{Combine, Reduction};

/// The most operands that an operation takes.
pub const MAX_ARITY: usize = 5;

/// Computes a block of results from one block of values per operand.
pub type BlockFn<T> = fn(&mut [T], &[&[T]]);

pub struct Op {
    pub name: &'static str,
    pub table: &'static Table,
    pub row: u32,
    pub arity: usize,
    pub source: &'static str,
    pub float: Option<BlockFn<f32>>,
    pub double: Option<BlockFn<f64>>,
    pub integer: Option<BlockFn<i64>>,
}

/// The operations of a table share one unfused kernel.
pub struct Table {
    pub name: &'static str,
    pub ops: &'static [&'static Op],
}

/// An operand: a tensor in some form, or a number.
#[derive(Debug, Clone, Copy)]
pub enum Input<T> {
    Tensor(T),
    Number(f64),
}

impl<T> Input<T> {
    pub fn as_ref(&self) -> Input<&T> {
        match self {
            Self::Tensor(tensor) => Input::Tensor(tensor),
            Self::Number(number) => Input::Number(*number),
        }
    }

    pub fn tensor(&self) -> Option<&T> {
        match self {
            Self::Tensor(tensor) => Some(tensor),
            Self::Number(_) => None,
        }
    }
}

impl PartialEq for Op {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Op {
    pub fn named(name: &str) -> Option<&'static Self> {
        let tables = [&layers::TABLE, &arithmetic::TABLE, &math::TABLE];
        tables.iter().flat_map(|table| table.ops).find(|op| op.name == name).copied()
    }

    /// The operation on plain numbers.
    pub fn evaluate(&self, operands: &[f64]) -> f64 {
        let blocks: Vec<&[f64]> = operands.chunks(1).collect();
        let mut result = [0.0];
        self.double.expect("an operation on floats")(&mut result, &blocks);
        result[0]
    }
}
