//! An argument through which the operations that follow a launch can join its last write. They are
//! data for `kernels/followers.cl`, so joining builds no kernel.

use std::hash::Hash;

use super::{Declarations, Encoder, Field, Scalar, Slot, Value, words_of};
use crate::dtype::DType;
use crate::expr::{Op, arithmetic, layers};

/// Enough for a normalisation, a residual sum and an activation.
pub const MAX_FOLLOWERS: usize = 3;

/// The element-wise operations that can follow. Each is exact, or rounds once.
pub static FOLLOWING: [&Op; 7] = [
    &arithmetic::COPY,
    &arithmetic::ADD,
    &arithmetic::MUL,
    &arithmetic::CLAMP,
    &layers::THRESHOLD,
    &layers::THRESHOLD_GRAD,
    &layers::LEAK,
];

/// The row of a batch normalisation.
pub const NORMALISE: usize = FOLLOWING.len();

/// Where an operation's input comes from.
#[derive(Clone, Copy)]
pub enum Origin {
    Number,
    /// The result so far.
    Value,
    /// The follower's other tensor.
    Operand,
}

record! {
    #[derive(Default)]
    Follower {
        /// A place in `FOLLOWING`, or `NORMALISE`.
        row: usize,
        /// An `Origin` for each input, in two bits.
        origins: usize,
        operand: usize,
        out: usize,
        numbers: [Scalar; 3],
    }
}

record! {
    #[derive(Default)]
    Sequel {
        count: usize,
        /// A bit for the launch's own results, and for each follower's: whether the next replaces them.
        replaced: usize,
        /// Whether some operand starts at a cell that is no multiple of four.
        unaligned: bool,
        /// Of the normalisation, if there is one: the planes, and the elements of each.
        planes: usize,
        inner: usize,
        /// The offsets of its mean, variance, weight and bias, and a bit for each that is given.
        vectors: [usize; 4],
        given: usize,
        epsilon: Scalar,
        steps: [Follower; MAX_FOLLOWERS],
    }
}

/// The kernel begins with `START_FOLLOWERS`. It writes its first operand through `STORE_AND_FOLLOW`,
/// or calls `FOLLOW` on what it has written. With false, it has neither.
pub struct Followers(pub bool);

impl Followers {
    /// They keep no more than this in local memory.
    pub const LOCAL_BYTES: usize = 256;
}

const POINTERS: [&str; 4 + 2 * MAX_FOLLOWERS] = [
    "mean", "variance", "weight", "bias", "operand0", "out0", "operand1", "out1", "operand2",
    "out2",
];

impl Field for Followers {
    fn encode<'v>(&'v self, encoder: &mut Encoder<'v>) {
        self.0.hash(&mut encoder.key);
        if self.0 {
            encoder.align::<Scalar>();
            encoder.followers = Some([4 * encoder.words.len(), 1 + encoder.slots.len()]);
            Value::encode(&Sequel::default(), encoder);
            encoder.slots.extend(POINTERS.map(|_| Slot::Buffer(0)));
        }
    }

    fn declare(&self, name: &str, text: &mut Declarations) {
        text.add_macro("HAS_FOLLOWERS", if self.0 { "1" } else { "0" });
        if !self.0 {
            return;
        }
        let member = Value::declare(&Sequel::default(), name, text);
        text.members.push(member);
        POINTERS.iter().for_each(|name| text.add_pointer("scalar", &format!("follower_{name}")));
        let rows = FOLLOWING.iter().enumerate().map(|(row, op)| {
            format!(" X({row}, ({}))", op.source(DType::Float).expect("an operation on floats"))
        });
        text.add_macro("EACH_FOLLOWING(X)", &rows.collect::<String>());
    }
}

/// The followers of a launch on the tape.
pub struct Following {
    pub sequel: Sequel,
    /// Places among the step's accesses: of the result so far, and a bit for each whose cells are
    /// taken one by one with the results.
    pub value: usize,
    pub alongside: u64,
    first_byte: usize,
    first_slot: usize,
}

impl Following {
    pub(super) fn new([first_byte, first_slot]: [usize; 2]) -> Self {
        Self { sequel: Sequel::default(), value: 0, alongside: 1, first_byte, first_slot }
    }

    /// The slot of one of the normalisation's vectors.
    pub fn vector_slot(&self, vector: usize) -> usize {
        self.first_slot + vector
    }

    /// The slots of the next follower's operand and results.
    pub fn next_slots(&self) -> [usize; 2] {
        [0, 1].map(|i| self.first_slot + 4 + 2 * self.sequel.count + i)
    }

    /// Brings the launch's parameters up to date.
    pub fn write(&self, bytes: &mut [u8], dtype: DType) {
        let mut words = Vec::new();
        words_of(&self.sequel, dtype, &mut words);
        let encoded = words.iter().flat_map(|word| word.to_ne_bytes());
        bytes[self.first_byte..].iter_mut().zip(encoded).for_each(|(byte, new)| *byte = new);
    }
}
