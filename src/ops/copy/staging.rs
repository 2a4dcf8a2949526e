//! Temporaries that stand in for operands which a loop or a kernel cannot take as they are.

use crate::dtype::DType;
use crate::error::Result;
use crate::layout::{Layout, Relation};
use crate::view::{Place, View};

impl View {
    /// A copy in new contiguous memory.
    pub fn copy_to(&self, place: &Place) -> Result<Self> {
        let copy = Self::temporary(place, self.sizes())?;
        copy.copy_from(self)?;
        Ok(copy)
    }

    pub fn duplicate(&self) -> Result<Self> {
        self.copy_to(&self.place())
    }

    /// Itself, or a copy.
    pub fn contiguous(&self) -> Result<Self> {
        self.packed_as(self.dtype())
    }

    /// Itself or a copy, contiguous and of its lane's type, which is what most kernels take.
    pub fn packed(&self) -> Result<Self> {
        self.packed_as(self.dtype().lane())
    }

    pub fn packed_as(&self, dtype: DType) -> Result<Self> {
        match self.layout.is_contiguous() && self.dtype() == dtype {
            true => Ok(self.clone()),
            false => self.copy_to(&self.place().with(dtype)),
        }
    }

    /// Itself, or a copy in its lane's type. What is expanded stays so.
    pub fn widened(&self) -> Result<Self> {
        if self.dtype() == self.dtype().lane() {
            return Ok(self.clone());
        }
        let expanded = (0..self.rank()).filter(|&dim| self.layout.strides()[dim] == 0);
        let once =
            self.map_layout(|layout| expanded.fold(layout, |all, dim| all.narrow(dim, 0, 1)));
        once.packed()?.expand(self.sizes())
    }

    /// The same elements under sizes of the same count; a copy if need be.
    pub fn reshaped(&self, sizes: &[usize]) -> Result<Self> {
        if self.sizes() == sizes {
            return Ok(self.clone());
        }
        let layout = Layout::contiguous(sizes, 0)?;
        self.layout.expect_count_of(&layout)?;
        let source = self.contiguous()?;
        Ok(source.with_layout(layout.at_offset(source.layout.offset())))
    }

    /// Itself, or a copy if it shares cells with `out`.
    pub fn apart_from(&self, out: &Self) -> Result<Self> {
        if self.relation(out) == Relation::Disjoint { Ok(self.clone()) } else { self.duplicate() }
    }

    fn write_through(
        &self,
        is_needed: bool,
        dtype: DType,
        inputs: &[&Self],
        write: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        let is_shared = || inputs.iter().any(|input| input.relation(self) != Relation::Disjoint);
        if !is_needed && dtype == self.dtype() && !is_shared() {
            return write(self);
        }
        let temporary = self.beside(dtype, self.sizes())?;
        write(&temporary)?;
        self.copy_from(&temporary)
    }

    /// Lets `write` fill this view, through a temporary if it repeats cells or shares any with
    /// `inputs`.
    pub fn write_apart(
        &self,
        inputs: &[&Self],
        write: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        self.write_through(self.layout.repeats_cells(), self.dtype(), inputs, write)
    }

    /// As `write_apart`, and the view that `write` gets is contiguous.
    pub fn write_contiguous(
        &self,
        inputs: &[&Self],
        write: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        self.write_through(!self.layout.is_contiguous(), self.dtype(), inputs, write)
    }

    /// As `write_contiguous`, and that view is of the lane's type.
    pub fn write_packed(
        &self,
        inputs: &[&Self],
        write: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        self.write_through(!self.layout.is_contiguous(), self.dtype().lane(), inputs, write)
    }

    /// Lets `write` fill this view as one of its lane's type, which holds the present elements if
    /// they are `needed`.
    pub fn write_widened(
        &self,
        needed: bool,
        write: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        self.write_through(false, self.dtype().lane(), &[], |wide| {
            if needed {
                wide.copy_from(self)?;
            }
            write(wide)
        })
    }
}
