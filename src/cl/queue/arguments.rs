//! The arguments of a kernel.

use std::ffi::c_void;
use std::ptr;

use opencl3::kernel::set_kernel_arg;

use crate::cl::{Buffer, Check, Kernel};
use crate::error::Result;

#[derive(Clone, Copy)]
pub enum Arg<'a> {
    Buffer(&'a Buffer),
    /// A number or a struct, by value.
    Bytes(&'a [u8]),
    /// That many bytes of local memory.
    Local(usize),
}

pub fn set_arg(kernel: &Kernel, index: u32, arg: Arg) -> Result<()> {
    let handle;
    let (size, value): (usize, *const c_void) = match arg {
        Arg::Buffer(buffer) => {
            handle = buffer.handle();
            (size_of_val(&handle), ptr::from_ref(&handle).cast())
        }
        Arg::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
        Arg::Local(bytes) => (bytes, ptr::null()),
    };
    // SAFETY: `value` points to `size` live bytes, which the driver copies, or is null for local
    // memory.
    unsafe { set_kernel_arg(kernel.kernel.get(), index, size, value) }.check("clSetKernelArg")
}
