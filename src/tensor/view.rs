//! A snapshot of a tensor: the operand of every operation.

use std::rc::Rc;

use super::{Data, Place, elementwise};
use crate::backend::{Array, Backend};
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::expr::{Input, arithmetic};
use crate::host::{self, Host, Memory};
use crate::layout::{Layout, Relation};
use crate::stream::Stream;

/// The layout lies inside the data.
#[derive(Clone)]
pub struct View {
    pub data: Data,
    pub layout: Layout,
}

/// A backend's way into views.
pub trait Resolve: Backend {
    /// Fails when the view lives elsewhere.
    fn array<'a>(&self, view: &'a View) -> Result<Array<'a, Self::Buffer>>;

    fn pair<'a>(&self, [a, b]: [&'a View; 2]) -> Result<[Array<'a, Self::Buffer>; 2]> {
        Ok([self.array(a)?, self.array(b)?])
    }
}

impl Resolve for Host {
    fn array<'a>(&self, view: &'a View) -> Result<host::Array<'a>> {
        match &view.data {
            Data::Host(memory) => Ok(Array::new(memory, &view.layout)),
            Data::Device(..) => {
                Err(Error::Type { expected: "host tensor".into(), found: "torch.ClTensor".into() })
            }
        }
    }
}

impl Resolve for Stream {
    fn array<'a>(&self, view: &'a View) -> Result<Array<'a, Self::Buffer>> {
        match &view.data {
            Data::Device(stream, buffer) if stream.number == self.number => {
                Ok(Array::new(buffer, &view.layout))
            }
            Data::Device(stream, _) => Err(Error::DeviceMismatch(self.number, stream.number)),
            Data::Host(_) => Err(Error::Type {
                expected: "torch.ClTensor".into(),
                found: view.place().class().tensor_name(),
            }),
        }
    }
}

/// Evaluates `$body` with `$backend` as the backend that holds `$view`.
macro_rules! with_backend {
    ($view:expr, $backend:ident => $body:expr) => {
        match &$view.data {
            $crate::tensor::Data::Host(_) => {
                let $backend = &$crate::host::Host;
                $body
            }
            $crate::tensor::Data::Device(stream, _) => {
                let $backend = &**stream;
                $body
            }
        }
    };
}
pub(crate) use with_backend;

impl View {
    /// New contiguous memory, whose contents are undefined.
    pub fn temporary(place: &Place, sizes: &[usize]) -> Result<Self> {
        let layout = Layout::contiguous(sizes, 0)?;
        Ok(Self { data: place.allocate(layout.count())?, layout })
    }

    /// A host vector.
    pub fn of_numbers(dtype: DType, numbers: impl ExactSizeIterator<Item = f64>) -> Result<Self> {
        let (layout, memory) =
            (Layout::run(0, numbers.len()), Memory::zeroed(dtype, numbers.len())?);
        numbers.enumerate().for_each(|(i, number)| memory.set(i, number));
        Ok(Self { data: Data::Host(Rc::new(memory)), layout })
    }

    pub fn place(&self) -> Place {
        self.data.place()
    }

    pub fn dtype(&self) -> DType {
        match &self.data {
            Data::Host(memory) => memory.dtype(),
            Data::Device(_, buffer) => buffer.dtype(),
        }
    }

    pub fn stream(&self) -> Option<&Stream> {
        match &self.data {
            Data::Host(_) => None,
            Data::Device(stream, _) => Some(stream),
        }
    }

    pub fn sizes(&self) -> &[usize] {
        self.layout.sizes()
    }

    pub fn rank(&self) -> usize {
        self.layout.rank()
    }

    pub fn count(&self) -> usize {
        self.layout.count()
    }

    pub fn is_empty(&self) -> bool {
        self.layout.is_empty()
    }

    /// The same data under a layout made from this one.
    pub fn map_layout(&self, change: impl FnOnce(Layout) -> Layout) -> Self {
        self.with_layout(change(self.layout.clone()))
    }

    pub fn with_layout(&self, layout: Layout) -> Self {
        Self { data: self.data.clone(), layout }
    }

    pub fn expand(&self, sizes: &[usize]) -> Result<Self> {
        Ok(self.with_layout(self.layout.expand(sizes)?))
    }

