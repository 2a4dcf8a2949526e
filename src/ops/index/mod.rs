//! Gather and scatter, and the index tensors that they and others take.

mod device;
mod host;
mod sorted;

use super::Primitive;
use super::map::{Map, apply};
use crate::device::Device;
use crate::dtype::DType;
use crate::error::{Error, Result, ensure};
use crate::expr::{Input, arithmetic};
use crate::view::{Place, View};

/// Checks an index counted from 1, and returns it counted from 0.
pub fn position(index: f64, size: usize) -> Result<usize> {
    if index >= 1.0 && index < size as f64 + 1.0 {
        return Ok(index as usize - 1);
    }
    Err(Error::Index { index, size })
}

/// Indices counted from 1, on the side of the tensor that they point into.
#[derive(Clone)]
pub struct Indices {
    pub view: View,
    /// Whether all are known to be in range, as on the host they always are. Otherwise the kernel
    /// reports a bad one later.
    pub checked: bool,
}

impl Indices {
    /// Checks host indices against `size` now, and moves them beside `indexed`. Indices equal to
    /// `ignored` pass.
    pub fn prepare(
        given: &View,
        indexed: &View,
        size: usize,
        ignored: Option<f64>,
    ) -> Result<Self> {
        let is_longs = given.device().is_none() && given.dtype() == DType::Long;
        if is_longs && !given.is_empty() && host::are_in_range(given.host(), size) {
            let view = match indexed.device() {
                None => given.contiguous()?,
                Some(_) => given.copy_to(&indexed.place().for_positions())?,
            };
            return Ok(Self { view, checked: true });
        }
        let check =
            |index| if Some(index) == ignored { Ok(()) } else { position(index, size).map(drop) };
        // Indices that were just uploaded can be cleared here, which saves reading the fault word.
        let outcome = given.known_numbers()?.map(|known| known.into_iter().try_for_each(check));
        if given.device().is_none() {
            outcome.transpose()?;
            return Ok(Self {
                view: given.copy_to(&indexed.place().for_positions())?,
                checked: true,
            });
        }
        if !given.is_beside(indexed) {
            return Err(given.place().mismatch(&indexed.place()));
        }
        let view = if given.dtype() == DType::Half { given.widened()? } else { given.clone() };
        Ok(Self { view, checked: matches!(outcome, Some(Ok(()))) })
    }
}

/// Fails unless tensors at `place` hold every index up to `largest`.
pub fn expect_exact(place: &Place, largest: usize) -> Result<()> {
    ensure!(
        largest as u64 <= place.dtype().largest_exact(),
        "a {}Tensor cannot hold indices up to {largest} exactly; pass a torch.LongTensor or a \
         torch.ClLongTensor for the indices",
        place.class().word()
    );
    Ok(())
}

/// Writes `positions`, which count from 0, as indices counted from 1. `out` may be on any side.
pub fn deliver(out: &View, positions: &View) -> Result<()> {
    let one = Input::Number(1.0);
    if out.is_beside(positions) && !out.layout.repeats_cells() {
        let inputs = &[Input::Tensor(positions), one];
        return Map { op: &arithmetic::ADD, dtype: out.dtype().lane(), out, inputs }.run();
    }
    out.write_apart(&[], |out| {
        out.copy_from(positions)?;
        apply(&arithmetic::ADD, out, &[Input::Tensor(out), one])
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// `listed[i][j] = indexed[index[i][j]][j]`, for dimension 0.
    Gather,
    /// The other way. The last of several writes to one cell wins.
    Assign,
    Add,
    /// Assigns, and all values are the same.
    Fill,
}

/// `listed` has the sizes of the indices. The one that is written is apart from the rest.
#[derive(Clone, Copy)]
pub struct MoveIndexed<'a> {
    pub direction: Direction,
    pub indexed: &'a View,
    pub listed: &'a View,
    pub indices: &'a Indices,
    pub dim: usize,
    /// The operation to name in an error.
    pub op: &'static str,
}

impl<'a> Primitive<'a> for MoveIndexed<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.indexed, self.listed, &self.indices.view].into_iter()
    }

    fn on_host(self) -> Result<()> {
        host::run(&self)
    }

    fn on_device(self, device: &Device) -> Result<()> {
        device::run(&self, device)
    }
}
