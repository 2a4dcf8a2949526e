//! The kinds of argument that a spec can have.

use std::hash::Hash;

use super::{Declarations, Encoder, Field, Slot};
use crate::device::tape::Mode;
use crate::device::{Array, Fault};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::layout::Axis;

/// The loops in a `Shape`.
pub const MAX_AXES: usize = 6;

/// Kernels count with 32 bits. Buffers are small enough for that, but expanded views may not be.
pub fn count_fits_kernels(count: usize) -> Result<()> {
    ensure!(
        i32::try_from(count).is_ok(),
        "{count} elements are too many for one operation on a device"
    );
    Ok(())
}

/// Numbers, which are members of the `Parameters` struct. One argument costs the driver less than
/// many.
pub trait Value {
    const HAS_SCALAR: bool = false;

    fn encode(&self, encoder: &mut Encoder);
    /// The declaration of a member called `name`.
    fn declare(&self, name: &str, text: &mut Declarations) -> String;
}

impl<T: Value> Field for T {
    #[inline]
    fn encode<'v>(&'v self, encoder: &mut Encoder<'v>) {
        Value::encode(self, encoder);
    }

    fn declare(&self, name: &str, text: &mut Declarations) {
        let member = Value::declare(self, name, text);
        text.members.push(member);
    }
}

macro_rules! words {
    ($($rust:ty: $opencl:literal = |$value:ident| $bits:expr;)+) => {$(
        impl Value for $rust {
            #[inline]
            fn encode(&self, encoder: &mut Encoder) {
                let $value = *self;
                encoder.word($bits);
            }

            fn declare(&self, name: &str, _: &mut Declarations) -> String {
                format!("{} {name}", $opencl)
            }
        }
    )+};
}

words! {
    usize: "uint" = |size| size as u32;
    u32: "uint" = |word| word;
    bool: "uint" = |flag| flag.into();
    isize: "int" = |place| place as u32;
    f32: "float" = |number| number.to_bits();
}

/// A number of the kernel's `scalar` type, which must be a lane.
#[derive(Clone, Copy, Default)]
pub struct Scalar(pub f64);

impl Value for Scalar {
    const HAS_SCALAR: bool = true;

    #[inline]
    fn encode(&self, encoder: &mut Encoder) {
        encoder.align::<Self>();
        match encoder.dtype {
            DType::Float => encoder.word((self.0 as f32).to_bits()),
            DType::Double => encoder.bytes(&self.0.to_ne_bytes()),
            DType::Long => encoder.bytes(&(self.0 as i64).to_ne_bytes()),
            other => unreachable!("{other:?} is not a lane"),
        }
    }

    fn declare(&self, name: &str, _: &mut Declarations) -> String {
        format!("scalar {name}")
    }
}

/// An array, whose length is part of the key. It must not be empty.
impl<T: Value> Value for &[T] {
    const HAS_SCALAR: bool = T::HAS_SCALAR;

    #[inline]
    fn encode(&self, encoder: &mut Encoder) {
        (self.len() as u32).hash(&mut encoder.key);
        self.iter().for_each(|item| Value::encode(item, encoder));
    }

    fn declare(&self, name: &str, text: &mut Declarations) -> String {
        Value::declare(&self[0], &format!("{name}[{}]", self.len()), text)
    }
}

impl<T: Value, const N: usize> Value for [T; N] {
    const HAS_SCALAR: bool = T::HAS_SCALAR;

    #[inline]
    fn encode(&self, encoder: &mut Encoder) {
        self.iter().for_each(|item| Value::encode(item, encoder));
    }

    fn declare(&self, name: &str, text: &mut Declarations) -> String {
        Value::declare(&&self[..], name, text)
    }
}

impl Value for Axis<3> {
    #[inline]
    fn encode(&self, encoder: &mut Encoder) {
        Value::encode(&self.size, encoder);
        Value::encode(&self.strides, encoder);
    }

    fn declare(&self, name: &str, _: &mut Declarations) -> String {
        format!("Axis {name}")
    }
}

/// At most `MAX_AXES` loops over three operands, innermost first.
pub struct Shape<'a>(pub &'a [Axis<3>]);

impl Value for Shape<'_> {
    fn encode(&self, encoder: &mut Encoder) {
        let unused = MAX_AXES.checked_sub(self.0.len()).expect("the loops fit a shape");
        Value::encode(&self.0.len(), encoder);
        self.0.iter().for_each(|axis| Value::encode(axis, encoder));
        encoder.bytes(&[0; 16 * MAX_AXES][..16 * unused]);
    }

    fn declare(&self, name: &str, _: &mut Declarations) -> String {
        format!("Shape {name}")
    }
}

/// A buffer that the kernel only reads.
#[derive(Clone, Copy)]
pub struct In<'a>(pub Array<'a>);

/// A buffer that the kernel's text writes. The mode says what this launch does.
#[derive(Clone, Copy)]
pub struct Out<'a>(pub Array<'a>, pub Mode);

