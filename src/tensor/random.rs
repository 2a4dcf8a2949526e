//! Random fills. All but `bernoulli` draw from Torch7's stream on the host, so that a seeded model
//! starts from the same weights on any device.

use super::elementwise::{Operand, apply};
use super::{Place, Resolve, Tensor, View};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::expr::{Input, arithmetic};
use crate::host::{self, Generator, Host};

#[derive(Debug, Clone, Copy)]
pub enum Distribution {
    Uniform {
        low: f64,
        high: f64,
    },
    Normal {
        mean: f64,
        deviation: f64,
    },
    LogNormal {
        mean: f64,
        deviation: f64,
    },
    Exponential {
        rate: f64,
    },
    Cauchy {
        median: f64,
        scale: f64,
    },
    Geometric {
        p: f64,
    },
    Bernoulli {
        p: f64,
    },
    /// `low` to `high`, both included.
    Integers {
        low: i64,
        high: i64,
    },
}

impl Distribution {
    /// What `x:random()` draws: every whole number from 0 that the type holds, up to 32 bits.
    pub fn integers_of(dtype: DType) -> Self {
        let high = match dtype {
            DType::Byte => u8::MAX.into(),
            DType::Char => i8::MAX.into(),
            DType::Short => i16::MAX.into(),
            DType::Int => i32::MAX.into(),
            DType::Half | DType::Float => 1 << 24,
            DType::Long | DType::Double => u32::MAX.into(),
        };
        Self::Integers { low: 0, high }
    }

    pub fn between(low: f64, high: f64) -> Self {
        let [low, high] = [low, high].map(|bound| (bound as i64).clamp(-1 << 61, 1 << 61));
        Self::Integers { low, high }
    }

    fn check(self) -> Result<()> {
        match self {
            Self::Normal { deviation, .. } | Self::LogNormal { deviation, .. } => {
                ensure!(
                    deviation > 0.0,
                    "the standard deviation must be positive, not {deviation}"
                );
            }
            Self::Geometric { p } => {
                ensure!(p > 0.0 && p < 1.0, "p must lie strictly between 0 and 1, not {p}")
            }
            Self::Bernoulli { p } => {
                ensure!((0.0..=1.0).contains(&p), "p must lie between 0 and 1, not {p}")
            }
            Self::Integers { low, high } => {
                ensure!(low <= high, "there are no whole numbers from {low} to {high}")
            }
            Self::Uniform { .. } | Self::Exponential { .. } | Self::Cauchy { .. } => {}
        }
        Ok(())
    }

    fn sample(self, generator: &mut Generator) -> f64 {
        match self {
            Self::Uniform { low, high } => generator.unit() * (high - low) + low,
            Self::Normal { mean, deviation } => generator.normal() * deviation + mean,
            Self::LogNormal { mean, deviation } => (generator.normal() * deviation + mean).exp(),
            Self::Exponential { rate } => -1.0 / rate * generator.log_unit(),
            Self::Cauchy { median, scale } => median + scale * generator.cauchy(),
            Self::Geometric { p } => (generator.log_unit() / p.ln()).trunc() + 1.0,
            Self::Bernoulli { p } => f64::from(generator.unit() <= p),
            Self::Integers { low, high } => {
                (i64::from(generator.word()) % (high - low + 1) + low) as f64
            }
        }
    }

    pub fn draw(self, generator: &mut Generator) -> Result<f64> {
        self.check()?;
        Ok(self.sample(generator))
    }

    pub fn fill(self, out: &View, generator: &mut Generator) -> Result<()> {
        self.check()?;
        // Torch7 rounds most parameters to the tensor's type first.
        let round = |x: f64| if out.dtype() == DType::Float { f64::from(x as f32) } else { x };
        let rounded = match self {
            Self::Bernoulli { p } if out.stream().is_some() => {
                return bernoulli_on_device(out, Input::Number(p), generator);
            }
            Self::Uniform { low, high } => Self::Uniform { low: round(low), high: round(high) },
            Self::Normal { mean, deviation } => {
                Self::Normal { mean: round(mean), deviation: round(deviation) }
            }
            Self::LogNormal { mean, deviation } => {
                Self::LogNormal { mean: round(mean), deviation: round(deviation) }
            }
            Self::Exponential { rate } => Self::Exponential { rate: round(rate) },
            Self::Cauchy { median, scale } => {
                Self::Cauchy { median: round(median), scale: round(scale) }
            }
            other => other,
        };
        fill_on_host(out, || rounded.sample(generator))
    }
}

fn fill_on_host(out: &View, next: impl FnMut() -> f64) -> Result<()> {
    if out.is_empty() {
        return Ok(());
    }
    let staged = match out.stream() {
        Some(_) => View::temporary(&Place::Host(out.dtype()), out.sizes())?,
        None => out.clone(),
    };
    host::fill_with(Host.array(&staged)?, next);
    out.copy_from(&staged)
}

/// Numbers in [0, 1) made on the device of `like`, keyed by two words of the stream.
pub fn uniform_on_device(like: &View, sizes: &[usize], generator: &mut Generator) -> Result<View> {
    let (noise, stream) =
        (View::temporary(&like.place(), sizes)?, like.stream().expect("a device tensor"));
    stream.uniform(stream.array(&noise)?, [generator.word(), generator.word()])?;
    Ok(noise)
}

fn bernoulli_on_device(out: &View, p: Operand, generator: &mut Generator) -> Result<()> {
    if out.is_empty() {
        return Ok(());
    }
    let noise = uniform_on_device(out, out.sizes(), generator)?;
    apply(&arithmetic::LT, out, &[Input::Tensor(&noise), p])
}

/// Each element has its own probability.
pub fn bernoulli_each(out: &View, probabilities: &View, generator: &mut Generator) -> Result<()> {
    out.layout.expect_count_of(&probabilities.layout)?;
    if out.stream().is_some() && probabilities.stream().is_some() {
        return bernoulli_on_device(out, Input::Tensor(probabilities), generator);
    }
    let each = probabilities.numbers()?;
    each.iter().try_for_each(|&p| Distribution::Bernoulli { p }.check())?;
    if out.stream().is_some() {
        return bernoulli_on_device(
            out,
            Input::Tensor(&probabilities.copy_to(&out.place())?),
            generator,
        );
    }
    let mut each = each.into_iter();
    fill_on_host(out, || {
        each.next().map_or(0.0, |p| Distribution::Bernoulli { p }.sample(generator))
    })
}

/// The numbers 1 to `n`, shuffled.
pub fn permutation(result: &Tensor, n: usize, generator: &mut Generator) -> Result<()> {
    ensure!(n > 0, "the size must be positive");
    if result.place().stream().is_some() {
        super::index::expect_exact(result, n)?;
    }
    let mut order = host::vector(0, n)?;
    order.iter_mut().zip(1usize..).for_each(|(slot, number)| *slot = number);
    for i in 0..n - 1 {
        order.swap(i, i + generator.word() as usize % (n - i));
    }
    result.assign(&View::of_numbers(DType::Long, order.into_iter().map(|number| number as f64))?)
}
