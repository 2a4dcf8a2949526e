//! A resizable run of elements, which tensors share.

use std::cell::RefCell;
use std::fs::OpenOptions;
use std::path::Path;
use std::rc::Rc;

use tempfile::TempPath;

use super::{Data, Place, View};
use crate::dtype::DType;
use crate::error::{Error, Result, ensure};
use crate::host::Memory;
use crate::layout::Layout;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Private,
    Shared,
    /// Shared, and the file goes when the storage does, as shared memory does in Torch7.
    Transient,
}

struct Contents {
    data: Data,
    start: usize,
    len: usize,
}

struct Shared {
    contents: RefCell<Contents>,
    resizable: bool,
}

#[derive(Clone)]
pub struct Storage(Rc<Shared>);

impl Storage {
    fn over(data: Data, start: usize, len: usize, resizable: bool) -> Self {
        Self(Rc::new(Shared { contents: RefCell::new(Contents { data, start, len }), resizable }))
    }

    pub fn new(place: &Place, len: usize) -> Result<Self> {
        Ok(Self::owning(place.allocate(len)?, len))
    }

    pub fn owning(data: Data, len: usize) -> Self {
        Self::over(data, 0, len, true)
    }

    /// Over memory that belongs elsewhere.
    pub fn fixed(memory: Memory, len: usize) -> Self {
        Self::over(Data::Host(Rc::new(memory)), 0, len, false)
    }

    /// Maps a file, or its first `len` elements. A shared mapping writes through, and creates or
    /// lengthens the file.
    pub fn map_file(
        dtype: DType,
        path: &Path,
        sharing: Sharing,
        len: Option<usize>,
    ) -> Result<Self> {
        let shared = sharing != Sharing::Private;
        let failed = |error: std::io::Error| {
            Error::Invalid(format!("cannot map '{}': {error}", path.display()))
        };
        let file =
            OpenOptions::new().read(true).write(shared).create(shared).truncate(false).open(path);
        let file = file.map_err(failed)?;
        let present = file.metadata().map_err(failed)?.len() as usize / dtype.bytes();
        let len = len.unwrap_or(present);
        if len > present {
            ensure!(shared, "'{}' holds {present} elements, not {len}", path.display());
            file.set_len(len as u64 * dtype.bytes() as u64).map_err(failed)?;
        }
        let name = (sharing == Sharing::Transient).then(|| TempPath::try_from_path(path));
        let name = name.transpose().map_err(failed)?;
        Ok(Self::fixed(Memory::mapped(dtype, len, &file, shared, name).map_err(failed)?, len))
    }

    /// Part of the present elements. They outlive a resize of this storage.
    pub fn window(&self, start: usize, len: usize) -> Result<Self> {
        let contents = self.0.contents.borrow();
        let (first, last, size) = (start + 1, start + len, contents.len);
        ensure!(last <= size, "elements {first} to {last} lie outside a storage of size {size}");
        Ok(Self::over(contents.data.clone(), contents.start + start, len, false))
    }

    /// The same for all handles to one storage.
    pub fn identity(&self) -> *const () {
        Rc::as_ptr(&self.0).cast()
    }

    pub fn len(&self) -> usize {
        self.0.contents.borrow().len
    }

    pub fn place(&self) -> Place {
        self.0.contents.borrow().data.place()
    }

    pub fn whole(&self) -> View {
        let contents = self.0.contents.borrow();
        View { data: contents.data.clone(), layout: Layout::run(contents.start, contents.len) }
    }

    /// Fails when the storage has shrunk under a tensor.
    #[inline]
    pub fn view(&self, layout: &Layout) -> Result<View> {
        let contents = self.0.contents.borrow();
        let (needed, len) = (layout.extent(), contents.len);
        ensure!(needed <= len, "the tensor needs {needed} elements, but its storage has {len}");
        Ok(View {
            data: contents.data.clone(),
            layout: layout.clone().at_offset(contents.start + layout.offset()),
        })
    }

    /// Keeps the elements that fit.
    pub fn resize(&self, len: usize) -> Result<()> {
        if len == self.len() {
            return Ok(());
        }
        ensure!(self.0.resizable, "this storage is a view of other memory, and cannot be resized");
        let data = self.place().allocate(len)?;
        let kept = Layout::run(0, len.min(self.len()));
        View { data: data.clone(), layout: kept.clone() }.copy_from(&self.view(&kept)?)?;
        self.0.contents.replace(Contents { data, start: 0, len });
        Ok(())
    }
}
