//! Kernels are asked for by a spec: one struct, whose fields are the kernel's macros and its named
//! arguments. Its OpenCL declarations, its argument bytes and its cache key all follow from those
//! fields, so they cannot disagree. `docs/kernel-specs.md` shows what each kind of field becomes.

/// Declares a spec, and the kernel function and files that it stands for.
macro_rules! kernel {
    (
        $(#[$doc:meta])*
        $name:ident<$life:lifetime>: $entry:literal in [$($file:literal),+];
        $(defines { $($(#[$define_doc:meta])* $define:ident: $define_type:ty),+ $(,)? })?
        arguments { $($(#[$field_doc:meta])* $field:ident: $field_type:ty),+ $(,)? }
    ) => {
        $(#[$doc])*
        struct $name<$life> {
            $($($(#[$define_doc])* $define: $define_type,)+)?
            $($(#[$field_doc])* $field: $field_type,)+
        }

        impl $crate::device::kernel::Spec for $name<'_> {
            fn source() -> &'static $crate::device::kernel::Source {
                static SOURCE: $crate::device::kernel::Source = $crate::device::kernel::Source {
                    entry: $entry,
                    files: &[$(
                        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $file))
                    ),+],
                };
                &SOURCE
            }

            fn visit<'v>(&'v self, visitor: &mut impl $crate::device::kernel::Visitor<'v>) {
                $($(visitor.define(stringify!($define), &self.$define);)+)?
                $(visitor.field(stringify!($field), &self.$field);)+
            }
        }
    };
}

/// Declares a struct of numbers that can be a field of a spec, under the same name in OpenCL.
macro_rules! record {
    (
        $(#[$doc:meta])*
        $name:ident { $($(#[$field_doc:meta])* $field:ident: $field_type:ty),+ $(,)? }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name { $($(#[$field_doc])* pub $field: $field_type,)+ }

        impl $crate::device::kernel::Value for $name {
            const HAS_SCALAR: bool =
                $(<$field_type as $crate::device::kernel::Value>::HAS_SCALAR)||+;

            fn encode(&self, encoder: &mut $crate::device::kernel::Encoder) {
                encoder.align::<Self>();
                $($crate::device::kernel::Value::encode(&self.$field, encoder);)+
                encoder.align::<Self>();
            }

            fn declare(&self, name: &str, text: &mut $crate::device::kernel::Declarations) -> String {
                let members = [$(
                    $crate::device::kernel::Value::declare(&self.$field, stringify!($field), text)
                ),+];
                text.add_type(stringify!($name), &members);
                format!("{} {name}", stringify!($name))
            }
        }
    };
}

mod cache;
mod declare;
mod encode;
mod epilogue;
mod fields;
mod followers;
mod launch;
mod tables;
mod trial;

use std::hash::Hash;

pub use cache::{Cache, Effort};
pub use declare::Declarations;
pub use encode::Encoder;
pub use epilogue::Activation;
pub use fields::{
    AnyType, In, Local, MAX_AXES, Optional, Out, Scalar, Shape, Value, count_fits_kernels,
};
pub use followers::{FOLLOWING, Follower, Followers, Following, MAX_FOLLOWERS, NORMALISE, Origin};
pub use launch::{Launch, Recorded, Slot, Tasks};
pub use tables::{Buffers, Constant, Scratch, Types, words_of};
pub(crate) use {kernel, record};

/// Text that follows `kernels/common.cl`. Its address is part of the key.
pub struct Source {
    /// The kernel function's name.
    pub entry: &'static str,
    pub files: &'static [&'static str],
}

pub trait Spec {
    fn source() -> &'static Source;
    fn visit<'v>(&'v self, visitor: &mut impl Visitor<'v>);
}

pub trait Visitor<'v> {
    fn define(&mut self, name: &str, value: &impl Define);
    fn field(&mut self, name: &str, value: &'v impl Field);
}

/// A field that is fixed when the kernel is built. What it hashes is its part of the key.
pub trait Define: Hash {
    /// Lines for the start of the source. `name` is the field's, in capitals.
    fn text(&self, name: &str) -> String;
}

/// A field that is given at each launch.
pub trait Field {
    fn encode<'v>(&'v self, encoder: &mut Encoder<'v>);
    fn declare(&self, name: &str, text: &mut Declarations);
}

/// Lines that define each name as its value.
pub fn macros<T: std::fmt::Display>(pairs: impl IntoIterator<Item = (&'static str, T)>) -> String {
    pairs.into_iter().map(|(name, value)| format!("#define {name} {value}\n")).collect()
}

macro_rules! plain_defines {
    ($($plain:ty: |$value:ident| $text:expr),+) => {$(
        impl Define for $plain {
            fn text(&self, name: &str) -> String {
                let $value = *self;
                format!("#define {name} {}\n", $text)
            }
        }
    )+};
}

plain_defines!(bool: |flag| u8::from(flag), usize: |number| number, &str: |text| text);
