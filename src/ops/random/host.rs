//! Random fills on the host. The stream's words come in order, and threads turn them into numbers.

use super::Distribution;
use crate::dtype::DType;
use crate::host::{Array, BLOCK, Cursor, Generator, blocks, normal_pair, pool, unit_of};
use crate::simd::math::ln;
use crate::simd::partial::{cos, sin};
use crate::simd::vectorised;

/// Words that are drawn at a time.
const BATCH: usize = 1 << 14;

pub fn fill(out: Array, distribution: Distribution, generator: &mut Generator) {
    let (count, dtype) = (out.layout.count(), out.memory.dtype());
    let cost = match distribution {
        Distribution::Uniform { .. } | Distribution::Bernoulli { .. } => 0,
        _ if out.layout.repeats_cells() => 0,
        _ => 30,
    };
    // Normals come in pairs, and one at either end may share its pair with another call.
    let paired =
        matches!(distribution, Distribution::Normal { .. } | Distribution::LogNormal { .. });
    let unit = 1 + usize::from(paired);
    let mut done = usize::from(paired && generator.has_spare_normal());
    let single = |at: usize, generator: &mut Generator| {
        Cursor::at(out, at).write(&mut [distribution.sample(generator)]);
    };
    if done == 1 {
        single(0, generator);
    }
    let mut words = vec![0; BATCH.min(count)];
    for len in blocks((count - done) / unit * unit, BATCH) {
        generator.fill(&mut words[..len]);
        pool::for_ranges(len / unit, len * cost, |units| {
            let (mut cursor, mut block) =
                (Cursor::at(out, done + units.start * unit), [0.0; BLOCK]);
            for words in words[units.start * unit..units.end * unit].chunks(BLOCK) {
                transform(&mut block[..words.len()], words, distribution, dtype);
                cursor.write(&mut block[..words.len()]);
            }
        });
        done += len;
    }
    if done < count {
        single(done, generator);
    }
}

fn transform(values: &mut [f64], words: &[u32], distribution: Distribution, dtype: DType) {
    #[inline(always)]
    fn each(values: &mut [f64], words: &[u32], distribution: Distribution) {
        for (value, &word) in values.iter_mut().zip(words) {
            *value = distribution.of_word(word);
        }
    }
    use Distribution::*;
    match distribution {
        Uniform { low, high } => vectorised!(each(values, words, Uniform { low, high })),
        Bernoulli { p } => vectorised!(each(values, words, Bernoulli { p })),
        Normal { .. } | LogNormal { .. } => {
            let (pairs, words) = (values.as_chunks_mut().0, words.as_chunks().0);
            match distribution {
                Normal { mean, deviation } if dtype == DType::Float => {
                    vectorised!(estimate_floats(pairs, words, mean, deviation))
                }
                _ => pairs.fill([f64::NAN; 2]),
            }
            for (pair, words) in pairs.iter_mut().zip(words) {
                if pair[0].is_nan() | pair[1].is_nan() {
                    *pair = normal_pair(words.map(unit_of)).map(|z| distribution.of_normal(z));
                }
            }
        }
        _ => each(values, words, distribution),
    }
}

/// The vector functions may differ from the C library's in a double's last bits. This gives NaN in
/// the rare case that such a difference could reach a float.
#[inline(always)]
fn estimate_floats(pairs: &mut [[f64; 2]], words: &[[u32; 2]], mean: f64, deviation: f64) {
    #[inline(always)]
    fn if_sure(value: f64, scale: f64) -> f64 {
        let error = 4e-15 * (scale + value.abs());
        if (value - error) as f32 == (value + error) as f32 { value } else { f64::NAN }
    }
    for (pair, words) in pairs.iter_mut().zip(words) {
        let angle = std::f64::consts::TAU * unit_of(words[0]);
        let scale = (-2.0 * ln(1.0 - unit_of(words[1]))).sqrt() * deviation;
        *pair =
            [if_sure(scale * cos(angle) + mean, scale), if_sure(scale * sin(angle) + mean, scale)];
    }
}
