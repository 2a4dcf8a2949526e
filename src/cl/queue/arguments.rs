//! The arguments of a kernel.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use opencl3::kernel::set_kernel_arg;
use opencl3::memory::{self, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE};
use opencl3::types::cl_mem_flags;

use super::Queue;
use crate::cl::owned::Owned;
use crate::cl::{Allocation, Check};
use crate::error::Result;

#[derive(Clone, Copy)]
pub enum Arg<'a> {
    Buffer(&'a Arc<Allocation>),
    /// A pointer to nothing.
    Null,
    /// A number or a struct, by value.
    Bytes(&'a [u8]),
    /// That many bytes of local memory.
    Local(usize),
    /// A buffer that holds these words.
    Constant(&'a [u32]),
    /// A buffer of that many bytes at least, which all launches share.
    Scratch(usize),
}

/// An argument that outlives the call that gave it.
pub(super) enum Kept {
    Buffer(Arc<Allocation>),
    Bytes(Vec<u8>),
    Constant(Vec<u32>),
    Plain(Arg<'static>),
}

impl Kept {
    pub fn of(arg: Arg) -> Self {
        match arg {
            Arg::Buffer(allocation) => Self::Buffer(Arc::clone(allocation)),
            Arg::Bytes(bytes) => Self::Bytes(bytes.to_vec()),
            Arg::Constant(words) => Self::Constant(words.to_vec()),
            Arg::Null => Self::Plain(Arg::Null),
            Arg::Local(bytes) => Self::Plain(Arg::Local(bytes)),
            Arg::Scratch(bytes) => Self::Plain(Arg::Scratch(bytes)),
        }
    }

    pub fn arg(&self) -> Arg<'_> {
        match self {
            Self::Buffer(allocation) => Arg::Buffer(allocation),
            Self::Bytes(bytes) => Arg::Bytes(bytes),
            Self::Constant(words) => Arg::Constant(words),
            Self::Plain(arg) => *arg,
        }
    }
}

impl Queue {
    /// The queue's own memory, outside the pool.
    pub(super) fn create_buffer(
        &self,
        flags: cl_mem_flags,
        bytes: usize,
        contents: Option<&[u32]>,
    ) -> Result<Owned> {
        let (flags, host) = contents.map_or((flags, ptr::null_mut()), |words| {
            (flags | CL_MEM_COPY_HOST_PTR, words.as_ptr().cast_mut().cast())
        });
        // SAFETY: the driver copies any contents, whose size the caller gave, and the new object is ours.
        let created = unsafe {
            memory::create_buffer(self.context.get(), flags, bytes, host)
                .map(|raw| Owned::new(raw, memory::release_mem_object))
        };
        self.checked(created, "clCreateBuffer", bytes)
    }

    /// A buffer that is made for the launch goes into `table`, which must outlive its enqueueing.
    /// Gives the bytes of a tensor's buffer, and otherwise zero.
    #[inline]
    pub(super) fn set_arg(
        &mut self,
        kernel: &Owned,
        (index, arg): (u32, Arg),
        table: &mut Option<Owned>,
    ) -> Result<usize> {
        let mut handle: *mut c_void = ptr::null_mut();
        let mut buffer = |own| {
            handle = own;
            (size_of_val(&handle), (&raw const handle).cast())
        };
        let (size, value): (usize, *const c_void) = match arg {
            Arg::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            Arg::Local(bytes) => (bytes, ptr::null()),
            Arg::Null => buffer(ptr::null_mut()),
            Arg::Buffer(own) => buffer(own.handle()),
            Arg::Constant(words) => match self.tables.as_mut().and_then(|kept| kept.find(words)) {
                Some(own) => buffer(own.get()),
                None => {
                    let own =
                        self.create_buffer(CL_MEM_READ_ONLY, size_of_val(words), Some(words))?;
                    match &mut self.tables {
                        Some(kept) => buffer(kept.keep(words, own).get()),
                        None => buffer(table.insert(own).get()),
                    }
                }
            },
            Arg::Scratch(bytes) => {
                let scratch = match self.scratch.take().filter(|&(_, size)| size >= bytes) {
                    Some(scratch) => scratch,
                    None => (self.create_buffer(CL_MEM_READ_WRITE, bytes, None)?, bytes),
                };
                buffer(self.scratch.insert(scratch).0.get())
            }
        };
        // SAFETY: `value` points to `size` live bytes, which the driver copies, or is null for local
        // memory.
        unsafe { set_kernel_arg(kernel.get(), index, size, value) }.check("clSetKernelArg")?;
        Ok(if let Arg::Buffer(own) = arg { own.bytes } else { 0 })
    }
}
