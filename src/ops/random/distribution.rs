//! Torch7's distributions, and how each draws from the stream.

use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::host::{Generator, unit_of};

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
            DType::Half => 1 << 11,
            DType::Float => 1 << 24,
            DType::Long | DType::Double => u32::MAX.into(),
        };
        Self::Integers { low: 0, high }
    }

    pub fn between(low: f64, high: f64) -> Result<Self> {
        ensure!(!low.is_nan() && !high.is_nan(), "the bounds must be numbers, not NaN");
        let [low, high] = [low, high].map(|bound| (bound as i64).clamp(-1 << 61, 1 << 61));
        Ok(Self::Integers { low, high })
    }

    pub(super) fn check(self) -> Result<()> {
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

    /// For the two that are made from normals.
    pub(super) fn of_normal(self, normal: f64) -> f64 {
        match self {
            Self::Normal { mean, deviation } => normal * deviation + mean,
            Self::LogNormal { mean, deviation } => (normal * deviation + mean).exp(),
            _ => unreachable!("made from one word"),
        }
    }

    /// For the others.
    #[inline(always)]
    pub(super) fn of_word(self, word: u32) -> f64 {
        let unit = unit_of(word);
        match self {
            Self::Uniform { low, high } => unit * (high - low) + low,
            Self::Exponential { rate } => -1.0 / rate * (1.0 - unit).ln(),
            Self::Cauchy { median, scale } => {
                median + scale * (std::f64::consts::PI * (unit - 0.5)).tan()
            }
            Self::Geometric { p } => ((1.0 - unit).ln() / p.ln()).trunc() + 1.0,
            Self::Bernoulli { p } => {
                if unit <= p {
                    1.0
                } else {
                    0.0
                }
            }
            Self::Integers { low, high } => (i64::from(word) % (high - low + 1) + low) as f64,
            Self::Normal { .. } | Self::LogNormal { .. } => unreachable!("made from a normal"),
        }
    }

    pub(super) fn sample(self, generator: &mut Generator) -> f64 {
        match self {
            Self::Normal { .. } | Self::LogNormal { .. } => self.of_normal(generator.normal()),
            _ => self.of_word(generator.word()),
        }
    }

    pub fn draw(self, generator: &mut Generator) -> Result<f64> {
        self.check()?;
        Ok(self.sample(generator))
    }

    /// Torch7 rounds most parameters to the tensor's type first.
    pub(super) fn for_elements(self, dtype: DType) -> Self {
        let round = |x: f64| if dtype == DType::Float { dtype.rounded(x) } else { x };
        match self {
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
        }
    }
}
