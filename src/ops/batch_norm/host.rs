//! Batch normalisation on the host. As in Torch7, sums are made in double precision.

use super::BatchNorm;
use crate::dtype::with_float;
use crate::error::Result;
use crate::host::lines::{LANES, Lanes, Line, each_part, lanes};
use crate::host::{self, Disjoint, for_chunks};
use crate::simd::{Real, vectorised};
use crate::view::View;

/// What is known of a plane.
#[derive(Clone, Copy)]
struct Plane {
    mean: f64,
    /// Of the deviation.
    inverse: f64,
    weight: f64,
    bias: f64,
    /// Of the output's gradient, or forwards of the centred input.
    sum: f64,
    /// The sum of the same, times the centred input.
    dot: f64,
}

struct Pass<'a, T> {
    input: &'a [T],
    gradient: Option<&'a [T]>,
    out: Option<Disjoint<'a, T>>,
    /// Of a plane's elements in all samples.
    count: f64,
    training: bool,
    epsilon: f64,
}

/// A number for each lane: that of its plane, or that of the only one.
#[inline(always)]
fn spread<T: Real>(planes: &[Plane], number: impl Fn(&Plane) -> f64) -> Lanes<T> {
    match planes {
        [only] => [T::from_f64(number(only)); LANES],
        _ => lanes(|i| T::from_f64(planes.get(i).map_or(0.0, &number))),
    }
}

impl<T: Real> Pass<'_, T> {
    /// Finds the planes' `sum` and `dot`, about means that `T` holds exactly.
    #[inline(always)]
    fn measure(&self, line: Line, planes: &mut [Plane]) {
        let means = spread::<T>(planes, |plane| plane.mean);
        let (mut sums, mut dots) = ([0.0; LANES], [0.0; LANES]);
        each_part!(line, part => {
            if let Some(out) = &self.out {
                part.prepare(out);
            }
            let x = part.fetch(self.input, means);
            let centred: Lanes<f64> = lanes(|i| x[i].to_f64() - means[i].to_f64());
            let terms = match self.gradient {
                Some(gradient) => {
                    let gradient = part.fetch(gradient, [T::ZERO; LANES]);
                    lanes(|i| gradient[i].to_f64())
                }
                None => centred,
            };
            sums = lanes(|i| sums[i] + terms[i]);
            dots = lanes(|i| dots[i] + terms[i] * centred[i]);
        });
        let (sums, dots) = (line.join(sums, |a, b| a + b), line.join(dots, |a, b| a + b));
        for (i, plane) in planes.iter_mut().enumerate() {
            (plane.sum, plane.dot) = (sums[i], dots[i]);
        }
    }

    /// Squares are summed about the first element, and again about the mean if that lies far off.
    #[inline(always)]
    fn learn(&self, line: Line, planes: &mut [Plane]) {
        for (plane, first) in planes.iter_mut().zip(&self.input[line.start..]) {
            plane.mean = first.to_f64();
        }
        let most_lost = if size_of::<T>() == 4 { 1e6 } else { 3.0 };
        for _ in 0..2 {
            self.measure(line, planes);
            let mut is_accurate = true;
            for plane in &mut *planes {
                let offset = plane.sum / self.count;
                plane.mean = T::from_f64(plane.mean).to_f64() + offset;
                plane.dot -= plane.sum * offset;
                is_accurate &= plane.sum * offset <= most_lost * plane.dot;
            }
            if is_accurate {
                break;
            }
        }
        for plane in planes {
            plane.dot = if plane.dot < 0.0 { 0.0 } else { plane.dot };
            // As in Torch7, a constant plane with no epsilon gives zeros.
            let is_flat = plane.dot == 0.0 && self.epsilon == 0.0;
            let deviation = (plane.dot / self.count + self.epsilon).sqrt();
            plane.inverse = if is_flat { 0.0 } else { 1.0 / deviation };
        }
    }

    /// # Safety
    /// No other task may use the line's cells of `out`.
    #[inline(always)]
    unsafe fn run(&self, line: Line, planes: &mut [Plane]) {
        match self.gradient {
            Some(_) => self.measure(line, planes),
            None if self.training => self.learn(line, planes),
            None => {}
        }
        let Some(out) = &self.out else { return };
        let means = spread::<T>(planes, |plane| plane.mean);
        let gains = spread::<T>(planes, |plane| plane.inverse * plane.weight);
        let Some(gradient) = self.gradient else {
            let shifts = spread::<T>(planes, |plane| plane.bias);
            return each_part!(line, part => {
                let x = part.load(self.input, means);
                // SAFETY: the caller's promise.
                unsafe { part.store(out, lanes(|i| (x[i] - means[i]) * gains[i] + shifts[i])) };
            });
        };
        let shifts = spread::<T>(planes, |plane| plane.sum / self.count);
        let slopes = spread::<T>(planes, |plane| plane.dot * plane.inverse.powi(2) / self.count);
        each_part!(line, part => {
            let mut g = part.load(gradient, means);
            if self.training {
                let x = part.load(self.input, means);
                g = lanes(|i| g[i] - (shifts[i] + (x[i] - means[i]) * slopes[i]));
            }
            // SAFETY: the caller's promise.
            unsafe { part.store(out, lanes(|i| g[i] * gains[i])) };
        });
    }
}

