//! Batch normalisation on a device. Each pass is one launch, or two if the planes are too few to fill
//! the device.

use super::BatchNorm;
use super::plan::{self, Plan, Shape, Team};
use crate::device::kernel::{Followers, In, Local, Optional, Scalar, kernel};
use crate::device::tape::{Mode, Normalisation};
use crate::device::{Chunks, Device, Family};
use crate::error::Result;
use crate::view::View;

kernel! {
    Kernel<'a>: "batch_norm" in [
        "lines.cl", "batch_norm/cpu.cl", "followers.cl", "batch_norm/gpu.cl"
    ];
    defines { backward: bool, across: bool, fours: bool }
    arguments {
        out: Optional<'a>,
        input: In<'a>,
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
        team: Team,
        followers: Followers,
        blocks: Local,
    }
}

/// Whether a layer that only applies its running statistics joined the launch that makes its input.
fn joins(
    layer @ &BatchNorm { input, weight, bias, .. }: &BatchNorm,
    device: &Device,
) -> Result<bool> {
    let (Some(out), None, false) = (layer.out, layer.gradient, layer.training) else {
        return Ok(false);
    };
    let [_, planes, inner] = layer.sizes();
    let vectors = [Some(layer.running[0]), Some(layer.running[1]), weight, bias];
    device.join_normalisation(&Normalisation {
        out: out.array(),
        input: input.array(),
        vectors: vectors.map(|vector| vector.map(View::array)),
        planes,
        inner,
        epsilon: layer.epsilon,
    })
}

/// Whether a GPU can take the cells four at a time.
fn is_in_fours(layer: &BatchNorm) -> bool {
    let [_, planes, inner] = layer.sizes();
    let mut read = [layer.input].into_iter().chain(layer.gradient);
    (if inner == 1 { planes } else { inner }).is_multiple_of(4)
        && read.all(|view| view.layout.offset().is_multiple_of(4))
}

pub fn run(layer: &BatchNorm, device: &Device) -> Result<()> {
    let (dtype, sizes) = (layer.input.dtype(), layer.sizes());
    let tuning = device.tuning(dtype);
    if tuning.family == Family::Cpu {
        return try_plan(layer, device, &plan::for_cpu(tuning, sizes), false).map(drop);
    }
    if joins(layer, device)? {
        return Ok(());
    }
    let fours = is_in_fours(layer);
    let unit = if fours { 4 } else { 1 };
    let shape = Shape { dtype, sizes, unit, needs_sums: needs_sums(layer) };
    let mut items = tuning.max_team;
    while !try_plan(layer, device, &plan::for_gpu(device, &shape, items), fours)? {
        items /= 2;
    }
    Ok(())
}

fn needs_sums(layer: &BatchNorm) -> bool {
    layer.training || layer.gradient.is_some() && layer.weight_sums.or(layer.bias).is_some()
}

/// Returns false, having done nothing, if the kernel cannot run in groups of the plan's size.
fn try_plan(layer: &BatchNorm, device: &Device, plan: &Plan, fours: bool) -> Result<bool> {
    let &BatchNorm { input, training, .. } = layer;
    let ([batch, planes, inner], backward) = (layer.sizes(), layer.gradient.is_some());
    let (Chunks { size: chunk, count: chunks }, needs_sums) = (plan.chunks, needs_sums(layer));
    let is_gpu = device.tuning(input.dtype()).family == Family::Gpu;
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
            across: inner == 1 && (fours || !is_gpu),
            fours,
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
            team: plan.team,
            followers: Followers(is_gpu),
            blocks: Local(plan.local_bytes.max(input.dtype().bytes())),
        };
        let launch = device.prepare(input.dtype(), plan.tasks, &spec)?;
        if launch.fits() { launch.record(device).map(|()| true) } else { Ok(false) }
    };
    let is_measured = partials.is_none() || launch(true, false)?;
    if !(is_measured && launch(needs_sums && partials.is_none(), true)?) {
        return Ok(false);
    }
    for ((vector, mode), wide) in vectors.into_iter().zip(&widened) {
        if let (Some(vector), Some(wide), true) = (vector, wide, mode.writes()) {
            vector.copy_from(wide)?;
        }
    }
    Ok(true)
}
