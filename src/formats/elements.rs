//! Runs of stored numbers. Their types go by the names that safetensors gives them.

use half::{bf16, f16};

use crate::dtype::{DType, Element, with_element};
use crate::error::{Result, bail, ensure};
use crate::host::{self, Array, Cursor};

fn convert<const N: usize, T: Element>(
    out: Array,
    bytes: &[u8],
    big_endian: bool,
    from_little_endian: impl Fn([u8; N]) -> T,
) -> Result<()> {
    let (count, (stored, rest)) = (out.layout.count(), bytes.as_chunks::<N>());
    ensure!(
        stored.len() == count && rest.is_empty(),
        "{count} elements need {} bytes, and there are {}",
        count * N,
        bytes.len()
    );
    let mut values = host::vector(T::default(), count)?;
    for (value, mut word) in values.iter_mut().zip(stored.iter().copied()) {
        if big_endian {
            word.reverse();
        }
        *value = from_little_endian(word);
    }
    Cursor::new(out).write(&mut values);
    Ok(())
}

/// Fills `out` with the elements of type `stored` in `bytes`.
pub fn decode(out: Array, bytes: &[u8], stored: &str, big_endian: bool) -> Result<()> {
    match stored {
        "BOOL" => convert(out, bytes, big_endian, |[byte]| u8::from(byte != 0)),
        "U8" => convert(out, bytes, big_endian, u8::from_le_bytes),
        "I8" => convert(out, bytes, big_endian, i8::from_le_bytes),
        "U16" => convert(out, bytes, big_endian, |word| i32::from(u16::from_le_bytes(word))),
        "I16" => convert(out, bytes, big_endian, i16::from_le_bytes),
        "U32" => convert(out, bytes, big_endian, |word| i64::from(u32::from_le_bytes(word))),
        "I32" => convert(out, bytes, big_endian, i32::from_le_bytes),
        "U64" => {
            let top = if big_endian { 0 } else { 7 };
            let fits = bytes.iter().skip(top).step_by(8).all(|&byte| byte < 0x80);
            ensure!(fits, "an unsigned value is too large for a LongTensor");
            convert(out, bytes, big_endian, i64::from_le_bytes)
        }
        "I64" => convert(out, bytes, big_endian, i64::from_le_bytes),
        "F16" => convert(out, bytes, big_endian, f16::from_le_bytes),
        "BF16" => convert(out, bytes, big_endian, |word| bf16::from_le_bytes(word).to_f32()),
        "F32" => convert(out, bytes, big_endian, f32::from_le_bytes),
        "F64" => convert(out, bytes, big_endian, f64::from_le_bytes),
        _ => bail!("elements of type {stored} are not supported"),
    }
}

/// The elements in row-major order, little-endian.
pub fn encode(source: Array) -> Result<Vec<u8>> {
    let dtype: DType = source.memory.dtype();
    let mut bytes = host::vector(0, source.layout.count() * dtype.bytes())?;
    with_element!(dtype, T => {
        for (word, value) in bytes.chunks_mut(size_of::<T>()).zip(host::read_all::<T>(source)?) {
            word.copy_from_slice(&value.to_le_bytes());
        }
    });
    Ok(bytes)
}
