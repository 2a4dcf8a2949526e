//! The tables of element-wise operations and of reductions. A row is all there is to one: it serves
//! the host, the kernels, the Lua binding and the self-test.

/// `Some` of the first expression, if there is one.
macro_rules! optional {
    () => {
        None
    };
    ($value:expr $(, $ignored:expr)*) => {
        Some($value)
    };
}

/// Declares a table of element-wise operations. A row reads
///
/// ```text
/// NAME "name" (a, b) = host expression, "OpenCL expression"
///     [, int: host expression [=> "OpenCL expression"]]
///     [, on: [least, greatest]]
///     [, lua: ["method|alias" forms, ...]];
/// ```
///
/// The operands are named `a` to `e` in order, and each may be a tensor or a number. The first host
/// expression serves `f32` and `f64`, and may name that type `Scalar`. The OpenCL expression sees
/// values of type `vector`: write `x ? y : z`, with a `vector` on one side at least, to turn a
/// comparison into a number. Without `int`, integer tensors are refused. The self-test draws
/// operands from the range after `on`. The forms are signatures, as the Lua binding spells them.
macro_rules! elementwise {
    ($table:literal: $(
        $(#[$doc:meta])*
        $op:ident $name:literal $operands:tt $(= $host:expr, $source:literal)?
        $(, int: $integer:expr $(=> $integer_source:literal)?)?
        $(, on: $domain:expr)?
        $(, lua: [$($method:literal $forms:expr),+])?;
    )+) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Row { $($op),+ }

        pub static TABLE: $crate::expr::Table =
            $crate::expr::Table { name: $table, ops: &[$(&$op),+] };

        $(
            $(#[$doc])*
            pub static $op: $crate::expr::Op = $crate::expr::Op {
                cost: $crate::expr::cost($table, [$($source,)? ""][0]),
                exact: optional!($(elementwise!(@exact $operands, $host))?),
                name: $name,
                table: &TABLE,
                row: Row::$op as usize,
                arity: elementwise!(@count $operands),
                float: optional!($(elementwise!(@block f32, $op, $operands, $host, $source))?),
                double: optional!($(elementwise!(@block f64, $op, $operands, $host, $source))?),
                integer: optional!($(elementwise!(@block i64, $op, $operands, $integer, ""))?),
                source: [$($source,)? ""][0],
                integer_source: [$($($integer_source,)?)? $($source,)? ""][0],
                domain: [$($domain,)? [-2.0, 2.0]][0],
                methods: &[$($(($method, &$forms)),+)?],
            };
        )+
    };
    (@count ($($operand:ident),+)) => { [$(stringify!($operand)),+].len() };
    (@block $scalar:ty, $op:ident, ($($operand:ident),+), $body:expr, $source:literal) => {
        $crate::expr::BlockFn(|out, operands| {
            type Scalar = $scalar;
            $crate::simd::vectorised!($crate::simd::map_chunks(
                out,
                operands,
                #[inline(always)]
                |[$($operand),+]: [Scalar; _]| $body,
                if const { $crate::expr::may_give_up($source) } { $op.exact } else { None },
            ))
        })
    };
    (@exact ($($operand:ident),+), $body:expr) => {
        |operands| {
            #[allow(unused_imports)]
            use $crate::expr::library::*;
            #[allow(dead_code)]
            type Scalar = f64;
            let &[$($operand),+] = operands else { unreachable!("the arity is checked") };
            $body
        }
    };
}

/// The C library's functions, under the names of the vector ones.
#[allow(dead_code)]
mod library {
    macro_rules! forward {
        ($($name:ident $operands:tt = $method:ident;)+) => {$(forward!(@ $name $operands $method);)+};
        (@ $name:ident ($($operand:ident),+) $method:ident) => {
            pub fn $name($($operand: f64),+) -> f64 { f64::$method($($operand),+) }
        };
    }

    forward! {
        exp(x) = exp; ln(x) = ln; ln_1p(x) = ln_1p; tanh(x) = tanh;
        sin(x) = sin; cos(x) = cos; pow(x, y) = powf;
    }

    pub fn sigmoid(x: f64) -> f64 {
        1.0 / (1.0 + exp(-x))
    }
}

pub mod arithmetic;
pub mod fold;
pub mod layers;
pub mod math;
pub mod reductions;

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::dtype::{DType, Lane};
use crate::simd::{Run, WIDTH, as_cells};
pub use reductions::{Combine, Reduction};

/// The most operands that an operation takes.
pub const MAX_ARITY: usize = 5;

/// Of one tensor, or of one number.
const UNARY: [&str; 2] = ["out src", "n"];
const BY_NUMBER: [&str; 1] = ["out src x"];
const BY_TENSOR: [&str; 1] = ["out src T"];
const COMPARISON: [&str; 4] = ["outMask? T x", "outMask? T T", "self T x", "self T T"];

const POSITIVE: [f64; 2] = [0.25, 2.0];

const fn mentions(source: &str, word: &str) -> bool {
    let (source, word) = (source.as_bytes(), word.as_bytes());
    let (mut at, mut matched) = (0, 0);
    while matched < word.len() && at + matched < source.len() {
        (at, matched) =
            if source[at + matched] == word[matched] { (at, matched + 1) } else { (at + 1, 0) };
    }
    matched == word.len()
}

/// Whether a row uses the functions of `simd::partial`, to judge by its OpenCL expression.
const fn may_give_up(source: &str) -> bool {
    mentions(source, "sine(") || mentions(source, "raised(")
}

/// The work for each float, in the units of the host's pool.
const fn cost(table: &str, source: &str) -> usize {
    match () {
        _ if mentions(table, "math") || mentions(source, "exp") || mentions(source, "log") => 6,
        _ if mentions(source, "/") || mentions(source, "sqrt") => 2,
        _ => 1,
    }
}

/// Computes whole chunks of results from one run per operand.
#[derive(Clone, Copy)]
pub struct BlockFn<T>(fn(&[Cell<T>], &[Run<T>]));

impl<T: Lane> BlockFn<T> {
    /// A last part of a chunk is padded, and goes through the same code as the rest.
    #[inline]
    pub fn apply(self, out: &[Cell<T>], operands: &[Run<T>]) {
        if out.len() >= WIDTH {
            self.0(out, operands);
        }
        if !out.len().is_multiple_of(WIDTH) {
            self.apply_to_rest(out, operands);
        }
    }

    fn apply_to_rest(self, out: &[Cell<T>], operands: &[Run<T>]) {
        let (start, mut results) = (out.len() / WIDTH * WIDTH, [T::default(); WIDTH]);
        let mut rooms = [[T::from_i64(1); WIDTH]; MAX_ARITY];
        let mut runs = [Run::new(&[]); MAX_ARITY];
        for ((run, operand), room) in runs.iter_mut().zip(operands).zip(&mut rooms) {
            *run = operand.padded(start, out.len(), room);
        }
        self.0(as_cells(&mut results), &runs);
        out[start..].iter().zip(results).for_each(|(cell, result)| cell.set(result));
    }
}

pub struct Op {
    pub name: &'static str,
    pub table: &'static Table,
    pub row: usize,
    pub arity: usize,
    pub cost: usize,
    /// On doubles, with the C library's functions.
    exact: Option<fn(&[f64]) -> f64>,
    float: Option<BlockFn<f32>>,
    double: Option<BlockFn<f64>>,
    integer: Option<BlockFn<i64>>,
    source: &'static str,
    integer_source: &'static str,
    pub domain: [f64; 2],
    /// Its names in Lua, each with its signatures.
    pub methods: &'static [(&'static str, &'static [&'static str])],
}