/// The same as a pointer to bytes, for a kernel that finds its own way in, whatever the type.
#[derive(Clone, Copy)]
pub struct AnyType<'a>(pub Array<'a>, pub Mode);

/// A pointer argument.
pub trait Operand: Copy {
    fn parts(&self) -> (Array<'_>, Mode);
    /// Whether it is `const`, and what it points to.
    fn pointee(&self) -> (bool, DType);

    #[inline]
    fn encode_pointer<'v>(&'v self, encoder: &mut Encoder<'v>) {
        let (array, mode) = self.parts();
        (self.pointee().1 as u8).hash(&mut encoder.key);
        encoder.operand(array, mode);
    }

    fn declare_pointer(&self, name: &str, text: &mut Declarations) {
        let (is_const, dtype) = self.pointee();
        let qualifier = if is_const { "const " } else { "" };
        text.add_pointer(&format!("{qualifier}{}", dtype.opencl()), name);
    }
}

macro_rules! operands {
    ($($kind:ident: |$own:ident| $mode:expr, $pointee:expr;)+) => {$(
        impl Operand for $kind<'_> {
            fn parts(&self) -> (Array<'_>, Mode) {
                let $own = self;
                ($own.0, $mode)
            }

            fn pointee(&self) -> (bool, DType) {
                let $own = self;
                let _ = $own;
                $pointee
            }
        }

        impl Field for $kind<'_> {
            #[inline]
            fn encode<'v>(&'v self, encoder: &mut Encoder<'v>) {
                self.encode_pointer(encoder);
            }

            fn declare(&self, name: &str, text: &mut Declarations) {
                self.declare_pointer(name, text);
                let number = self.pointee().1 as usize;
                text.add_macro(&format!("{}_TYPE", name.to_ascii_uppercase()), &number.to_string());
                text.members.push(format!("uint {name}_offset"));
                text.offset_pointers.push(name.into());
            }
        }

        /// `name0`, `name1` and so on. The kernel adds `p.name_offset[i]` itself.
        impl Field for &[$kind<'_>] {
            #[inline]
            fn encode<'v>(&'v self, encoder: &mut Encoder<'v>) {
                (self.len() as u32).hash(&mut encoder.key);
                self.iter().for_each(|operand| operand.encode_pointer(encoder));
            }

            fn declare(&self, name: &str, text: &mut Declarations) {
                let mut each = String::new();
                for (i, operand) in self.iter().enumerate() {
                    operand.declare_pointer(&format!("{name}{i}"), text);
                    each += &format!(" X({i})");
                }
                text.add_macro(&format!("EACH_{}(X)", name.to_ascii_uppercase()), &each);
                text.members.push(format!("uint {name}_offset[{}]", self.len()));
            }
        }
    )+};
}

operands! {
    In: |own| Mode::Read, (true, own.0.buffer.dtype());
    Out: |own| own.1, (false, own.0.buffer.dtype());
    AnyType: |own| own.1, (false, DType::Byte);
}

/// A vector of scalars that may be absent: also `p.name_given` and `p.name_stride`. An earlier
/// operand must stand in for it.
pub struct Optional<'a>(pub Option<Out<'a>>);

impl Field for Optional<'_> {
    fn encode<'v>(&'v self, encoder: &mut Encoder<'v>) {
        match self.0 {
            Some(Out(array, mode)) => {
                assert_eq!(array.buffer.dtype(), encoder.dtype, "not a vector of scalars");
                encoder.operand(array, mode);
            }
            None => {
                encoder.slots.push(Slot::Buffer(0));
                encoder.word(0);
            }
        }
        let stride = self.0.map_or(0, |Out(array, _)| array.layout.strides()[0]);
        Value::encode(&[self.0.is_some().into(), stride], encoder);
    }

    fn declare(&self, name: &str, text: &mut Declarations) {
        text.add_pointer("scalar", name);
        text.members.push(format!("uint {name}_offset, {name}_given, {name}_stride"));
        text.offset_pointers.push(name.into());
    }
}

impl Field for Fault {
    fn encode<'v>(&'v self, encoder: &mut Encoder<'v>) {
        encoder.slots.push(Slot::Buffer(encoder.operands.len() as u32));
        encoder.operands.push((Array::new(&self.word, &self.layout), self.mode()));
        Value::encode(&self.code, encoder);
    }

    fn declare(&self, name: &str, text: &mut Declarations) {
        text.add_pointer("uint", name);
        text.members.push(format!("uint {name}_code"));
    }
}

/// That many bytes of local memory, aligned for any vector.
pub struct Local(pub usize);

impl Field for Local {
    fn encode<'v>(&'v self, encoder: &mut Encoder<'v>) {
        encoder.slots.push(Slot::Local(self.0 as u32));
    }

    fn declare(&self, name: &str, text: &mut Declarations) {
        text.arguments.push(format!("local aligned_block *{name}"));
    }
}
