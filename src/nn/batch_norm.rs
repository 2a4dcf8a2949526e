//! Batch normalisation. On a device each pass is one kernel, with a work-group for each plane.

use std::cell::Cell;

use super::expect_floats;
use super::operands::{buffer, defines, elements, with_float};
use crate::cl::Arg;
use crate::error::{Result, ensure};
use crate::host::Element;
use crate::stream::{Source, Stream, Words};
use crate::tensor::{Tensor, View};

static SOURCE: Source =
    Source { entry: "batch_norm", text: include_str!("../../kernels/batch_norm.cl") };

/// The layer's state. Each vector has an element for each plane.
pub struct BatchNorm {
    /// Batch x planes x anything.
    pub input: View,
    pub weight: Option<View>,
    /// The mean and the variance.
    pub running: [View; 2],
    /// The last batch's mean, and the inverse of its deviation.
    pub saved: [View; 2],
    pub training: bool,
    pub epsilon: f64,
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

impl BatchNorm {
    /// The batch, the planes, and the elements of a plane.
    fn sizes(&self) -> [usize; 3] {
        let sizes = self.input.sizes();
        [sizes[0], sizes[1], sizes[2..].iter().product()]
    }

    fn checked(mut self, others: [Option<&View>; 2]) -> Result<Self> {
        expect_floats(&self.input)?;
        let shape = self.input.layout.shape();
        ensure!(self.input.rank() >= 2, "the input must be batch x planes, or more, not {shape}");
        let vectors = self.running.iter().chain(&self.weight).chain(others.into_iter().flatten());
        for vector in vectors.chain(self.saved.iter().filter(|_| self.training)) {
            ensure!(
                vector.sizes() == [self.sizes()[1]] && !vector.layout.repeats_cells(),
                "an input of {shape} needs a vector of {} for its planes, not {}",
                self.sizes()[1],
                vector.layout.shape()
            );
        }
        self.input = self.input.contiguous()?;
        Ok(self)
    }

    /// One plane's elements in a contiguous view of the input's sizes.
    fn plane<'a, T: Element>(
        &self,
        view: &'a View,
        plane: usize,
    ) -> impl Iterator<Item = &'a Cell<T>> + use<'a, T> {
        let [_, planes, inner] = self.sizes();
        elements(view).chunks(inner).skip(plane).step_by(planes).flatten()
    }

    /// The mean and the inverse deviation that a plane is normalised with.
    fn statistics(&self, plane: usize) -> Result<[f64; 2]> {
        let [mean, spread] = if self.training { &self.saved } else { &self.running };
        let (mean, spread) = (get(mean, plane)?, get(spread, plane)?);
        Ok([mean, if self.training { spread } else { 1.0 / (spread + self.epsilon).sqrt() }])
    }

    fn weight(&self, plane: usize) -> Result<f64> {
        self.weight.as_ref().map_or(Ok(1.0), |weight| get(weight, plane))
    }

    pub fn forward(self, result: &Tensor, bias: Option<View>, momentum: f64) -> Result<()> {
        let layer = self.checked([bias.as_ref(), None])?;
        let (input, bias) = (&layer.input, bias.as_ref());
        result.resized(input.sizes())?.write_contiguous(&[input], |out| match out.stream() {
            Some(stream) => layer.launch(stream, Some(out), None, [None, bias], momentum),
            None => with_float!(out, T => layer.forward_on_host::<T>(out, bias, momentum)),
        })
    }

    fn forward_on_host<T: Element>(
        &self,
        out: &View,
        bias: Option<&View>,
        momentum: f64,
    ) -> Result<()> {
        let [batch, planes, inner] = self.sizes();
        let count = (batch * inner) as f64;
        for plane in 0..planes {
            let values = || self.plane::<T>(&self.input, plane).map(|x| x.get().to_f64());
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

    /// `sums` are the gradients of the weight and the bias, which are added to.
    pub fn backward(
        self,
        result: Option<&Tensor>,
        gradient: &View,
        sums: [Option<&View>; 2],
        scale: f64,
    ) -> Result<()> {
        let layer = self.checked(sums)?;
        gradient.layout.expect_sizes("the output's gradient", layer.input.sizes())?;
        let gradient = &gradient.contiguous()?;
        let run = |out: Option<&View>| match gradient.stream() {
            Some(stream) => layer.launch(stream, out, Some(gradient), sums, scale),
            None => {
                with_float!(gradient, T => layer.backward_on_host::<T>(out, gradient, sums, scale))
            }
        };
        let Some(result) = result else { return run(None) };
        let out = result.resized(gradient.sizes())?;
        out.write_contiguous(&[&layer.input, gradient], |out| run(Some(out)))
    }

    fn backward_on_host<T: Element>(
        &self,
        out: Option<&View>,
        gradient: &View,
        sums: [Option<&View>; 2],
        scale: f64,
    ) -> Result<()> {
        let [batch, planes, inner] = self.sizes();
        let share = if self.training { 1.0 / (batch * inner) as f64 } else { 0.0 };
        for plane in 0..planes {
            let [mean, inverse] = self.statistics(plane)?;
            let values = |view| self.plane::<T>(view, plane).map(|x| x.get().to_f64());
            let pairs = || values(&self.input).map(|x| (x - mean) * inverse).zip(values(gradient));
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

    /// Runs backwards if there is a gradient. `rate` is then the scale, and otherwise the momentum.
    fn launch(
        &self,
        stream: &Stream,
        out: Option<&View>,
        gradient: Option<&View>,
        [first, second]: [Option<&View>; 2],
        rate: f64,
    ) -> Result<()> {
        let backward = gradient.is_some();
        let variant = usize::from(backward);
        let kernel = stream.kernel(&SOURCE, variant, || defines(["GRADIENT"], [variant]))?;
        let [batch, planes, inner] = self.sizes();
        let (range, share) = stream.tuning.group_tasks(&kernel, planes, batch * inner);
        // With one element in a plane, the batch is a single strided row.
        let [rows, length, step] = if inner == 1 { [1, batch, planes] } else { [batch, inner, 1] };
        let row_team = length.next_power_of_two().min(range.group_size);

        let learns = self.training && !backward;
        let saved = self.saved.each_ref().map(|vector| self.training.then_some(vector));
        let operands = [
            (out, true),
            (Some(&self.input), false),
            (gradient, false),
            (self.weight.as_ref(), false),
            (first, backward),
            (second, backward),
            (Some(&self.running[0]), learns),
            (Some(&self.running[1]), learns),
            (saved[0], learns),
            (saved[1], learns),
        ];
        let mut words = Words::default();
        words.sizes([
            planes,
            share,
            rows,
            length,
            step,
            inner,
            row_team,
            usize::from(self.training),
        ]);
        words.floats([self.epsilon, rate]);
        for (view, _) in operands {
            let place = |view: &View| [1, view.layout.offset(), view.layout.strides()[0]];
            words.sizes(view.map_or([0; 3], place));
        }
        let args = operands.map(|operand| match operand {
            (Some(view), true) => Arg::Out(buffer(view)),
            (view, _) => Arg::In(buffer(view.unwrap_or(&self.input))),
        });
        let args: Vec<Arg> = std::iter::once(words.arg()).chain(args).collect();
        stream.launch(&kernel, range, &args)
    }
}
