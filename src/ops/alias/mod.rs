//! Walker's alias tables, from which a category is drawn in constant time.

mod device;
mod host;

use super::Primitive;
use super::index::Indices;
use crate::device::Device;
use crate::error::{Result, ensure};
use crate::host::Generator;
use crate::view::View;

/// Makes the table for a vector of weights.
pub struct AliasTable<'a>(pub &'a View);

impl<'a> Primitive<'a> for AliasTable<'a> {
    /// The chances, and the aliases as positions.
    type Output = [View; 2];

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.0].into_iter()
    }

    fn check(&self) -> Result<()> {
        ensure!(self.0.rank() == 1, "expected a vector of weights, got {}", self.0.layout.shape());
        self.0.expect_floats()
    }

    fn on_host(self) -> Result<[View; 2]> {
        host::table(self.0)
    }

    fn on_device(self, device: &Device) -> Result<[View; 2]> {
        device::table(&self.0.packed()?, device)
    }
}

/// Fills contiguous positions with draws from a table, whose aliases count from 1.
pub struct DrawAliased<'a> {
    pub positions: &'a View,
    pub chances: &'a View,
    pub aliases: &'a Indices,
    pub generator: &'a mut Generator,
}

impl<'a> Primitive<'a> for DrawAliased<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.chances, &self.aliases.view, self.positions].into_iter()
    }

    fn on_host(self) -> Result<()> {
        host::draw(self)
    }

    fn on_device(self, device: &Device) -> Result<()> {
        device::draw(self, device)
    }
}
