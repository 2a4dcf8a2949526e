//! The Rust types behind `DType`, and conversions between them as C makes them.

use half::f16;

use crate::dtype::DType;
use crate::expr::{BlockFn, Op};

/// A plain number, for which every bit pattern is valid.
pub trait Element: Copy + Default + PartialOrd + 'static {
    const DTYPE: DType;

    fn from_f64(value: f64) -> Self;
    fn from_i64(value: i64) -> Self;
    fn to_f64(self) -> f64;

    /// Fractions are cut towards zero, and integers wrap around.
    fn cast<T: Element>(self) -> T;
}

macro_rules! integers {
    ($($rust:ty: $dtype:ident),+) => {$(
        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;

            fn from_f64(value: f64) -> Self { value as i64 as Self }
            fn from_i64(value: i64) -> Self { value as Self }
            fn to_f64(self) -> f64 { self as f64 }
            fn cast<T: Element>(self) -> T { T::from_i64(i64::from(self)) }
        }
    )+};
}

macro_rules! floats {
    ($($rust:ty: $dtype:ident = $narrow:expr),+) => {$(
        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;

            fn from_f64(value: f64) -> Self { $narrow(value) }
            fn from_i64(value: i64) -> Self { $narrow(value as f64) }
            fn to_f64(self) -> f64 { f64::from(self) }
            fn cast<T: Element>(self) -> T { T::from_f64(f64::from(self)) }
        }
    )+};
}

integers!(u8: Byte, i8: Char, i16: Short, i32: Int, i64: Long);
floats!(
    f16: Half = |value| f16::from_f32(value as f32),
    f32: Float = |value| value as f32,
    f64: Double = std::convert::identity
);

/// A type to compute in. All integer types compute as `i64`.
pub trait Lane: Element {
    fn function(op: &Op) -> Option<BlockFn<Self>>;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! lanes {
    ($($rust:ty: $function:ident, $plus:path, $times:path;)+) => {$(
        impl Lane for $rust {
            fn function(op: &Op) -> Option<BlockFn<Self>> { op.$function }
            fn plus(self, other: Self) -> Self { $plus(self, other) }
            fn times(self, other: Self) -> Self { $times(self, other) }
        }
    )+};
}

lanes! {
    f32: float, std::ops::Add::add, std::ops::Mul::mul;
    f64: double, std::ops::Add::add, std::ops::Mul::mul;
    i64: integer, i64::wrapping_add, i64::wrapping_mul;
}

/// Evaluates `$body` with `$name` as the element type of `$dtype`.
macro_rules! with_element {
    ($dtype:expr, $name:ident => $body:expr) => {
        $crate::host::with_element!(@ $dtype, $name, $body,
            Byte u8, Char i8, Short i16, Int i32, Long i64, Half half::f16, Float f32, Double f64)
    };
    (@ $dtype:expr, $name:ident, $body:expr, $($variant:ident $rust:ty),+) => {
        match $dtype {
            $($crate::dtype::DType::$variant => { type $name = $rust; $body })+
        }
    };
}

/// Evaluates `$body` with `$name` as the lane type of `$dtype`.
macro_rules! with_lane {
    ($dtype:expr, $name:ident => $body:expr) => {
        match $dtype {
            $crate::dtype::DType::Double => {
                type $name = f64;
                $body
            }
            $crate::dtype::DType::Float | $crate::dtype::DType::Half => {
                type $name = f32;
                $body
            }
            _ => {
                type $name = i64;
                $body
            }
        }
    };
}

pub(crate) use {with_element, with_lane};
