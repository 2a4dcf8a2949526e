//! A resizable run of elements, which tensors and threads share.
//!
//! A view keeps alive the data that it was taken from. So a thread that resizes a storage never
//! frees memory under another, which at worst goes on with the old elements.

use std::any::Any;
use std::fs::OpenOptions;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::TempPath;

use crate::dtype::DType;
use crate::error::{Error, Result, ensure};
use crate::host::Memory;
use crate::layout::Layout;
use crate::view::{Class, Data, Place, View};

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
    place: Place,
    /// Never held during an allocation, since that may run Lua's finalizers.
    contents: Mutex<Contents>,
    resizable: bool,
}

#[derive(Clone)]
pub struct Storage(Arc<Shared>);

impl Storage {
    fn over(data: Data, start: usize, len: usize, resizable: bool) -> Self {
        let place = data.place();
        Self(Arc::new(Shared {
            place,
            contents: Mutex::new(Contents { data, start, len }),
            resizable,
        }))
    }

    pub fn new(place: &Place, len: usize) -> Result<Self> {
        Ok(Self::owning(place.allocate(len)?, len))
    }

    pub fn owning(data: Data, len: usize) -> Self {
        Self::over(data, 0, len, true)
    }

    /// Over memory that belongs elsewhere.
    pub fn fixed(memory: Memory, len: usize) -> Self {
        Self::over(Data::Host(Arc::new(memory)), 0, len, false)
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
        let contents = self.0.contents.lock();
        let (first, last, size) = (start + 1, start + len, contents.len);
        ensure!(last <= size, "elements {first} to {last} lie outside a storage of size {size}");
        Ok(Self::over(contents.data.clone(), contents.start + start, len, false))
    }

    /// The same for all handles to one storage.
    pub fn identity(&self) -> *const () {
        Arc::as_ptr(&self.0).cast()
    }

    /// The same storage, as a value that is counted like any other that threads share.
    pub fn erased(self) -> Arc<dyn Any + Send + Sync> {
        self.0
    }

    pub fn from_erased(value: Arc<dyn Any + Send + Sync>) -> Option<Self> {
        value.downcast().ok().map(Self)
    }

    pub fn len(&self) -> usize {
        self.0.contents.lock().len
    }

    pub fn place(&self) -> Place {
        self.0.place.clone()
    }

    #[inline]
    pub fn class(&self) -> Class {
        self.0.place.class()
    }

    pub fn whole(&self) -> View {
        let contents = self.0.contents.lock();
        View { data: contents.data.clone(), layout: Layout::run(contents.start, contents.len) }
    }

    /// Fails when the storage has shrunk under a tensor.
    #[inline]
    pub fn view(&self, layout: &Layout) -> Result<View> {
        let contents = self.0.contents.lock();
        let (needed, len) = (layout.extent(), contents.len);
        ensure!(needed <= len, "the tensor needs {needed} elements, but its storage has {len}");
        Ok(View {
            data: contents.data.clone(),
            layout: layout.clone().at_offset(contents.start + layout.offset()),
        })
    }

    /// Calls `visit` with the cell of an element, if there is one and it is on the host.
    #[inline]
    pub fn with_host_element<T>(
        &self,
        index: usize,
        visit: impl FnOnce(&Memory, usize) -> T,
    ) -> Option<T> {
        match &*self.0.contents.lock() {
            Contents { data: Data::Host(memory), start, len } if index < *len => {
                Some(visit(memory, start + index))
            }
            _ => None,
        }
    }

    /// Keeps the elements that fit. Memory grows by half at least, so that adding a row at a time
    /// takes time in proportion to the rows.
    pub fn resize(&self, len: usize) -> Result<()> {
        self.resize_unless(len, |present| present == len)
    }

    /// Never shrinks the storage, even if another thread has just grown it further.
    #[inline]
    pub fn grow_to(&self, len: usize) -> Result<()> {
        self.resize_unless(len, |present| present >= len)
    }

    fn resize_unless(&self, len: usize, suits: impl Fn(usize) -> bool) -> Result<()> {
        let old_len = {
            let mut contents = self.0.contents.lock();
            if suits(contents.len) {
                return Ok(());
            }
            ensure!(
                self.0.resizable,
                "this storage is a view of other memory, and cannot be resized"
            );
            let capacity = contents.data.capacity();
            if (capacity / 2..=capacity).contains(&len) {
                contents.data.extend_to(len);
                contents.len = len;
                return Ok(());
            }
            contents.len
        };
        let place = &self.0.place;
        let data = match old_len + old_len / 2 {
            room if old_len < len && len < room => {
                place.allocate_with_room(len, room).or_else(|_| place.allocate(len))?
            }
            _ => place.allocate(len)?,
        };
        let old = self.whole();
        let common = Layout::run(0, len.min(old.count()));
        View { data: data.clone(), layout: common.clone() }.copy_from(&old.with_layout(common))?;
        let mut contents = self.0.contents.lock();
        if !suits(contents.len) {
            *contents = Contents { data, start: 0, len };
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    const PLACE: Place = Place::Host(DType::Int);

    #[test]
    fn growing_by_one_moves_the_elements_rarely() {
        let storage = Storage::new(&PLACE, 1).unwrap();
        let mut moves = 0;
        for len in 2..=100_000 {
            let before = storage.whole().data.capacity();
            storage.resize(len).unwrap();
            storage.whole().set(len - 1, len as f64).unwrap();
            moves += usize::from(storage.whole().data.capacity() != before);
        }
        assert!(moves < 32, "{moves} moves");
        let numbers = storage.whole().numbers().unwrap();
        assert!((2..).zip(&numbers[1..]).all(|(expected, &found)| found == f64::from(expected)));
    }

    #[test]
    fn threads_write_their_own_parts_of_one_storage() {
        let storage = Storage::new(&PLACE, 4000).unwrap();
        thread::scope(|scope| {
            for part in 0..4 {
                let view = storage.view(&Layout::run(1000 * part, 1000)).unwrap();
                scope.spawn(move || view.fill(part as f64).unwrap());
            }
        });
        let numbers = storage.whole().numbers().unwrap();
        assert!(numbers.iter().enumerate().all(|(i, &number)| number == (i / 1000) as f64));
    }

    #[test]
    fn a_resize_on_another_thread_frees_nothing_that_is_in_use() {
        let storage = Storage::new(&PLACE, 100).unwrap();
        storage.whole().fill(7.0).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| (0..2000).for_each(|i| storage.resize(100 + i % 7 * 5000).unwrap()));
            for _ in 0..2000 {
                assert_eq!(
                    storage.view(&Layout::run(0, 100)).unwrap().numbers().unwrap(),
                    [7.0; 100]
                );
            }
        });
    }
}
