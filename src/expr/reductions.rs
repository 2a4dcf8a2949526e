//! Reductions: a term for each element, and a way to combine the terms.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reduction {
    Sum,
    Product,
    Min,
    Max,
    AbsSum,
    AbsMax,
    /// The sum of `|a|^p`.
    PowerSum(f64),
    NonZeros,
    // These take a second operand.
    Dot,
    SquaredDistance,
    Differences,
    /// The first position at which `a` equals `b` or is NaN, as an integer from 0.
    FirstMatch,
}

/// `Min` and `Max` give NaN if any term is NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Combine {
    Sum,
    Product,
    Min,
    Max,
}

impl Reduction {
    /// A number of its own, the combination, and the OpenCL expression for a term.
    fn describe(self) -> (usize, Combine, &'static str) {
        match self {
            Self::Sum => (0, Combine::Sum, "a"),
            Self::Product => (1, Combine::Product, "a"),
            Self::Min => (2, Combine::Min, "a"),
            Self::Max => (3, Combine::Max, "a"),
            Self::AbsSum => (4, Combine::Sum, "fabs(a)"),
            Self::AbsMax => (5, Combine::Max, "fabs(a)"),
            Self::PowerSum(_) => (6, Combine::Sum, "pow(fabs(a), (real)(power))"),
            Self::NonZeros => (7, Combine::Sum, "a != 0.0f ? ONE : ZERO"),
            Self::Dot => (8, Combine::Sum, "a * b"),
            Self::SquaredDistance => (9, Combine::Sum, "(a - b) * (a - b)"),
            Self::Differences => (10, Combine::Sum, "a != b ? ONE : ZERO"),
            Self::FirstMatch => {
                (11, Combine::Min, "a == b || a != a ? ranked(position) : IDENTITY")
            }
        }
    }

    pub fn number(self) -> usize {
        self.describe().0
    }

    pub fn combine(self) -> Combine {
        self.describe().1
    }

    pub fn source(self) -> &'static str {
        self.describe().2
    }

    pub fn is_binary(self) -> bool {
        matches!(self, Self::Dot | Self::SquaredDistance | Self::Differences | Self::FirstMatch)
    }
}

impl Combine {
    pub fn identity(self) -> f64 {
        match self {
            Self::Sum => 0.0,
            Self::Product => 1.0,
            Self::Min => f64::INFINITY,
            Self::Max => f64::NEG_INFINITY,
        }
    }

    #[inline]
    pub fn apply(self, x: f64, y: f64) -> f64 {
        match self {
            Self::Sum => x + y,
            Self::Product => x * y,
            Self::Min if x < y || x.is_nan() => x,
            Self::Max if x > y || x.is_nan() => x,
            Self::Min | Self::Max => y,
        }
    }

    /// The OpenCL expressions for the identity, and for combining `x` and `y`.
    pub fn source(self) -> (&'static str, &'static str) {
        match self {
            Self::Sum => ("0.0f", "x + y"),
            Self::Product => ("1.0f", "x * y"),
            Self::Min => ("INFINITY", "x < y || x != x ? x : y"),
            Self::Max => ("-INFINITY", "x > y || x != x ? x : y"),
        }
    }

    /// The reduction that combines partial results.
    pub fn reduction(self) -> Reduction {
        match self {
            Self::Sum => Reduction::Sum,
            Self::Product => Reduction::Product,
            Self::Min => Reduction::Min,
            Self::Max => Reduction::Max,
        }
    }
}
