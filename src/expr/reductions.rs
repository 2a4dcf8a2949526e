//! Reductions: a term for each element, and a way to combine the terms.

use super::fold::{Folds, Term};
use crate::dtype::Lane;
use crate::simd::math::{exp, ln};

/// `Min` and `Max` give NaN if any term is NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Combine {
    Sum,
    Product,
    Min,
    Max,
}

/// How the terms grow with the operands. From this a kernel knows how to scale its operands when a
/// sum leaves the range of floats, as Torch7's sums in double do not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Growth {
    /// The sum cannot leave the range, or this is no sum.
    Bounded,
    Linear,
    /// A product of the two operands.
    Bilinear,
    /// `square(x * grow)` for a linear `x`. Its root is wanted, so tiny terms count too.
    Quadratic,
}

/// What a term may use besides the operands.
#[derive(Clone, Copy)]
pub struct Context {
    pub power: f64,
    /// The element's place among the reduced ones.
    pub position: f64,
}

pub struct Reduction {
    pub is_binary: bool,
    pub combine: Combine,
    pub growth: Growth,
    pub floats: Folds<f64, f32, f32>,
    /// Floats against doubles, such as their means.
    pub mixed: Folds<f64, f32, f64>,
    pub doubles: Folds<f64, f64, f64>,
    pub integer: Option<Folds<i64, i64, i64>>,
    pub source: &'static str,
    /// Its name in Lua, where it reduces everything or one dimension.
    pub method: Option<&'static str>,
}

/// A type that the host accumulates in.
pub trait Accumulator: Lane {
    fn join(self, combine: Combine, other: Self) -> Self;

    #[inline(always)]
    fn start(combine: Combine) -> Self {
        // The infinities saturate to the extreme integers.
        Self::from_f64(combine.identity())
    }
}

/// Declares the reductions. A row reads
///
/// ```text
/// NAME (a[, b][; context]): Combine Growth = host term, "OpenCL term"
///     [, int: host term] [, lua: "method"];
/// ```
///
/// The first host term is in `f64`, and the second in `i64`. The OpenCL term may use `position`,
/// `power` and `grow`.
macro_rules! reductions {
    ($(
        $(#[$doc:meta])*
        $row:ident $operands:tt: $combine:ident $growth:ident
            = $host:expr, $source:literal $(, int: $integer:expr)? $(, lua: $method:literal)?;
    )+) => {
        pub static ALL: &[&Reduction] = &[$(&$row),+];

        $(
            $(#[$doc])*
            pub static $row: Reduction = {
                const IS_BINARY: bool = reductions!(@is_binary $operands);
                struct Row;
                reductions!(@term f64, $combine, $operands, $host);
                $(reductions!(@term i64, $combine, $operands, $integer);)?
                Reduction {
                    is_binary: IS_BINARY,
                    combine: Combine::$combine,
                    growth: Growth::$growth,
                    floats: Folds::of::<Row>(),
                    mixed: if IS_BINARY { Folds::of::<Row>() } else { Folds::NONE },
                    doubles: Folds::of::<Row>(),
                    integer: optional!($(Folds::of::<Row>(), $integer)?),
                    source: $source,
                    method: optional!($($method)?),
                }
            };
        )+
    };
    (@is_binary ($a:ident $(; $context:ident)?)) => { false };
    (@is_binary $operands:tt) => { true };
    (@term $scalar:ty, $combine:ident, ($a:ident $(, $b:ident)? $(; $at:ident)?), $body:expr) => {
        impl Term<$scalar> for Row {
            const COMBINE: Combine = Combine::$combine;

            #[inline(always)]
            fn term($a: $scalar, _b: $scalar, _at: Context) -> $scalar {
                $(let $b = _b;)?
                $(let $at = _at;)?
                $body
            }
        }
    };
}

reductions! {
    SUM (a): Sum Linear = a, "a", int: a, lua: "sum";
    PRODUCT (a): Product Bounded = a, "a", int: a, lua: "prod";
    MIN (a): Min Bounded = a, "a", int: a;
    MAX (a): Max Bounded = a, "a", int: a;
    ABS_SUM (a): Sum Linear = a.abs(), "fabs(a)";
    ABS_MIN (a): Min Bounded = a.abs(), "fabs(a)";
    ABS_MAX (a): Max Bounded = a.abs(), "fabs(a)";
    SQUARE_SUM (a): Sum Quadratic = a * a, "square(a * grow)";
    NON_ZEROS (a): Sum Bounded = if a != 0.0 { 1.0 } else { 0.0 }, "a != ZERO ? ONE : ZERO",
        int: i64::from(a != 0);

    DOT (a, b): Sum Bilinear = a * b, "a * b", int: a.wrapping_mul(b);
    /// The gradient of a leaky rectifier's slope, for the input `a`.
    NEGATIVE_DOT (a, b): Sum Bilinear = if a > 0.0 { 0.0 } else { a * b }, "a > ZERO ? ZERO : a * b";
    SQUARED_DISTANCE (a, b): Sum Quadratic = (a - b) * (a - b),
        "square((a - b) * grow)", int: a.wrapping_sub(b).wrapping_pow(2);
    DIFFERENCES (a, b): Sum Bounded = if a != b { 1.0 } else { 0.0 }, "a != b ? ONE : ZERO",
        int: i64::from(a != b);
    /// In units of `b`, which is the magnitude with the greatest term.
    POWER_SUM (a, b; at): Sum Bounded =
        if a.abs() == b { 1.0 } else { exp(at.power * ln(a.abs() / b)) },
        "fabs(a) == b ? ONE : raised(fabs(a) / b, (vector)(power))";
    /// The first position at which `a` equals `b` or is NaN, as an integer from 0.
    FIRST_MATCH (a, b; at): Min Bounded =
        if (a == b) | a.is_nan() { at.position } else { f64::INFINITY },
        "a == b || a != a ? ranked(position) : IDENTITY",
        int: if a == b { at.position as i64 } else { i64::MAX };
}

impl Accumulator for f64 {
    #[inline(always)]
    fn join(self, combine: Combine, other: Self) -> Self {
        match combine {
            Combine::Sum => self + other,
            Combine::Product => self * other,
            Combine::Min if (self < other) | self.is_nan() => self,
            Combine::Max if (self > other) | self.is_nan() => self,
            Combine::Min | Combine::Max => other,
        }
    }
}

impl Accumulator for i64 {
    #[inline(always)]
    fn join(self, combine: Combine, other: Self) -> Self {
        match combine {
            Combine::Sum => self.plus(other),
            Combine::Product => self.times(other),
            Combine::Min => self.min(other),
            Combine::Max => self.max(other),
        }
    }
}

impl Combine {
    #[inline(always)]
    pub fn identity(self) -> f64 {
        match self {
            Self::Sum => 0.0,
            Self::Product => 1.0,
            Self::Min => f64::INFINITY,
            Self::Max => f64::NEG_INFINITY,
        }
    }

    /// The OpenCL expressions for the identity, and for combining `x` and `y`.
    pub fn source(self) -> (&'static str, &'static str) {
        match self {
            Self::Sum => ("0", "x + y"),
            Self::Product => ("1", "x * y"),
            Self::Min => ("HIGHEST", "x < y || x != x ? x : y"),
            Self::Max => ("LOWEST", "x > y || x != x ? x : y"),
        }
    }

    /// The reduction that combines partial results.
    pub fn reduction(self) -> &'static Reduction {
        match self {
            Self::Sum => &SUM,
            Self::Product => &PRODUCT,
            Self::Min => &MIN,
            Self::Max => &MAX,
        }
    }
}
