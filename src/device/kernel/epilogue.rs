//! An argument through which a later activation can join a launch's last write.

use super::{Declarations, Encoder, Field, Scalar, Value, words_of};
use crate::dtype::DType;

/// The kernel stores `ACTIVATED(p, x)` in place of each result `x` of its first operand.
pub struct Activation;

impl Field for Activation {
    fn encode<'v>(&'v self, encoder: &mut Encoder<'v>) {
        encoder.align::<Scalar>();
        encoder.activation = Some(4 * encoder.words.len());
        // No result is at or below this limit.
        Value::encode(&[Scalar(f64::NAN); 2], encoder);
    }

    fn declare(&self, name: &str, text: &mut Declarations) {
        text.members.push(format!("scalar {name}_limit, {name}_value"));
        text.add_macro(
            "ACTIVATED(p, x)",
            &format!("((x) <= (p).{name}_limit ? (p).{name}_value : (x))"),
        );
    }
}

impl Activation {
    /// Makes the argument at the start of `bytes` a threshold, with that limit and value.
    pub fn set_threshold(bytes: &mut [u8], dtype: DType, numbers: [f64; 2]) {
        let mut words = Vec::new();
        words_of(&numbers.map(Scalar), dtype, &mut words);
        let encoded = words.iter().flat_map(|word| word.to_ne_bytes());
        bytes.iter_mut().zip(encoded).for_each(|(byte, new)| *byte = new);
    }
}
