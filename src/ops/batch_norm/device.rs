//! Batch normalisation on a device. Each pass is one kernel, with a work-group for each plane.

use super::BatchNorm;
use crate::device::Device;
use crate::device::kernel::{In, Optional, Scalar, Tasks, kernel};
use crate::device::tape::Mode;
use crate::error::Result;
use crate::view::View;

kernel! {
    Kernel<'a>: "batch_norm" in ["batch_norm/batch_norm.cl"];
    defines { backward: bool }
    arguments {
        input: In<'a>,
        out: Optional<'a>,
        gradient: Optional<'a>,
        weight: Optional<'a>,
        weight_sums: Optional<'a>,
        bias: Optional<'a>,
        running_mean: Optional<'a>,
        running_variance: Optional<'a>,
        saved_mean: Optional<'a>,
        saved_inverse: Optional<'a>,
        /// A plane's elements: `rows` of `length`, `step` apart.
        rows: usize,
        length: usize,
        step: usize,
        /// From one plane to the next.
        inner: usize,
        /// The most work-items that share a row.
        row_team: usize,
        training: bool,
        epsilon: Scalar,
        rate: Scalar,
    }
}

pub fn run(layer @ &BatchNorm { input, training, .. }: &BatchNorm, device: &Device) -> Result<()> {
    let ([batch, planes, inner], backward) = (layer.sizes(), layer.gradient.is_some());
    // With one element in a plane, the batch is a single strided row.
    let [rows, length, step] = if inner == 1 { [1, batch, planes] } else { [batch, inner, 1] };

    let written_if = |condition, mode| if condition { mode } else { Mode::Read };
    let learns = training && !backward;
    let saved = layer.saved.map(|vector| training.then_some(vector));
    let vectors = [
        (layer.weight, Mode::Read),
        (layer.weight_sums, Mode::Update),
        (layer.bias, written_if(backward, Mode::Update)),
        (Some(layer.running[0]), written_if(learns, Mode::Update)),
        (Some(layer.running[1]), written_if(learns, Mode::Update)),
        (saved[0], written_if(learns, Mode::Write)),
        (saved[1], written_if(learns, Mode::Write)),
    ];
    let widened = vectors.iter().map(|(vector, _)| vector.map(View::widened).transpose());
    let widened: Vec<Option<View>> = widened.collect::<Result<_>>()?;
    let [weight, weight_sums, bias, running_mean, running_variance, saved_mean, saved_inverse] =
        std::array::from_fn(|i| View::optional(widened[i].as_ref(), vectors[i].1));
    let spec = Kernel {
        backward,
        input: input.read(),
        out: View::optional(layer.out, Mode::Write),
        gradient: View::optional(layer.gradient, Mode::Read),
        weight,
        weight_sums,
        bias,
        running_mean,
        running_variance,
        saved_mean,
        saved_inverse,
        rows,
        length,
        step,
        inner,
        row_team: length.next_power_of_two(),
        training,
        epsilon: Scalar(layer.epsilon),
        rate: Scalar(layer.rate),
    };
    device.launch(input.dtype(), Tasks::Groups { count: planes, cost: batch * inner }, spec)?;
    for ((vector, mode), wide) in vectors.into_iter().zip(&widened) {
        if let (Some(vector), Some(wide), true) = (vector, wide, mode.writes()) {
            vector.copy_from(wide)?;
        }
    }
    Ok(())
}
