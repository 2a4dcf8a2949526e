//! OpenCL objects that release themselves. The `opencl3` wrappers panic when a release fails, as it
//! can after a device is lost, and a second such panic during the first aborts the process.

use std::ffi::c_void;

use opencl3::types::cl_int;

type Raw = *mut c_void;

pub struct Owned {
    raw: Raw,
    release: unsafe fn(Raw) -> Result<(), cl_int>,
}

// SAFETY: OpenCL 1.1 makes every call thread-safe but `clSetKernelArg`, and that is only made with
// the one queue of the kernel's device borrowed mutably.
unsafe impl Send for Owned {}
// SAFETY: as above.
unsafe impl Sync for Owned {}

impl Owned {
    /// # Safety
    /// `raw` must carry one reference, which `release` gives up.
    pub unsafe fn new(raw: Raw, release: unsafe fn(Raw) -> Result<(), cl_int>) -> Self {
        Self { raw, release }
    }

    pub fn get(&self) -> Raw {
        self.raw
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if !super::is_forked() {
            // SAFETY: `new`'s caller paired the object with its function, which runs once.
            let _ = unsafe { (self.release)(self.raw) };
        }
    }
}
