//! The arguments of kernels that find their work in a table, which is too long for their parameters.

use std::marker::PhantomData;
use std::sync::{Arc, LazyLock};

use super::{Declarations, Encoder, Field, Slot, Value};
use crate::cl::Buffer;
use crate::device::Array;
use crate::device::tape::Mode;
use crate::dtype::DType;
use crate::layout::Layout;

/// Adds a value's words to a table, as a kernel whose `scalar` is of that type lays them out.
#[inline]
pub fn words_of(value: &impl Value, dtype: DType, words: &mut impl Extend<u32>) {
    let mut encoder = Encoder::new(dtype);
    value.encode(&mut encoder);
    words.extend(encoder.words[2..].iter().map(|&word| u32::from_ne_bytes(word)));
}

/// No argument, but the declarations of a `record!` and of those in it.
#[derive(Default)]
pub struct Types<T>(PhantomData<T>);

impl<T: Value + Default> Field for Types<T> {
    fn encode<'v>(&'v self, _: &mut Encoder<'v>) {}

    fn declare(&self, name: &str, text: &mut Declarations) {
        Value::declare(&T::default(), name, text);
    }
}

/// The table, in a buffer of its own. A spec has at most one, and is sent rather than recorded.
pub struct Constant<'a>(pub &'a [u32]);

impl Field for Constant<'_> {
    fn encode<'v>(&'v self, encoder: &mut Encoder<'v>) {
        encoder.constant = self.0;
        encoder.slots.push(Slot::Constant);
    }

    fn declare(&self, name: &str, text: &mut Declarations) {
        text.add_pointer("const uint", name);
    }
}

/// That many bytes of global memory, which the next launch may overwrite.
pub struct Scratch(pub usize);

impl Field for Scratch {
    fn encode<'v>(&'v self, encoder: &mut Encoder<'v>) {
        encoder.slots.push(Slot::Scratch(self.0 as u32));
    }

    fn declare(&self, name: &str, text: &mut Declarations) {
        text.add_pointer("scalar", name);
    }
}

/// `name0` up to `N` pointers to bytes, of which those past the buffers are null. The step that is
/// being sent says what they are used for.
pub struct Buffers<'a, const N: usize>(pub &'a [&'a Arc<Buffer>]);

impl<const N: usize> Field for Buffers<'_, N> {
    fn encode<'v>(&'v self, encoder: &mut Encoder<'v>) {
        static START: LazyLock<Layout> = LazyLock::new(Layout::default);
        let (first, start) = (encoder.operands.len(), &*START);
        let operands = self.0.iter().map(|buffer| (Array::new(buffer, start), Mode::Update));
        encoder.operands.extend(operands);
        let slot = |i| if i < self.0.len() { Slot::Buffer((first + i) as u32) } else { Slot::Null };
        encoder.slots.extend((0..N).map(slot));
    }

    fn declare(&self, name: &str, text: &mut Declarations) {
        (0..N).for_each(|i| text.add_pointer("uchar", &format!("{name}{i}")));
        let each: String = (0..N).map(|i| format!(" X({i})")).collect();
        text.add_macro(&format!("EACH_{}(X)", name.to_ascii_uppercase()), &each);
    }
}
