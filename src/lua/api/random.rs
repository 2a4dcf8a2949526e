//! Random numbers, random fills, and the generator's state.

use super::{Call, Row};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::host::Generator;
use crate::ops::Primitive;
use crate::ops::random::{Distribution, Distribution::*, Draws, RandomFill};
use crate::tensor::{Tensor, sampling};
use crate::view::{Class, View};

/// Runs `body` on a copy of the generator, because a finalizer may draw while it allocates.
pub fn with_generator<T>(
    call: &Call,
    position: usize,
    body: impl FnOnce(&mut Generator) -> Result<T>,
) -> Result<T> {
    let shared = call.generator(position)?;
    let mut generator = shared.borrow().clone();
    let result = body(&mut generator)?;
    shared.replace(generator);
    Ok(result)
}

fn draw(call: &Call, distribution: Distribution) -> Result<f64> {
    distribution.draw(&mut call.generator(0)?.borrow_mut())
}

fn fill_with(call: &Call, draws: Draws) -> Result<()> {
    with_generator(call, 1, |generator| RandomFill { out: &call.view(0)?, draws, generator }.run())
}

fn fill(call: &Call, distribution: Distribution) -> Result<()> {
    fill_with(call, Draws::Alike(distribution))
}

fn resize_and_fill(call: &Call, distribution: Distribution) -> Result<()> {
    call.tensor(0).resize(&call.sizes(2)?)?;
    fill(call, distribution)
}

/// Each distribution gives a number, or fills a tensor. `$p(i)` is its parameter `i`.
macro_rules! random_rows {
    ($($name:literal, $number:literal, $filling:literal, |$p:ident| $distribution:expr;)+ @ $($others:tt)+) => {
        rows! {
            $(
                $name, $number, |c| { let $p = |i: usize| c.number(1 + i); draw(c, $distribution) };
                $name, $filling, |c| { let $p = |i: usize| c.number(2 + i); fill(c, $distribution) };
            )+
            $($others)+
        }
    };
}

pub const ROWS: &[Row] = random_rows! {
    "uniform", "gen? n=0 n=1", "self gen? n=0 n=1", |p| Uniform { low: p(0), high: p(1) };
    "normal", "gen? n=0 n=1", "self gen? n=0 n=1", |p| Normal { mean: p(0), deviation: p(1) };
    "logNormal", "gen? n=1 n=2", "self gen? n=1 n=2", |p| LogNormal { mean: p(0), deviation: p(1) };
    "cauchy", "gen? n=0 n=1", "self gen? n=0 n=1", |p| Cauchy { median: p(0), scale: p(1) };
    "exponential", "gen? n=1", "self gen? n=1", |p| Exponential { rate: p(0) };
    "geometric", "gen? n", "self gen? n", |p| Geometric { p: p(0) };
    "bernoulli", "gen? n=0.5", "self gen? n=0.5", |p| Bernoulli { p: p(0) };
    "random", "gen? n n", "self gen? n n", |p| Distribution::between(p(0), p(1))?;
    "random", "gen? n", "self gen? n", |p| Distribution::between(1.0, p(0))?;
    @
    "random", "gen?", |c| draw(c, Distribution::integers_of(DType::Long));
    "random", "self gen?", |c| fill(c, Distribution::integers_of(c.tensor(0).place().dtype()));
    "bernoulli", "self gen? any", |c| fill_with(c, Draws::Coins(&c.view(2)?));
    "rand", "out gen? sizes", |c| resize_and_fill(c, Uniform { low: 0.0, high: 1.0 });
    "randn", "out gen? sizes", |c| resize_and_fill(c, Normal { mean: 0.0, deviation: 1.0 });
    "randperm", "out gen? n",
        |c| with_generator(c, 1, |generator| sampling::permutation(c.tensor(0), c.size(2)?, generator));
};

fn reseed(call: &Call, generator: Generator) -> Result<u64> {
    let seed = generator.seed();
    call.generator(0)?.replace(generator);
    Ok(seed)
}

fn set_state(call: &Call) -> Result<()> {
    ensure!(call.tensor(1).class() == Class::Host(DType::Byte), "a random state is a ByteTensor");
    let bytes: Vec<u8> = call.view(1)?.numbers()?.into_iter().map(|byte| byte as u8).collect();
    reseed(call, Generator::from_bytes(&bytes)?).map(drop)
}

fn state(call: &Call) -> Result<View> {
    let bytes = call.generator(0)?.borrow().to_bytes();
    View::of_numbers(DType::Byte, bytes.into_iter().map(f64::from))
}

pub const STATE_ROWS: &[Row] = rows! {
    "manualSeed", "gen? n", |c| reseed(c, Generator::new(c.integer(1)? as u64)).map(drop);
    "seed", "gen?", |c| reseed(c, Generator::from_entropy());
    "initialSeed", "gen?", |c| Ok(c.generator(0)?.borrow().seed() as i64 as f64);
    "getRNGState", "gen?", |c| state(c).and_then(|bytes| Tensor::copy_of(&bytes, bytes.place()));
    "getRNGState", "gen? self", |c| c.tensor(1).assign(&state(c)?);
    "setRNGState", "gen? self", |c| set_state(c);
};
