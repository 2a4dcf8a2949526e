//! Random fills of a device's tensors.

use std::sync::atomic::Ordering::Relaxed;

use super::{Distribution, Draws, RandomFill};
use crate::device::kernel::{Out, Tasks, kernel};
use crate::device::settings::PREFERENCES;
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::{Input, arithmetic};
use crate::host::Generator;
use crate::ops::Primitive;
use crate::ops::map::{Operand, apply};
use crate::view::{Place, View};

kernel! {
    Uniform<'a>: "uniform" in ["random/uniform.cl"];
    defines { law: &'static str }
    arguments { out: Out<'a>, count: usize, key: [u32; 2], parameters: [f32; 2] }
}

/// An expression for the kernel's `LAW`, and its parameters.
type Law = (&'static str, [f64; 2]);

/// One kernel serves both, since dropout and sampling need them by default.
const UNIT_OR_COIN: &str = "(b == 0 ? u : u < a ? ONE : ZERO)";

/// None for whole numbers, which need more bits than a draw has.
fn law_of(distribution: Distribution) -> Option<Law> {
    Some(match distribution {
        Distribution::Bernoulli { p } => (UNIT_OR_COIN, [p, 1.0]),
        Distribution::Uniform { low, high } => ("(a + u * (b - a))", [low, high]),
        Distribution::Normal { mean, deviation } => ("(a + b * NORMAL)", [mean, deviation]),
        Distribution::LogNormal { mean, deviation } => ("exp(a + b * NORMAL)", [mean, deviation]),
        Distribution::Exponential { rate } => ("(fabs(log(ONE - u)) / a)", [rate, 0.0]),
        // Half a step keeps the draw off the pole.
        Distribution::Cauchy { median, scale } => {
            ("(a + b * tanpi(u - 0.5f + 0x1p-25f))", [median, scale])
        }
        Distribution::Geometric { p } => ("(trunc(log(ONE - u) / a) + ONE)", [p.ln(), 0.0]),
        Distribution::Integers { .. } => return None,
    })
}

/// Fills contiguous floats.
fn draw(out: &View, key: [u32; 2], (law, parameters): Law) -> Result<()> {
    let (device, count) = (out.device().expect("a device tensor"), out.count());
    let (width, parameters) = (device.tuning(DType::Float).width, parameters.map(|x| x as f32));
    let tasks = Tasks::Items { count: count.div_ceil(width), cost: 4 * width };
    device.launch(DType::Float, tasks, Uniform { law, out: out.write(), count, key, parameters })
}

/// Floats in [0, 1) on the device of `like`, which depend on `key` alone.
pub fn noise_of_key(like: &View, sizes: &[usize], key: [u32; 2]) -> Result<View> {
    let out = like.beside(DType::Float, sizes)?;
    draw(&out, key, (UNIT_OR_COIN, [0.0; 2])).map(|()| out)
}

/// The same, keyed by two words of the stream.
pub fn noise(like: &View, sizes: &[usize], generator: &mut Generator) -> Result<View> {
    noise_of_key(like, sizes, [generator.word(), generator.word()])
}

pub fn run(RandomFill { out, draws, generator }: RandomFill) -> Result<()> {
    let is_plain = out.dtype() == DType::Float && out.layout.is_contiguous();
    let is_wanted = |distribution: Distribution| match distribution {
        Distribution::Bernoulli { .. } => is_plain,
        _ => out.dtype() == DType::Float && PREFERENCES.device_random.load(Relaxed),
    };
    if let Draws::Alike(distribution) = draws
        && let Some(law) = law_of(distribution).filter(|_| is_wanted(distribution))
    {
        let key = [generator.word(), generator.word()];
        if is_plain {
            return draw(out, key, law);
        }
        let values = out.beside(DType::Float, out.sizes())?;
        return draw(&values, key, law).and_then(|()| out.copy_from(&values));
    }
    let mut toss = |chances: Operand| {
        apply(&arithmetic::LT, out, &[Input::Tensor(&noise(out, out.sizes(), generator)?), chances])
    };
    match draws {
        Draws::Alike(Distribution::Bernoulli { p }) => toss(Input::Number(p)),
        Draws::Coins(chances) if chances.device().is_some() => toss(Input::Tensor(chances)),
        Draws::Coins(chances) => {
            toss(Input::Tensor(&chances.copy_to(&out.place().with(DType::Float))?))
        }
        Draws::Alike(_) => {
            let staged = View::temporary(&Place::Host(out.dtype()), out.sizes())?;
            RandomFill { out: &staged, draws, generator }.run()?;
            out.copy_from(&staged)
        }
    }
}
