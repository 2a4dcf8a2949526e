//! A snapshot of a tensor: the operand of every operation. `ops` adds the methods that move data.

mod place;

use std::sync::Arc;

use crate::device::kernel::{In, Optional, Out};
use crate::device::tape::Mode;
use crate::device::{self, Device};
use crate::dtype::{DType, Element};
use crate::error::{Error, Result, ensure};
use crate::host::{self, Memory};
use crate::layout::{Layout, Relation};
pub use place::{Class, Data, Place};

/// The layout lies inside the data.
#[derive(Clone)]
pub struct View {
    pub data: Data,
    pub layout: Layout,
}

impl View {
    /// New contiguous memory, whose contents are undefined.
    pub fn temporary(place: &Place, sizes: &[usize]) -> Result<Self> {
        let layout = Layout::contiguous(sizes, 0)?;
        Ok(Self { data: place.allocate_for_result(layout.count())?, layout })
    }

    /// The same, on the side of this view.
    pub fn beside(&self, dtype: DType, sizes: &[usize]) -> Result<Self> {
        Self::temporary(&self.place().with(dtype), sizes)
    }

    /// A host vector.
    pub fn of_numbers(dtype: DType, numbers: impl ExactSizeIterator<Item = f64>) -> Result<Self> {
        let (layout, memory) =
            (Layout::run(0, numbers.len()), Memory::zeroed(dtype, numbers.len())?);
        numbers.enumerate().for_each(|(i, number)| memory.set(i, number));
        Ok(Self { data: Data::Host(Arc::new(memory)), layout })
    }

    pub fn place(&self) -> Place {
        self.data.place()
    }

    #[inline]
    pub fn dtype(&self) -> DType {
        match &self.data {
            Data::Host(memory) => memory.dtype(),
            Data::Device(own) => own.buffer.dtype(),
        }
    }

    #[inline]
    pub fn device(&self) -> Option<&Device> {
        match &self.data {
            Data::Host(_) => None,
            Data::Device(own) => Some(&own.device),
        }
    }

    /// Whether both are on the host, or on one device.
    #[inline]
    pub fn is_beside(&self, other: &Self) -> bool {
        self.device().map(std::ptr::from_ref) == other.device().map(std::ptr::from_ref)
    }

    pub fn expect_floats(&self) -> Result<()> {
        ensure!(
            !self.dtype().is_integer(),
            "not defined for a {}",
            self.place().class().tensor_name()
        );
        Ok(())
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

    #[inline]
    pub fn relation(&self, other: &Self) -> Relation {
        match (&self.data, &other.data) {
            _ if self.is_empty() || other.is_empty() => Relation::Disjoint,
            (Data::Device(a), Data::Device(b)) if Arc::ptr_eq(a, b) => {
                self.layout.walk().relation(&other.layout.walk())
            }
            (Data::Host(_), Data::Host(_)) => self.host().relation(other.host()),
            _ => Relation::Disjoint,
        }
    }
}

/// Ways in, for each side of a primitive.
impl View {
    /// Fails for a view on a device.
    pub fn on_host(&self) -> Result<host::Array<'_>> {
        match self.device() {
            None => Ok(self.host()),
            Some(_) => Err(Error::Type {
                expected: "host tensor".into(),
                found: self.place().class().tensor_name(),
            }),
        }
    }

    #[inline]
    pub fn host(&self) -> host::Array<'_> {
        let Data::Host(memory) = &self.data else { unreachable!("a host view") };
        host::Array::new(memory, &self.layout)
    }

    /// All of a host view's data.
    pub fn cells<T: Element>(&self) -> &[std::cell::Cell<T>] {
        self.host().memory.cells()
    }

    /// The elements of a contiguous host view.
    pub fn elements<T: Element>(&self) -> &[std::cell::Cell<T>] {
        &self.cells()[self.layout.offset()..][..self.count()]
    }

    #[inline]
    pub fn array(&self) -> device::Array<'_> {
        let Data::Device(own) = &self.data else { unreachable!("a device view") };
        device::Array::new(&own.buffer, &self.layout)
    }

    /// As the argument of a kernel that reads it.
    pub fn read(&self) -> In<'_> {
        In(self.array())
    }

    /// As the argument of a kernel that writes all of it, and reads none.
    pub fn write(&self) -> Out<'_> {
        self.access(Mode::Write)
    }

    /// As the argument of a kernel that may read or write any of it.
    pub fn update(&self) -> Out<'_> {
        self.access(Mode::Update)
    }

    pub fn access(&self, mode: Mode) -> Out<'_> {
        Out(self.array(), mode)
    }

    pub fn optional(view: Option<&Self>, mode: Mode) -> Optional<'_> {
        Optional(view.map(|view| view.access(mode)))
    }
}
