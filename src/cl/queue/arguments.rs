//! The arguments of a kernel.

use std::ffi::c_void;
use std::ptr;

use opencl3::kernel::set_kernel_arg;
use opencl3::memory::{self, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE};

use super::Queue;
use crate::cl::owned::Owned;
use crate::cl::{Buffer, Check, Kernel};
use crate::error::Result;

#[derive(Clone, Copy)]
pub enum Arg<'a> {
    Buffer(&'a Buffer),
    /// A pointer to nothing.
    Null,
    /// A number or a struct, by value.
    Bytes(&'a [u8]),
    /// That many bytes of local memory.
    Local(usize),
    /// A new buffer that holds these words.
    Constant(&'a [u32]),
    /// A buffer of that many bytes at least, which all launches share.
    Scratch(usize),
}

impl Queue {
    fn create_buffer(&self, bytes: usize, contents: Option<&[u32]>) -> Result<Owned> {
        let (flags, host) = contents.map_or((CL_MEM_READ_WRITE, ptr::null_mut()), |words| {
            (CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, words.as_ptr().cast_mut().cast())
        });
        // SAFETY: the driver copies any contents, whose size the caller gave, and the new object is ours.
        let created = unsafe {
            memory::create_buffer(self.context.get(), flags, bytes, host)
                .map(|raw| Owned::new(raw, memory::release_mem_object))
        };
        created.check("clCreateBuffer")
    }

    /// A buffer that is made for the launch goes into `table`, which must outlive its enqueueing.
    #[inline]
    pub(super) fn set_arg(
        &mut self,
        kernel: &Kernel,
        (index, arg): (u32, Arg),
        table: &mut Option<Owned>,
    ) -> Result<()> {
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
            Arg::Constant(words) => {
                buffer(table.insert(self.create_buffer(size_of_val(words), Some(words))?).get())
            }
            Arg::Scratch(bytes) => {
                let scratch = match self.scratch.take().filter(|&(_, size)| size >= bytes) {
                    Some(scratch) => scratch,
                    None => (self.create_buffer(bytes, None)?, bytes),
                };
                buffer(self.scratch.insert(scratch).0.get())
            }
        };
        // SAFETY: `value` points to `size` live bytes, which the driver copies, or is null for local
        // memory.
        unsafe { set_kernel_arg(kernel.kernel.get(), index, size, value) }.check("clSetKernelArg")
    }
}
