//! Random fills of a device's tensors.

use super::{Distribution, Draws, RandomFill};
use crate::device::kernel::{Out, Tasks, kernel};
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::{Input, arithmetic};
use crate::host::Generator;
use crate::ops::Primitive;
use crate::ops::map::{Operand, apply};
use crate::view::{Place, View};

kernel! {
    Uniform<'a>: "uniform" in ["random/uniform.cl"];
    arguments { out: Out<'a>, count: usize, key: [u32; 2], coins: bool, chance: f32 }
}

/// Fills contiguous floats with draws in [0, 1), or with whether each lies below `chance`.
fn draw(out: &View, key: [u32; 2], chance: Option<f64>) -> Result<()> {
    let (device, count) = (out.device().expect("a device tensor"), out.count());
    let width = device.tuning(DType::Float).width;
    let (coins, chance) = (chance.is_some(), chance.unwrap_or(0.0) as f32);
    let tasks = Tasks::Items { count: count.div_ceil(width), cost: 4 * width };
    device.launch(DType::Float, tasks, Uniform { out: out.write(), count, key, coins, chance })
}

/// Floats in [0, 1) on the device of `like`, which depend on `key` alone.
pub fn noise_of_key(like: &View, sizes: &[usize], key: [u32; 2]) -> Result<View> {
    let out = like.beside(DType::Float, sizes)?;
    draw(&out, key, None).map(|()| out)
}

/// The same, keyed by two words of the stream.
pub fn noise(like: &View, sizes: &[usize], generator: &mut Generator) -> Result<View> {
    noise_of_key(like, sizes, [generator.word(), generator.word()])
}

pub fn run(RandomFill { out, draws, generator }: RandomFill) -> Result<()> {
    if let Draws::Alike(Distribution::Bernoulli { p }) = draws
        && out.dtype() == DType::Float
        && out.layout.is_contiguous()
    {
        return draw(out, [generator.word(), generator.word()], Some(p));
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
