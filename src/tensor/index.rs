//! Reading and writing through index tensors. Everything here is a gather or a scatter.

use super::Tensor;
use crate::error::{Result, ensure};
use crate::layout::Layout;
use crate::ops::Primitive;
use crate::ops::index::{self, Direction, Indices, MoveIndexed};
use crate::view::View;

/// Gives `result` the `positions`, which count from 0, as indices counted from 1.
pub fn deliver(result: &Tensor, positions: &View) -> Result<()> {
    index::deliver(&result.resized(positions.sizes())?, positions)
}

/// One call's indices into dimension `dim` of a tensor.
pub struct Selection {
    op: &'static str,
    dim: usize,
    indices: Indices,
}

impl Selection {
    /// A vector of indices, each of which stands for a whole slice.
    pub fn of_slices(op: &'static str, indexed: &View, dim: usize, list: &View) -> Result<Self> {
        ensure!(list.rank() == 1, "the indices must be a vector, not {}", list.layout.shape());
        let mut indices = Indices::prepare(list, indexed, indexed.sizes()[dim], None)?;
        indices.view = indices.view.spread(dim, &indexed.layout.sizes_with(dim, list.count()))?;
        Ok(Self { op, dim, indices })
    }

    /// An index for each element. Their sizes are those of `indexed`, except along `dim`.
    pub fn of_elements(op: &'static str, indexed: &View, dim: usize, grid: &View) -> Result<Self> {
        let along = grid.sizes().get(dim).copied().unwrap_or(1);
        grid.layout.expect_sizes("the index tensor", &indexed.layout.sizes_with(dim, along))?;
        Ok(Self { op, dim, indices: Indices::prepare(grid, indexed, indexed.sizes()[dim], None)? })
    }

    fn sizes(&self) -> &[usize] {
        self.indices.view.sizes()
    }

    fn run(
        &self,
        direction: Direction,
        indexed: &View,
        listed: &View,
        indices: &Indices,
    ) -> Result<()> {
        MoveIndexed { direction, indexed, listed, indices, dim: self.dim, op: self.op }.run()
    }

    pub fn gather(&self, result: &Tensor, source: &View) -> Result<()> {
        result.resized(self.sizes())?.write_apart(&[source, &self.indices.view], |out| {
            self.run(Direction::Gather, source, out, &self.indices)
        })
    }

    /// Whole slices of `source`, which need only match those of `out` in their count.
    pub fn scatter_slices(&self, direction: Direction, out: &View, source: &View) -> Result<()> {
        let (dim, sizes) = (self.dim, self.sizes());
        if source.sizes() == sizes {
            return self.scatter(direction, out, source);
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
        self.scatter(direction, out, &slices.with_layout(restored))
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
        self.scatter(Direction::Assign, out, &source)
    }

    pub fn fill(&self, out: &View, value: f64) -> Result<()> {
        let element = View::temporary(&out.place(), &[1])?;
        element.fill(value)?;
        self.scatter(
            Direction::Fill,
            out,
            &element.map_layout(|layout| layout.broadcast_first(self.sizes())),
        )
    }

    fn scatter(&self, direction: Direction, out: &View, source: &View) -> Result<()> {
        let indices = Indices { view: self.indices.view.apart_from(out)?, ..self.indices };
        self.run(direction, out, &source.apart_from(out)?, &indices)
    }
}
