//! Batch normalisation on a device. Each pass is one launch, or two if the planes are too few to fill
//! the device.

use super::BatchNorm;
use crate::device::kernel::{In, Optional, Scalar, Tasks, kernel};
use crate::device::tape::Mode;
use crate::device::{Chunks, Device, Family, Tuning};
use crate::error::Result;
use crate::view::View;

kernel! {
    Kernel<'a>: "batch_norm" in ["lines.cl", "batch_norm/batch_norm.cl"];
    defines { backward: bool, across: bool }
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
        /// Chunks x 3 x planes.
        partials: Optional<'a>,
        planes: usize,
        /// A plane's elements in one sample, and in all.
        inner: usize,
        length: usize,
        chunk: usize,
        chunks: usize,
        measures: bool,
        applies: bool,
        training: bool,
        epsilon: Scalar,
        rate: Scalar,
    }
}

/// The fewest samples worth a work-item, when it takes whole vectors of planes.
const MIN_ITEM_STEPS: usize = 16;

/// Cuts the planes into chunks, until there are enough tasks for the device.
fn plan(tuning: &Tuning, [batch, planes, inner]: [usize; 3]) -> (Chunks, Tasks) {
    let (length, across) = (batch * inner, inner == 1);
    let lines = if across { planes.div_ceil(tuning.width) } else { planes };
    let wanted = match across {
        true if tuning.family == Family::Gpu => tuning.busy_items() / lines,
        _ => Chunks::for_groups(tuning, lines, length).count,
    };
    // Each work-item reads the sums of all chunks, which must not outweigh its share of one.
    let most = (length / if across { 1 } else { tuning.max_team }).isqrt();
    let chunks = Chunks::new(length, wanted.min(most), MIN_ITEM_STEPS);
    let (count, cost) = (lines * chunks.count, 2 * chunks.size);
    match across {
        true => (chunks, Tasks::Items { count, cost: cost * tuning.width }),
        false => (chunks, Tasks::Groups { count, cost }),
    }
}

pub fn run(layer @ &BatchNorm { input, training, .. }: &BatchNorm, device: &Device) -> Result<()> {
    let ([batch, planes, inner], backward) = (layer.sizes(), layer.gradient.is_some());
    let (Chunks { size: chunk, count: chunks }, tasks) =
        plan(device.tuning(input.dtype()), layer.sizes());
    let needs_sums = training || backward && layer.weight_sums.or(layer.bias).is_some();
    let room = || input.beside(input.dtype(), &[chunks * 3 * planes]);
    let partials = (needs_sums && chunks > 1).then(room).transpose()?;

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
    let launch = |measures, applies| {
        let mode = |mode| written_if(applies, mode);
        let [weight, weight_sums, bias, running_mean, running_variance, saved_mean, saved_inverse] =
            std::array::from_fn(|i| View::optional(widened[i].as_ref(), mode(vectors[i].1)));
        let spec = Kernel {
            backward,
            across: inner == 1,
            input: input.read(),
            out: View::optional(layer.out.filter(|_| applies), Mode::Write),
            gradient: View::optional(layer.gradient, Mode::Read),
            weight,
            weight_sums,
            bias,
            running_mean,
            running_variance,
            saved_mean,
            saved_inverse,
            partials: View::optional(partials.as_ref(), written_if(!applies, Mode::Write)),
            planes,
            inner,
            length: batch * inner,
            chunk,
            chunks,
            measures,
            applies,
            training,
            epsilon: Scalar(layer.epsilon),
            rate: Scalar(layer.rate),
        };
        device.launch(input.dtype(), tasks, spec)
    };
    if partials.is_some() {
        launch(true, false)?;
    }
    launch(needs_sums && partials.is_none(), true)?;
    for ((vector, mode), wide) in vectors.into_iter().zip(&widened) {
        if let (Some(vector), Some(wide), true) = (vector, wide, mode.writes()) {
            vector.copy_from(wide)?;
        }
    }
    Ok(())
}
