//! The arguments of a kernel.

use std::ffi::c_void;
use std::ptr;

use opencl3::kernel::set_kernel_arg;

use crate::cl::{Buffer, Check, Kernel};
use crate::error::Result;

pub enum Arg<'a> {
    In(&'a Buffer),
    Out(&'a Buffer),
    Uint(u32),
    Float(f32),
    /// Bytes of local memory.
    Local(usize),
    /// A struct of 32-bit fields, by value.
    Words(&'a [u32]),
}

impl Arg<'_> {
    /// A size, stride or offset. Buffers are small enough for these to fit.
    pub fn size(value: usize) -> Self {
        Self::Uint(value as u32)
    }

    pub(super) fn buffer(&self) -> Option<&Buffer> {
        match self {
            Self::In(buffer) | Self::Out(buffer) => Some(buffer),
            _ => None,
        }
    }
}

pub fn set_arg(kernel: &Kernel, index: u32, arg: &Arg) -> Result<()> {
    fn bytes_of<T: ?Sized>(value: &T) -> (usize, *const c_void) {
        (size_of_val(value), ptr::from_ref(value).cast())
    }
    let handle;
    let (size, value) = match arg {
        Arg::In(buffer) | Arg::Out(buffer) => {
            if matches!(arg, Arg::In(_)) {
                buffer.expect_intact()?;
            }
            handle = buffer.handle();
            bytes_of(&handle)
        }
        Arg::Uint(value) => bytes_of(value),
        Arg::Float(value) => bytes_of(value),
        Arg::Local(bytes) => (*bytes, ptr::null()),
        Arg::Words(words) => bytes_of(*words),
    };
    // SAFETY: `value` points to `size` live bytes, which the driver copies, or is null for local
    // memory.
    unsafe { set_kernel_arg(kernel.kernel.get(), index, size, value) }.check("clSetKernelArg")
}
