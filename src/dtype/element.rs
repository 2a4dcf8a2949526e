//! The Rust types behind `DType`, and conversions between them as C makes them.

use super::DType;

/// A plain number, for which every bit pattern is valid.
pub trait Element: Copy + Default + PartialOrd + Send + Sync + 'static {
    const DTYPE: DType;
    const IS_INTEGER: bool = !matches!(Self::DTYPE, DType::Half | DType::Float | DType::Double);

    fn from_f64(value: f64) -> Self;
    fn from_i64(value: i64) -> Self;
    fn to_f64(self) -> f64;

    /// Fractions are cut towards zero, and integers wrap around.
    fn cast<T: Element>(self) -> T;

    #[inline(always)]
    fn is_nan(&self) -> bool {
        self.ne(self)
    }
}

/// Implements `Element` for one of the three kinds of type.
macro_rules! element {
    (integer $rust:ty, $dtype:ident) => {
        element!(@ $rust, $dtype, |x| x as i64 as Self, x as Self, x as f64, from_i64);
    };
    (floating $rust:ty, $dtype:ident) => {
        element!(@ $rust, $dtype, |x| x as Self, x as Self, x.into(), from_f64);
    };
    (half $rust:ty, $dtype:ident) => {
        element!(@ $rust, $dtype,
            |x| Self::from_f32(x as f32), Self::from_f32(x as f32), x.into(), from_f64);
    };
    (@ $rust:ty, $dtype:ident,
        |$x:ident| $from_f64:expr, $from_i64:expr, $to_f64:expr, $cast:ident
    ) => {
        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;

            #[inline(always)]
            fn from_f64($x: f64) -> Self { $from_f64 }
            #[inline(always)]
            fn from_i64($x: i64) -> Self { $from_i64 }
            #[inline(always)]
            fn to_f64(self) -> f64 { let $x = self; $to_f64 }
            #[inline(always)]
            fn cast<T: Element>(self) -> T { T::$cast(self.into()) }
        }
    };
}

/// A type to compute in. Integers wrap around.
pub trait Lane: Element {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! lanes {
    ($($rust:ty: $plus:path, $times:path;)+) => {$(
        impl Lane for $rust {
            #[inline(always)]
            fn plus(self, other: Self) -> Self { $plus(self, other) }
            #[inline(always)]
            fn times(self, other: Self) -> Self { $times(self, other) }
        }
    )+};
}

lanes! {
    f32: std::ops::Add::add, std::ops::Mul::mul;
    f64: std::ops::Add::add, std::ops::Mul::mul;
    i64: i64::wrapping_add, i64::wrapping_mul;
}
