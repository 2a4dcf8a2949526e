//! Turns a spec into its cache key and its arguments.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::{Define, Field, Slot, Spec, Value, Visitor};
use crate::device::Array;
use crate::device::tape::Mode;
use crate::dtype::DType;

/// Everything that the kernel's text depends on. Whole words are much quicker to add than bytes.
#[derive(Default)]
pub struct Key(SmallVec<[[u8; 8]; 48]>);

impl Key {
    pub fn bytes(&self) -> &[u8] {
        self.0.as_flattened()
    }
}

// It keeps every byte, so two keys are equal only if their specs are.
impl Hasher for Key {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|&word| self.0.push(word));
        if !rest.is_empty() {
            self.0.push(std::array::from_fn(|i| rest.get(i).copied().unwrap_or(0)));
        }
    }

    fn finish(&self) -> u64 {
        unreachable!("a key is compared whole")
    }
}

pub struct Encoder<'v> {
    /// The kernel's `scalar`.
    pub(super) dtype: DType,
    pub(super) key: Key,
    /// The `Parameters` struct, which is the first argument.
    pub(super) words: SmallVec<[[u8; 4]; 128]>,
    has_scalar: bool,
    /// The other arguments.
    pub(super) slots: SmallVec<[Slot; 16]>,
    pub(super) operands: SmallVec<[(Array<'v>, Mode); 12]>,
    pub(super) constant: &'v [u32],
    /// The byte at which an `Activation` starts.
    pub(super) activation: Option<usize>,
    /// The byte and the slot at which `Followers` start.
    pub(super) followers: Option<[usize; 2]>,
}

impl<'v> Encoder<'v> {
    /// The first two words are left for the tasks and the share.
    #[inline]
    pub(super) fn new(dtype: DType) -> Self {
        let (key, slots, operands) = Default::default();
        Self {
            dtype,
            key,
            words: SmallVec::from_slice(&[[0; 4]; 2]),
            has_scalar: false,
            slots,
            operands,
            constant: &[],
            activation: None,
            followers: None,
        }
    }

    /// Says whether the struct ends with a word of padding.
    #[inline]
    pub(super) fn encode<S: Spec>(&mut self, spec: &'v S) -> bool {
        (std::ptr::from_ref(S::source()), self.dtype as u8).hash(&mut self.key);
        spec.visit(self);
        let unpadded = self.words.len();
        if self.has_scalar {
            self.pad();
        }
        self.words.len() > unpadded
    }

    #[inline]
    fn pad(&mut self) {
        if self.dtype.bytes() == 8 && !self.words.len().is_multiple_of(2) {
            self.word(0);
        }
    }

    /// Pads as C does before and after a `T`. Only a scalar can be wider than a word.
    #[inline]
    pub fn align<T: Value>(&mut self) {
        if T::HAS_SCALAR {
            self.has_scalar = true;
            self.pad();
        }
    }

    #[inline]
    pub(super) fn word(&mut self, word: u32) {
        self.words.push(word.to_ne_bytes());
    }

    #[inline]
    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        self.words.extend_from_slice(bytes.as_chunks().0);
    }

    #[inline]
    pub(super) fn operand(&mut self, array: Array<'v>, mode: Mode) {
        self.slots.push(Slot::Buffer(self.operands.len() as u32));
        self.operands.push((array, mode));
        self.word(array.layout.offset() as u32);
    }
}

impl<'v> Visitor<'v> for Encoder<'v> {
    #[inline]
    fn define(&mut self, _: &str, value: &impl Define) {
        value.hash(&mut self.key);
    }

    #[inline]
    fn field(&mut self, _: &str, value: &'v impl Field) {
        value.encode(self);
    }
}