    /// A vector as dimension `dim` of `sizes`, repeated along the others.
    pub fn spread(&self, dim: usize, sizes: &[usize]) -> Result<Self> {
        assert_eq!(self.sizes(), [sizes[dim]], "not a vector of that size");
        let stride_of = |d| Some(if d == dim { self.layout.strides()[0] } else { 0 });
        Ok(self.with_layout(Layout::strided(sizes, stride_of, self.layout.offset())?))
    }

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
        if self.layout.is_contiguous() { Ok(self.clone()) } else { self.duplicate() }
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

    pub fn relation(&self, other: &Self) -> Relation {
        if self.is_empty() || other.is_empty() || !self.data.is_same(&other.data) {
            return Relation::Disjoint;
        }
        self.layout.walk().relation(&other.layout.walk())
    }

    /// Itself, or a copy if it shares cells with `out`.
    pub fn apart_from(&self, out: &Self) -> Result<Self> {
        if self.relation(out) == Relation::Disjoint { Ok(self.clone()) } else { self.duplicate() }
    }

    /// Lets `write` fill this view, through a temporary if it repeats cells or shares any with
    /// `inputs`.
    pub fn write_apart(
        &self,
        inputs: &[&Self],
        write: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        let shared = inputs.iter().any(|input| input.relation(self) != Relation::Disjoint);
        if shared || self.layout.repeats_cells() {
            self.write_indirectly(write)
        } else {
            write(self)
        }
    }

    /// As `write_apart`, and the view that `write` gets is contiguous.
    pub fn write_contiguous(
        &self,
        inputs: &[&Self],
        write: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        if self.layout.is_contiguous() {
            self.write_apart(inputs, write)
        } else {
            self.write_indirectly(write)
        }
    }

    fn write_indirectly(&self, write: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let temporary = Self::temporary(&self.place(), self.sizes())?;
        write(&temporary)?;
        self.copy_from(&temporary)
    }

    pub fn fill(&self, value: f64) -> Result<()> {
        elementwise::apply(&arithmetic::COPY, self, &[Input::Number(value)])
    }

    /// Copies between any places and shapes of equal count.
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        self.layout.expect_count_of(&source.layout)?;
        let relation = self.relation(source);
        if self.is_empty() || relation == Relation::Identical {
            return Ok(());
        }
        match (self.stream(), source.stream()) {
            (None, None) if relation == Relation::Overlapping => {
                self.copy_from(&source.duplicate()?)
            }
            (None, None) => {
                host::copy(Host.array(self)?, Host.array(source)?);
                Ok(())
            }
            (None, Some(from)) => from.download(Host.array(self)?, from.array(source)?),
            (Some(to), None) => {
                self.write_apart(&[], |out| to.upload(to.array(out)?, Host.array(source)?))
            }
            (Some(to), Some(from)) if to.number == from.number => {
                elementwise::apply(&arithmetic::COPY, self, &[Input::Tensor(source)])
            }
            (Some(_), Some(_)) => self.copy_from(&source.copy_to(&Place::Host(source.dtype()))?),
        }
    }

    /// The elements in row-major order. Waits for a device.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        match &self.data {
            _ if self.is_empty() => Ok(Vec::new()),
            Data::Host(_) => host::read_all(Host.array(self)?),
            Data::Device(..) => self.copy_to(&Place::Host(self.dtype()))?.numbers(),
        }
    }

    fn cell(&self, cell: usize) -> Self {
        self.with_layout(Layout::run(cell, 1))
    }

    /// The element at a cell of the data. Waits for a device.
    pub fn get(&self, cell: usize) -> Result<f64> {
        match &self.data {
            Data::Host(memory) => Ok(memory.get(cell)),
            Data::Device(..) => Ok(self.cell(cell).numbers()?[0]),
        }
    }

    pub fn first(&self) -> Result<f64> {
        self.get(self.layout.offset())
    }

    pub fn set(&self, cell: usize, value: f64) -> Result<()> {
        match &self.data {
            Data::Host(memory) => memory.set(cell, value),
            Data::Device(..) => self.cell(cell).fill(value)?,
        }
        Ok(())
    }
}