fn run_as<T: Real>(layer @ &BatchNorm { training, epsilon, .. }: &BatchNorm, planes: &mut [Plane]) {
    let [batch, plane_count, inner] = layer.sizes();
    // SAFETY: the result is apart from the operands.
    let (input, gradient, out) = unsafe {
        let gradient = layer.gradient.map(|gradient| gradient.host().values());
        let out = layer.out.map(|out| Disjoint::new(out.host().values_mut::<T>()));
        (layer.input.host().values(), gradient, out)
    };
    let pass = Pass { input, gradient, out, count: (batch * inner) as f64, training, epsilon };
    let (across, pitch) = (inner == 1, plane_count * inner);
    let together = if across { LANES } else { 1 };
    for_chunks(planes, together, 4 * input.len(), |task, planes| {
        let (start, len) = (task * together * inner, planes.len() * inner);
        // SAFETY: each plane is in one task.
        vectorised!(unsafe { pass.run(Line { start, runs: batch, len, pitch, across }, planes) })
    });
}

fn cell(vector: &View, plane: usize) -> usize {
    vector.layout.offset() + plane * vector.layout.strides()[0]
}

pub fn run(layer @ &BatchNorm { training, rate, .. }: &BatchNorm) -> Result<()> {
    let [batch, plane_count, inner] = layer.sizes();
    let get = |vector: &View, i| vector.host().memory.get(cell(vector, i));
    let set = |vector: &View, i, value| vector.host().memory.set(cell(vector, i), value);
    let [mean, spread] = if training { layer.saved } else { layer.running };
    let plane = |i| Plane {
        mean: get(mean, i),
        inverse: if training {
            get(spread, i)
        } else {
            1.0 / (get(spread, i) + layer.epsilon).sqrt()
        },
        weight: layer.weight.map_or(1.0, |weight| get(weight, i)),
        bias: layer.bias.map_or(0.0, |bias| get(bias, i)),
        sum: 0.0,
        dot: 0.0,
    };
    let mut planes = host::vector(plane(0), plane_count)?;
    planes.iter_mut().enumerate().for_each(|(i, known)| *known = plane(i));
    with_float!(layer.input.dtype(), T => run_as::<T>(layer, &mut planes));

    for (i, Plane { mean, inverse, sum, dot, .. }) in planes.into_iter().enumerate() {
        let update = |vector, keep, value| set(vector, i, keep * get(vector, i) + rate * value);
        if layer.gradient.is_some() {
            layer.weight_sums.inspect(|sums| update(sums, 1.0, dot * inverse));
            layer.bias.inspect(|sums| update(sums, 1.0, sum));
        } else if training {
            set(layer.saved[0], i, mean);
            set(layer.saved[1], i, inverse);
            update(layer.running[0], 1.0 - rate, mean);
            update(layer.running[1], 1.0 - rate, dot / (batch * inner - 1) as f64);
        }
    }
    Ok(())
}
