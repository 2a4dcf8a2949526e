//! Random fills. By default all but Bernoulli's draw from Torch7's stream on the host, so that a
//! seeded model starts from the same weights on any device.

mod device;
mod distribution;
mod host;

use super::Primitive;
use crate::device::Device;
use crate::error::Result;
use crate::host::{Generator, fill_with};
use crate::view::View;
pub(super) use device::{noise, noise_of_key};
pub use distribution::Distribution;

#[derive(Clone, Copy)]
pub enum Draws<'a> {
    Alike(Distribution),
    /// Ones and zeros, each element with its own probability. Those may be on either side.
    Coins(&'a View),
}

/// `out` may be empty.
pub struct RandomFill<'a> {
    pub out: &'a View,
    pub draws: Draws<'a>,
    pub generator: &'a mut Generator,
}

impl<'a> Primitive<'a> for RandomFill<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.out].into_iter()
    }

    fn check(&self) -> Result<()> {
        match self.draws {
            Draws::Alike(distribution) => distribution.check(),
            Draws::Coins(chances) => {
                self.out.layout.expect_count_of(&chances.layout)?;
                // Looking at a device's own would wait for it.
                let is_unseen = chances.device().is_some() && self.out.device().is_some();
                let seen = if is_unseen { Vec::new() } else { chances.numbers()? };
                seen.into_iter().try_for_each(|p| Distribution::Bernoulli { p }.check())
            }
        }
    }

    fn on_host(self) -> Result<()> {
        let Self { out, draws, generator } = self;
        match draws {
            _ if out.is_empty() => {}
            Draws::Alike(distribution) => {
                host::fill(out.host(), distribution.for_elements(out.dtype()), generator);
            }
            Draws::Coins(chances) => {
                let toss = |p| Distribution::Bernoulli { p }.sample(generator);
                let mut tosses = chances.numbers()?.into_iter().map(toss);
                fill_with(out.host(), || tosses.next().unwrap_or(0.0));
            }
        }
        Ok(())
    }

    fn on_device(self, _: &Device) -> Result<()> {
        if self.out.is_empty() { Ok(()) } else { device::run(self) }
    }
}
