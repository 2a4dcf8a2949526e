//! Fills that are computed from each element's position.

use super::{Array, Source, Stream};
use crate::cl::Arg;
use crate::error::Result;

static SOURCE: Source =
    Source { entry: "generate", text: include_str!("../../kernels/generate.cl") };

fn generate(stream: &Stream, out: Array, random: bool, words: [u32; 4]) -> Result<()> {
    let kernel =
        stream.kernel(&SOURCE, random.into(), || vec![format!("RANDOM {}", u8::from(random))])?;
    let (offset, count) = (out.layout.offset(), out.layout.count());
    let (range, share) = stream.tuning.item_tasks(&kernel, count, 8);
    let args = [
        Arg::Out(out.buffer),
        Arg::size(offset),
        Arg::size(count),
        Arg::size(share),
        Arg::Words(&words),
    ];
    stream.launch(&kernel, range, &args)
}

pub fn sequence(stream: &Stream, out: Array, start: f64, step: f64) -> Result<()> {
    let split =
        |value: f64| [value as f32, (value - f64::from(value as f32)) as f32].map(f32::to_bits);
    let ([a, b], [c, d]) = (split(start), split(step));
    generate(stream, out, false, [a, b, c, d])
}

impl Stream {
    /// Fills a contiguous array with numbers in [0, 1), which depend on `key` alone.
    pub fn uniform(&self, out: Array, key: [u32; 2]) -> Result<()> {
        generate(self, out, true, [key[0], key[1], 0, 0])
    }
}
