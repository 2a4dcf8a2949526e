//! Batch normalisation on the host, in double precision.

use std::cell::Cell;

use super::BatchNorm;
use crate::dtype::{Element, with_float};
use crate::error::Result;
use crate::view::View;

pub fn run(layer: &BatchNorm) -> Result<()> {
    with_float!(layer.input.dtype(), T => match (layer.gradient, layer.out) {
        (Some(gradient), _) => layer.backward::<T>(gradient),
        (None, out) => layer.forward::<T>(out.expect("a forward pass has an output")),
    })
}

fn cell(vector: &View, plane: usize) -> usize {
    vector.layout.offset() + plane * vector.layout.strides()[0]
}

fn get(vector: &View, plane: usize) -> Result<f64> {
    vector.get(cell(vector, plane))
}

/// Sets an element to `keep` times itself, plus `value`.
fn update(vector: &View, plane: usize, keep: f64, value: f64) -> Result<()> {
    vector.set(cell(vector, plane), keep * get(vector, plane)? + value)
}

/// As in Torch7, a constant plane with no epsilon gives zeros.
fn inverse_deviation(variance: f64, epsilon: f64) -> f64 {
    if variance == 0.0 && epsilon == 0.0 { 0.0 } else { 1.0 / (variance + epsilon).sqrt() }
}

impl BatchNorm<'_> {
    /// One plane's elements in a contiguous view of the input's sizes.
    fn plane<'a, T: Element>(
        &self,
        view: &'a View,
        plane: usize,
    ) -> impl Iterator<Item = &'a Cell<T>> + use<'a, T> {
        let [_, planes, inner] = self.sizes();
        view.elements().chunks(inner).skip(plane).step_by(planes).flatten()
    }

    /// The mean and the inverse deviation that a plane is normalised with.
    fn statistics(&self, plane: usize) -> Result<[f64; 2]> {
        let [mean, spread] = if self.training { &self.saved } else { &self.running };
        let (mean, spread) = (get(mean, plane)?, get(spread, plane)?);
        Ok([mean, if self.training { spread } else { 1.0 / (spread + self.epsilon).sqrt() }])
    }

    fn weight(&self, plane: usize) -> Result<f64> {
        self.weight.map_or(Ok(1.0), |weight| get(weight, plane))
    }

    fn forward<T: Element>(&self, out: &View) -> Result<()> {
        let Self { bias, rate: momentum, .. } = *self;
        let [batch, planes, inner] = self.sizes();
        let count = (batch * inner) as f64;
        for plane in 0..planes {
            let values = || self.plane::<T>(self.input, plane).map(|x| x.get().to_f64());
            if self.training {
                let mean = values().sum::<f64>() / count;
                let squares: f64 = values().map(|x| (x - mean).powi(2)).sum();
                let inverse = inverse_deviation(squares / count, self.epsilon);
                for (vector, value) in self.saved.iter().zip([mean, inverse]) {
                    vector.set(cell(vector, plane), value)?;
                }
                for (vector, value) in self.running.iter().zip([mean, squares / (count - 1.0)]) {
                    update(vector, plane, 1.0 - momentum, momentum * value)?;
                }
            }
            let [mean, inverse] = self.statistics(plane)?;
            let gain = inverse * self.weight(plane)?;
            let shift = bias.map_or(Ok(0.0), |bias| get(bias, plane))?;
            let results = self.plane::<T>(out, plane).zip(values());
            results.for_each(|(out, x)| out.set(T::from_f64((x - mean) * gain + shift)));
        }
        Ok(())
    }

    fn backward<T: Element>(&self, gradient: &View) -> Result<()> {
        let (out, sums, scale) = (self.out, [self.weight_sums, self.bias], self.rate);
        let [batch, planes, inner] = self.sizes();
        let share = if self.training { 1.0 / (batch * inner) as f64 } else { 0.0 };
        for plane in 0..planes {
            let [mean, inverse] = self.statistics(plane)?;
            let values = |view| self.plane::<T>(view, plane).map(|x| x.get().to_f64());
            let pairs = || values(self.input).map(|x| (x - mean) * inverse).zip(values(gradient));
            let [dot, sum] = pairs().fold([0.0; 2], |[dot, sum], (x, g)| [dot + x * g, sum + g]);
            if let Some(out) = out {
                let gain = inverse * self.weight(plane)?;
                for (out, (x, g)) in self.plane::<T>(out, plane).zip(pairs()) {
                    let centred = if self.training { g - (sum + x * dot) * share } else { g };
                    out.set(T::from_f64(centred * gain));
                }
            }
            for (vector, value) in sums.into_iter().zip([dot, sum]) {
                vector.map_or(Ok(()), |vector| update(vector, plane, 1.0, scale * value))?;
            }
        }
        Ok(())
    }
}
