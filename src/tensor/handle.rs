//! The tensor that Lua holds: a layout over a storage, both of which can be replaced.
//!
//! Each thread works on a copy of the two. Once a tensor is shared, every change is posted to its
//! `Original`, and the other copies catch up when a call next takes them as an argument.

use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::Storage;
use crate::error::{Result, ensure};
use crate::host::Memory;
use crate::layout::Layout;
use crate::view::{Class, Place, View};

#[derive(Clone)]
struct State {
    place: Place,
    storage: Option<Storage>,
    layout: Layout,
    /// A point tensor has no dimensions, and holds one number in its storage's first element.
    point: bool,
}

/// The form in which a tensor passes between threads.
pub struct Original {
    pub identity: usize,
    state: Mutex<State>,
    /// Counts the changes. Written under the lock.
    version: AtomicUsize,
}

struct Local {
    identity: usize,
    state: RefCell<State>,
    original: OnceCell<Arc<Original>>,
    version: Cell<usize>,
}

/// Clones are handles to the same tensor.
#[derive(Clone)]
pub struct Tensor(Rc<Local>);

/// No address would do, since a shared tensor outlives its first copy. These are odd, so that they
/// differ from every address.
#[inline]
fn new_identity() -> usize {
    const BLOCK: usize = 1 << 16;
    static NEXT_BLOCK: AtomicUsize = AtomicUsize::new(BLOCK);
    thread_local!(static NEXT: Cell<usize> = const { Cell::new(0) });
    let even = match NEXT.get() {
        next if next.is_multiple_of(BLOCK) => NEXT_BLOCK.fetch_add(BLOCK, Ordering::Relaxed),
        next => next,
    };
    NEXT.set(even.wrapping_add(2));
    even + 1
}

impl Original {
    fn read(&self) -> (State, usize) {
        let state = self.state.lock();
        (state.clone(), self.version.load(Ordering::Relaxed))
    }

    /// Returns the new version.
    fn write(&self, new: State) -> usize {
        let mut state = self.state.lock();
        *state = new;
        self.version.fetch_add(1, Ordering::Release).wrapping_add(1)
    }
}

impl Tensor {
    #[inline]
    fn with(place: Place, storage: Option<Storage>, layout: Layout) -> Self {
        Self(Rc::new(Local {
            identity: new_identity(),
            state: RefCell::new(State { place, storage, layout, point: false }),
            original: OnceCell::new(),
            version: Cell::new(0),
        }))
    }

    /// This thread's handle to a shared tensor.
    pub fn following(original: Arc<Original>) -> Self {
        let (state, version) = original.read();
        Self(Rc::new(Local {
            identity: original.identity,
            state: RefCell::new(state),
            original: original.into(),
            version: Cell::new(version),
        }))
    }

    pub fn original(&self) -> Arc<Original> {
        Arc::clone(self.0.original.get_or_init(|| {
            let state = Mutex::new(self.0.state.borrow().clone());
            Arc::new(Original { identity: self.0.identity, state, version: 0.into() })
        }))
    }

    /// Takes on the changes that were made through other threads' handles.
    #[inline]
    pub fn catch_up(&self) {
        if let Some(original) = self.0.original.get()
            && original.version.load(Ordering::Acquire) != self.0.version.get()
            && let Ok(mut state) = self.0.state.try_borrow_mut()
        {
            let version;
            (*state, version) = original.read();
            self.0.version.set(version);
        }
    }

    #[inline]
    fn replace(&self, state: State) {
        if let Some(original) = self.0.original.get() {
            self.0.version.set(original.write(state.clone()));
        }
        self.0.state.replace(state);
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
        let state = self.0.state.borrow();
        Self::with(state.place.clone(), state.storage.clone(), layout)
    }

    /// The same for all handles to one tensor.
    pub fn identity(&self) -> *const () {
        std::ptr::without_provenance(self.0.identity)
    }

    pub fn class(&self) -> Class {
        self.0.state.borrow().place.class()
    }

    pub fn place(&self) -> Place {
        self.0.state.borrow().place.clone()
    }

    #[inline]
    pub fn expect_place_of(&self, other: &Self) -> Result<()> {
        self.0.state.borrow().place.expect(&other.0.state.borrow().place)
    }

    /// Let go of this before anything that allocates, since that may run Lua's finalizers.
    pub fn layout(&self) -> Ref<'_, Layout> {
        Ref::map(self.0.state.borrow(), |state| &state.layout)
    }

    pub fn storage(&self) -> Option<Storage> {
        self.0.state.borrow().storage.clone()
    }

    pub fn is_point(&self) -> bool {
        self.0.state.borrow().point
    }

    #[inline]
    pub fn view(&self) -> Result<View> {
        let state = self.0.state.borrow();
        if let Some(storage) = &state.storage {
            return storage.view(&state.layout);
        }
        drop(state);
        View::temporary(&self.place(), &[])
    }

    /// Other cells of the same storage.
    pub fn view_of(&self, layout: &Layout) -> Result<View> {
        self.0
            .state
            .borrow()
            .storage
            .as_ref()
            .expect("a tensor with elements has a storage")
            .view(layout)
    }

    /// As `Storage::with_host_element`.
    #[inline]
    pub fn with_host_element<T>(
        &self,
        index: usize,
        visit: impl FnOnce(&Memory, usize) -> T,
    ) -> Option<T> {
        self.0.state.borrow().storage.as_ref()?.with_host_element(index, visit)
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
        let place = self.place();
        let storage = Some(Storage::new(&place, 1)?);
        self.replace(State { place, storage, layout: Layout::default(), point: true });
        self.point()
    }

    /// Grows the storage, or makes one, if the layout needs it.
    pub fn set(&self, storage: Option<Storage>, layout: Layout) -> Result<()> {
        let needed = layout.extent();
        let storage = match storage {
            Some(storage) => {
                ensure!(storage.class() == self.class(), "the storage is of another type");
                storage.grow_to(needed)?;
                Some(storage)
            }
            None if needed > 0 => Some(Storage::new(&self.place(), needed)?),
            None => None,
        };
        let place = storage.as_ref().map_or_else(|| self.place(), Storage::place);
        self.replace(State { place, storage, layout, point: false });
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

    /// For a result: elements that are new have no particular value.
    #[inline]
    pub fn resized(&self, sizes: &[usize]) -> Result<View> {
        if self.0.state.borrow().storage.is_none() && self.layout().offset() == 0 {
            let view = View::temporary(&self.place(), sizes)?;
            if !view.is_empty() {
                let storage = Some(Storage::owning(view.data.clone(), view.count()));
                let (place, layout) = (view.place(), view.layout.clone());
                self.replace(State { place, storage, layout, point: false });
            }
            return Ok(view);
        }
        self.resize(sizes)?;
        self.view()
    }

    /// Becomes a copy of `source`, which may be a temporary at another place.
    pub fn assign(&self, source: &View) -> Result<()> {
        self.resized(source.sizes())?.copy_from(source)
    }
}
