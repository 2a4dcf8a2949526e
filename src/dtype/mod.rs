//! Element types. One row says everything about a type, on the host and on a device.

#[macro_use]
mod element;

pub use element::{Element, Lane};

struct Row {
    name: &'static str,
    bytes: usize,
    opencl: &'static str,
    lane: DType,
    exact_bits: u32,
    extension: Option<&'static str>,
}

/// A row reads `Name: kind rust_type, "OpenCL type", Lane, exact bits [, "extension"];`. The first
/// token is a dollar sign, for the macro that this one declares.
macro_rules! dtypes {
    ($d:tt $(
        $name:ident: $kind:ident $rust:ty, $opencl:literal, $lane:ident, $exact_bits:literal
        $(, $extension:literal)?;
    )+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum DType { $($name),+ }

        const ROWS: &[Row] = &[$(Row {
            name: stringify!($name),
            bytes: size_of::<$rust>(),
            opencl: $opencl,
            lane: DType::$lane,
            exact_bits: $exact_bits,
            extension: [$(Some($extension),)? None][0],
        }),+];

        impl DType {
            pub const ALL: [Self; ROWS.len()] = [$(Self::$name),+];
        }

        $(element!($kind $rust, $name);)+

        /// Evaluates the body with the alias as the Rust type of a `DType`.
        macro_rules! with_element {
            ($d dtype:expr, $d alias:ident => $d body:expr) => {
                match $d dtype {
                    $($crate::dtype::DType::$name => { type $d alias = $rust; $d body })+
                }
            };
        }
        pub(crate) use with_element;
    };
}

dtypes! { $
    Byte: integer u8, "uchar", Long, 8;
    Char: integer i8, "char", Long, 7;
    Short: integer i16, "short", Long, 15;
    Int: integer i32, "int", Long, 31;
    Long: integer i64, "long", Long, 63;
    // Without an extension, OpenCL can only point at halves, so kernels move their bits.
    Half: half half::f16, "ushort", Float, 11;
    Float: floating f32, "float", Float, 24;
    Double: floating f64, "double", Double, 53, "cl_khr_fp64";
}

impl DType {
    #[inline]
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// The word in `torch.FloatTensor`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    #[inline]
    pub fn bytes(self) -> usize {
        self.row().bytes
    }

    /// The OpenCL C type that holds an element.
    pub fn opencl(self) -> &'static str {
        self.row().opencl
    }

    /// The type that arithmetic on such elements is done in: float, double or long.
    #[inline]
    pub fn lane(self) -> Self {
        self.row().lane
    }

    /// What a device must offer to hold this type.
    pub fn extension(self) -> Option<&'static str> {
        self.row().extension
    }

    #[inline]
    pub fn is_integer(self) -> bool {
        self.lane() == Self::Long
    }

    /// The type holds every whole number from 0 up to this one.
    pub fn largest_exact(self) -> u64 {
        (1 << self.row().exact_bits) - u64::from(self.is_integer())
    }

    /// A number as an element of this type holds it.
    pub fn rounded<T: Element>(self, number: f64) -> T {
        with_element!(self, E => E::from_f64(number).cast())
    }
}

/// Evaluates `$body` with `$name` as the Rust type of the lane of `$dtype`.
macro_rules! with_lane {
    ($dtype:expr, $name:ident => $body:expr) => {
        match $dtype.lane() {
            $crate::dtype::DType::Double => {
                type $name = f64;
                $body
            }
            $crate::dtype::DType::Float => {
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

/// As `with_lane`, for a type that is known to be float or double.
macro_rules! with_float {
    ($dtype:expr, $name:ident => $body:expr) => {
        if $dtype == $crate::dtype::DType::Float {
            type $name = f32;
            $body
        } else {
            type $name = f64;
            $body
        }
    };
}

pub(crate) use {with_float, with_lane};
