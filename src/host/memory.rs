//! Host memory. Lua code reaches it through FFI pointers, and real Torch7 lends its own, so this
//! is part of the Lua boundary. The rest of the crate sees slices of `Cell`s, which may alias.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::ptr::NonNull;

use memmap2::{MmapMut, MmapOptions};
use tempfile::TempPath;

use super::allocator::Block;
use crate::dtype::{DType, Element, with_element};
use crate::error::{Error, Result};
use crate::usage::{self, Counted};

enum Owner {
    Allocator(Block),
    File { _mapping: MmapMut, _name: Option<TempPath> },
    Elsewhere,
}

pub struct Memory {
    start: NonNull<u8>,
    len: usize,
    dtype: DType,
    _owner: Owner,
    _counted: Counted,
}

// SAFETY: nothing but the elements changes after construction, and they are plain numbers for which
// every bit pattern is valid. Threads that write the same cells race for their values, as in
// Torch7. Every access is checked against the length, whatever value an index has come to hold.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

fn dangling() -> NonNull<u8> {
    NonNull::<u64>::dangling().cast()
}

impl Memory {
    fn with_owner(start: NonNull<u8>, len: usize, dtype: DType, owner: Owner) -> Self {
        let bytes = if let Owner::Allocator(block) = &owner { block.bytes() } else { 0 };
        Self { start, len, dtype, _owner: owner, _counted: Counted::new(bytes) }
    }

    pub fn zeroed(dtype: DType, len: usize) -> Result<Self> {
        Self::new(dtype, len, true)
    }

    /// Unless it is `zeroed`, it may hold the elements of a tensor that is gone.
    pub fn new(dtype: DType, len: usize, zeroed: bool) -> Result<Self> {
        if len == 0 {
            return Ok(Self::with_owner(dangling(), 0, dtype, Owner::Elsewhere));
        }
        let refused = || Error::OutOfMemory {
            place: "the host".into(),
            bytes: len as u128 * dtype.bytes() as u128,
            reason: "the system refused".into(),
        };
        let attempt = || Block::new(len.saturating_mul(dtype.bytes()), zeroed);
        usage::collect_if_due();
        let block = attempt().or_else(|| {
            usage::collect();
            attempt()
        });
        let block = block.ok_or_else(refused)?;
        Ok(Self::with_owner(block.start(), len, dtype, Owner::Allocator(block)))
    }

    /// The first `len` elements of a file that has them. Writes reach the file if `shared`. Its
    /// `name`, if given, is removed together with the memory.
    pub fn mapped(
        dtype: DType,
        len: usize,
        file: &File,
        shared: bool,
        name: Option<TempPath>,
    ) -> io::Result<Self> {
        let mut options = MmapOptions::new();
        options.len(len * dtype.bytes());
        // SAFETY: the mapping is only seen as cells of plain numbers, so others may write the file.
        let mut mapping =
            unsafe { if shared { options.map_mut(file) } else { options.map_copy(file) } }?;
        let start = NonNull::new(mapping.as_mut_ptr()).unwrap_or_else(dangling);
        Ok(Self::with_owner(start, len, dtype, Owner::File { _mapping: mapping, _name: name }))
    }

    /// # Safety
    /// Unless it is null, `start` must point to `len` aligned, writable elements that outlive the
    /// result.
    pub unsafe fn borrowed(dtype: DType, start: *mut u8, len: usize) -> Self {
        match NonNull::new(start) {
            Some(start) => Self::with_owner(start, len, dtype, Owner::Elsewhere),
            None => Self::with_owner(dangling(), 0, dtype, Owner::Elsewhere),
        }
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn cells<T: Element>(&self) -> &[Cell<T>] {
        assert_eq!(T::DTYPE, self.dtype, "wrong element type");
        // SAFETY: `start` points to `len` initialised elements of this type, and `Cell<T>` has
        // the layout of `T`. Cells allow writes through other references.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr().cast(), self.len) }
    }

    pub fn address(&self, index: usize) -> *mut u8 {
        self.start.as_ptr().wrapping_add(index * self.dtype.bytes())
    }

    #[inline]
    pub fn addresses(&self) -> std::ops::Range<usize> {
        self.address(0).addr()..self.address(self.len).addr()
    }

    #[inline]
    pub fn get(&self, index: usize) -> f64 {
        with_element!(self.dtype, T => self.cells::<T>()[index].get().to_f64())
    }

    #[inline]
    pub fn set(&self, index: usize, value: f64) {
        with_element!(self.dtype, T => self.cells::<T>()[index].set(T::from_f64(value)));
    }
}
