//! The tensor that Lua holds: a layout over a storage, both of which can be replaced.

use std::cell::{Ref, RefCell};
use std::rc::Rc;

use super::Storage;
use crate::error::{Result, ensure};
use crate::layout::Layout;
use crate::view::{Class, Place, View};

struct State {
    place: Place,
    storage: Option<Storage>,
    layout: Layout,
    /// A point tensor has no dimensions, and holds one number in its storage's first element.
    point: bool,
}

/// Clones are handles to the same tensor.
#[derive(Clone)]
pub struct Tensor(Rc<RefCell<State>>);

impl Tensor {
    #[inline]
    fn with(place: Place, storage: Option<Storage>, layout: Layout) -> Self {
        Self(Rc::new(RefCell::new(State { place, storage, layout, point: false })))
    }

    pub fn empty(place: Place) -> Self {
        Self::with(place, None, Layout::default())
    }

    /// The contents are undefined.
    pub fn new(place: Place, sizes: &[usize]) -> Result<Self> {
        let tensor = Self::empty(place);
        tensor.resize(sizes)?;
        Ok(tensor)
    }

    /// A contiguous copy of `source` at `place`.
    pub fn copy_of(source: &View, place: Place) -> Result<Self> {
        let tensor = Self::empty(place);
        tensor.resized(source.sizes())?.copy_from(source)?;
        Ok(tensor)
    }

    /// A new tensor on the same storage.
    #[inline]
    pub fn sharing(&self, layout: Layout) -> Self {
        let state = self.0.borrow();
        Self::with(state.place.clone(), state.storage.clone(), layout)
    }

    /// The same for all handles to one tensor.
    pub fn identity(&self) -> *const () {
        Rc::as_ptr(&self.0).cast()
    }

    pub fn class(&self) -> Class {
        self.0.borrow().place.class()
    }

    pub fn place(&self) -> Place {
        self.0.borrow().place.clone()
    }

    #[inline]
    pub fn expect_place_of(&self, other: &Self) -> Result<()> {
        self.0.borrow().place.expect(&other.0.borrow().place)
    }

    /// Let go of this before anything that allocates, since that may run Lua's finalizers.
    pub fn layout(&self) -> Ref<'_, Layout> {
        Ref::map(self.0.borrow(), |state| &state.layout)
    }

    pub fn storage(&self) -> Option<Storage> {
        self.0.borrow().storage.clone()
    }

    pub fn is_point(&self) -> bool {
        self.0.borrow().point
    }

    #[inline]
    pub fn view(&self) -> Result<View> {
        let state = self.0.borrow();
        if let Some(storage) = &state.storage {
            return storage.view(&state.layout);
        }
        drop(state);
        View::temporary(&self.place(), &[])
    }

    /// Other cells of the same storage.
    pub fn view_of(&self, layout: &Layout) -> Result<View> {
        self.0.borrow().storage.as_ref().expect("a tensor with elements has a storage").view(layout)
    }

    /// The element of a point tensor, as a vector of one.
    pub fn point(&self) -> Result<View> {
        ensure!(self.is_point(), "not a point tensor; make one with result:sum(x)");
        self.view_of(&Layout::run(0, 1))
    }

    /// The element of a point tensor, or all of any other.
    #[inline]
    pub fn contents(&self) -> Result<View> {
        if self.is_point() { self.point() } else { self.view() }
    }

    /// Becomes a point tensor, with a storage of its own, and returns its element.
    pub fn make_point(&self) -> Result<View> {
        self.set(Some(Storage::new(&self.place(), 1)?), Layout::default())?;
        self.0.borrow_mut().point = true;
        self.point()
    }

    /// Grows the storage, or makes one, if the layout needs it.
    pub fn set(&self, storage: Option<Storage>, layout: Layout) -> Result<()> {
        let needed = layout.extent();
        let storage = match storage {
            Some(storage) => {
                ensure!(storage.class() == self.class(), "the storage is of another type");
                if storage.len() < needed {
                    storage.resize(needed)?;
                }
                Some(storage)
            }
            None if needed > 0 => Some(Storage::new(&self.place(), needed)?),
            None => None,
        };
        let place = storage.as_ref().map_or_else(|| self.place(), Storage::place);
        self.0.replace(State { place, storage, layout, point: false });
        Ok(())
    }

    /// A tensor that already has these sizes keeps its strides. Any other becomes contiguous.
    #[inline]
    pub fn resize(&self, sizes: &[usize]) -> Result<()> {
        if self.layout().sizes() == sizes {
            return Ok(());
        }
        let layout = Layout::contiguous(sizes, self.layout().offset())?;
        if self.layout().sizes() == layout.sizes() {
            return Ok(());
        }
        self.set(self.storage(), layout)
    }

    #[inline]
    pub fn resized(&self, sizes: &[usize]) -> Result<View> {
        self.resize(sizes)?;
        self.view()
    }

    /// Becomes a copy of `source`, which may be a temporary at another place.
    pub fn assign(&self, source: &View) -> Result<()> {
        self.resized(source.sizes())?.copy_from(source)
    }
}
