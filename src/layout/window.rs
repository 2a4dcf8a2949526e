//! A window that slides along one dimension.

use crate::error::{Result, ensure};

/// Far beyond any use, and small enough that no product of two settings overflows.
const MAX_SETTING: f64 = (1 << 30) as f64;

/// The most dimensions that a layer slides along.
pub const MAX_WINDOW_DIMS: usize = 3;

/// At step `i`, tap `t` reads place `i * stride + t * dilation - pad`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub size: usize,
    pub stride: usize,
    /// Negative padding crops.
    pub pad: isize,
    pub dilation: usize,
}

impl Window {
    pub const UNIT: Self = Self { size: 1, stride: 1, pad: 0, dilation: 1 };

    /// Reads size, stride, padding and dilation for each dimension, outermost first.
    pub fn list(numbers: &[f64]) -> Result<Vec<Self>> {
        let (rows, rest) = numbers.as_chunks::<4>();
        ensure!(
            rest.is_empty() && (1..=MAX_WINDOW_DIMS).contains(&rows.len()),
            "expected a size, stride, padding and dilation for each of 1 to {MAX_WINDOW_DIMS} dimensions"
        );
        let window = |&[size, stride, pad, dilation]: &[f64; 4]| {
            for (name, value) in [("kernel size", size), ("stride", stride), ("dilation", dilation)]
            {
                ensure!((1.0..=MAX_SETTING).contains(&value), "the {name} cannot be {value}");
            }
            ensure!(pad.abs() <= MAX_SETTING, "the padding cannot be {pad}");
            let [size, stride, dilation] = [size, stride, dilation].map(|value| value as usize);
            Ok(Self { size, stride, pad: pad as isize, dilation })
        };
        rows.iter().map(window).collect()
    }

    /// The distance from the first tap to the last.
    pub fn reach(&self) -> usize {
        (self.size - 1) * self.dilation
    }

    /// The place that a tap reads, which may lie in the padding.
    pub fn place(&self, step: usize, tap: usize) -> isize {
        (step * self.stride + tap * self.dilation) as isize - self.pad
    }
}