/// A lane type, as a way into the rows.
pub trait Computes: Lane {
    fn function(op: &Op) -> Option<BlockFn<Self>>;
}

macro_rules! computes {
    ($($lane:ty: $field:ident),+) => {$(
        impl Computes for $lane {
            fn function(op: &Op) -> Option<BlockFn<Self>> { op.$field }
        }
    )+};
}

computes!(f32: float, f64: double, i64: integer);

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
    #[inline]
    pub fn map<'a, U>(&'a self, change: impl FnOnce(&'a T) -> U) -> Input<U> {
        match self {
            Self::Tensor(tensor) => Input::Tensor(change(tensor)),
            Self::Number(number) => Input::Number(*number),
        }
    }

    pub fn as_ref(&self) -> Input<&T> {
        self.map(|tensor| tensor)
    }

    pub fn tensor(&self) -> Option<&T> {
        match self {
            Self::Tensor(tensor) => Some(tensor),
            Self::Number(_) => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Tensor(_) => None,
            Self::Number(number) => Some(*number),
        }
    }
}

/// Rows are statics, so each is known by its address.
macro_rules! known_by_address {
    ($($row:ty),+) => {$(
        impl PartialEq for $row {
            fn eq(&self, other: &Self) -> bool { std::ptr::eq(self, other) }
        }

        impl Hash for $row {
            fn hash<H: Hasher>(&self, state: &mut H) { std::ptr::hash(self, state) }
        }
    )+};
}

known_by_address!(Op, Table, Reduction);

impl Op {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        [&layers::TABLE, &arithmetic::TABLE, &math::TABLE].into_iter().flat_map(|t| t.ops).copied()
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        static BY_NAME: LazyLock<FxHashMap<&str, &Op>> =
            LazyLock::new(|| Op::all().map(|op| (op.name, op)).collect());
        BY_NAME.get(name).copied()
    }

    /// The OpenCL expression, if the operation is defined for elements of `dtype`.
    #[inline]
    pub fn source(&self, dtype: DType) -> Option<&'static str> {
        match dtype.is_integer() {
            true => self.integer.map(|_| self.integer_source),
            false => self.float.map(|_| self.source),
        }
    }

    /// The operation on plain numbers.
    pub fn evaluate(&self, operands: &[f64]) -> f64 {
        self.exact.expect("an operation on floats")(operands)
    }
}
