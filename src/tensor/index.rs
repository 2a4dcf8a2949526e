//! Reading and writing through index tensors. Everything here is a gather or a scatter.

use super::elementwise::{apply, map};
use super::{Place, Resolve, Tensor, View, with_backend};
use crate::backend::{Backend, Indices, Scatter};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::expr::{Input, arithmetic};
use crate::host;
use crate::layout::Layout;

/// The largest index up to which float32 holds every whole number.
const MAX_EXACT_INDEX: usize = 1 << 24;

/// Indices counted from 1, where the tensor that they point into lives.
pub struct Prepared {
    pub view: View,
    /// Whether all are known to be in range. Otherwise the kernel reports a bad one later.
    pub checked: bool,
}

/// Checks host indices against `size` now, and moves them to `place`. Indices equal to `ignored`
/// pass.
pub fn prepare(
    indices: &View,
    place: &Place,
    size: usize,
    ignored: Option<f64>,
) -> Result<Prepared> {
    let check =
        |index: f64| if Some(index) == ignored { Ok(0) } else { host::position(index, size) };
    let Some(stream) = indices.stream() else {
        indices.numbers()?.into_iter().try_for_each(|index| check(index).map(drop))?;
        return Ok(Prepared { view: indices.copy_to(&place.for_integers())?, checked: true });
    };
    indices.place().expect(place)?;
    // Indices that were just uploaded can be cleared here, which saves reading the fault word.
    let known = stream.known(stream.array(indices)?);
    let checked =
        known.is_some_and(|values| values.into_iter().all(|index| check(index.into()).is_ok()));
    Ok(Prepared { view: indices.clone(), checked })
}

/// Fails unless `result` can hold every index up to `largest`.
pub fn expect_exact(result: &Tensor, largest: usize) -> Result<()> {
    ensure!(
        result.place().dtype() != DType::Float || largest <= MAX_EXACT_INDEX,
        "a ClTensor cannot hold indices up to {largest} exactly; pass a torch.LongTensor for the indices"
    );
    Ok(())
}

/// Gives `result` the integer `positions`, counted from 0, as indices counted from 1.
pub fn deliver(result: &Tensor, positions: &View) -> Result<()> {
    if result.place().stream().is_some() {
        return map(&arithmetic::POSITION_TO_INDEX, result, &[Input::Tensor(positions)]);
    }
    result.assign(positions)?;
    let out = result.view()?;
    apply(&arithmetic::POSITION_TO_INDEX, &out, &[Input::Tensor(&out)])
}

/// One call's indices into dimension `dim` of a tensor.
pub struct Selection {
    op: &'static str,
    dim: usize,
    indices: Prepared,
}

impl Selection {
    /// A vector of indices, each of which stands for a whole slice.
    pub fn of_slices(op: &'static str, indexed: &View, dim: usize, list: &View) -> Result<Self> {
        ensure!(list.rank() == 1, "the indices must be a vector, not {}", list.layout.shape());
        let mut indices = prepare(list, &indexed.place(), indexed.sizes()[dim], None)?;
        indices.view = indices.view.spread(dim, &indexed.layout.sizes_with(dim, list.count()))?;
        Ok(Self { op, dim, indices })
    }

    /// An index for each element. Their sizes are those of `indexed`, except along `dim`.
    pub fn of_elements(op: &'static str, indexed: &View, dim: usize, grid: &View) -> Result<Self> {
        let along = grid.sizes().get(dim).copied().unwrap_or(1);
        grid.layout.expect_sizes("the index tensor", &indexed.layout.sizes_with(dim, along))?;
        Ok(Self { op, dim, indices: prepare(grid, &indexed.place(), indexed.sizes()[dim], None)? })
    }

    fn sizes(&self) -> &[usize] {
        self.indices.view.sizes()
    }

    fn indices<'a, B: Resolve>(
        &self,
        backend: &B,
        view: &'a View,
    ) -> Result<Indices<'a, B::Buffer>> {
        Ok(Indices {
            array: backend.array(view)?,
            dim: self.dim,
            op: self.op,
            checked: self.indices.checked,
        })
    }

    pub fn gather(&self, result: &Tensor, source: &View) -> Result<()> {
        result.resized(self.sizes())?.write_apart(&[source, &self.indices.view], |out| {
            with_backend!(out, backend => {
                backend.gather(backend.array(out)?, backend.array(source)?, self.indices(backend, &self.indices.view)?)
            })
        })
    }

    /// Whole slices of `source`, which need only match those of `out` in their count.
    pub fn scatter_slices(&self, mode: Scatter, out: &View, source: &View) -> Result<()> {
        let (dim, sizes) = (self.dim, self.sizes());
        if source.sizes() == sizes {
            return self.scatter(mode, out, source);
        }
        if source.sizes().get(dim) != Some(&sizes[dim])
            || source.count() != self.indices.view.count()
        {
            source.layout.expect_sizes("the source", sizes)?;
        }
        let dim_first = |layout: &Layout| {
            layout.permute([dim].into_iter().chain((0..layout.rank()).filter(|&d| d != dim)))
        };
        let slices = source
            .with_layout(dim_first(&source.layout))
            .reshaped(dim_first(&self.indices.view.layout).sizes())?;
        let restored = slices.layout.permute((1..=dim).chain([0]).chain(dim + 1..sizes.len()));
        self.scatter(mode, out, &slices.with_layout(restored))
    }

    /// `source` may be longer than the indices along `dim`.
    pub fn scatter_elements(&self, out: &View, source: &View) -> Result<()> {
        let (dim, sizes) = (self.dim, self.sizes());
        let source = match source.sizes().get(dim) {
            Some(&len) if len > sizes[dim] => {
                source.map_layout(|layout| layout.narrow(dim, 0, sizes[dim]))
            }
            _ => source.clone(),
        };
        source.layout.expect_sizes("the source", sizes)?;
        self.scatter(Scatter::Assign, out, &source)
    }

    pub fn fill(&self, out: &View, value: f64) -> Result<()> {
        let element = View::temporary(&out.place(), &[1])?;
        element.fill(value)?;
        self.scatter(
            Scatter::Fill,
            out,
            &element.map_layout(|layout| layout.broadcast_first(self.sizes())),
        )
    }

    fn scatter(&self, mode: Scatter, out: &View, source: &View) -> Result<()> {
        ensure!(
            out.stream().is_none() || !out.layout.repeats_cells(),
            "cannot write in parallel to a view whose elements share memory (from expand or unfold); clone it first"
        );
        let (source, indices) = (source.apart_from(out)?, self.indices.view.apart_from(out)?);
        with_backend!(out, backend => {
            backend.scatter(mode, backend.array(out)?, backend.array(&source)?, self.indices(backend, &indices)?)
        })
    }
}
