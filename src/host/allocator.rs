//! Blocks of host memory. A fresh page costs a fault, which takes longer than most operations on
//! it, so large blocks are kept for the next request of their size, and ask for huge pages.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::ptr::NonNull;

use parking_lot::Mutex;

/// What `calloc` gives, which zeroes fresh pages for nothing. Longer blocks skip to a cache line.
const ALIGNMENT: usize = 16;
const LINE: usize = 64;

/// The system's allocator does well below this.
const LEAST_KEPT: usize = 16 << 10;
const MOST_KEPT: usize = 256 << 20;

/// Initialised bytes from the system's allocator.
struct Allocation(NonNull<u8>, Layout);

// SAFETY: it owns its bytes.
unsafe impl Send for Allocation {}

impl Allocation {
    fn zeroed(bytes: usize) -> Option<Self> {
        let layout = Layout::from_size_align(bytes, ALIGNMENT).ok()?;
        if bytes <= 1024 {
            // glibc's `calloc` passes over its quick lists, and the compiler would make one of this.
            // SAFETY: no block is empty, and all of this one is written.
            return unsafe {
                let start = std::hint::black_box(NonNull::new(alloc::alloc(layout))?);
                start.write_bytes(0, bytes);
                Some(Self(start, layout))
            };
        }
        // SAFETY: no block is empty.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        #[cfg(target_os = "linux")]
        {
            const HUGE_PAGE: usize = 2 << 20;
            let skipped = start.align_offset(HUGE_PAGE);
            let len = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
            // A virtual machine can be slow to find them, which only a large block repays.
            if bytes >= 4 * HUGE_PAGE {
                // SAFETY: the range lies inside the block, and the advice changes no byte.
                unsafe {
                    libc::madvise(start.add(skipped).as_ptr().cast(), len, libc::MADV_HUGEPAGE)
                };
            }
        }
        Some(Self(start, layout))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `zeroed` allocated this, and nothing else frees it.
        unsafe { alloc::dealloc(self.0.as_ptr(), self.1) };
    }
}

struct Spares {
    by_size: BTreeMap<usize, Vec<Allocation>>,
    bytes: usize,
}

/// Never waited for, since in a forked child its holder may be gone.
static SPARES: Mutex<Spares> = Mutex::new(Spares { by_size: BTreeMap::new(), bytes: 0 });

impl Spares {
    fn remove(&mut self, size: usize) -> Option<Allocation> {
        let alike = self.by_size.get_mut(&size)?;
        let spare = alike.pop();
        if alike.is_empty() {
            self.by_size.remove(&size);
        }
        self.bytes -= size;
        spare
    }

    /// If there is none of this size, as many bytes of others go, so spares never raise the peak.
    fn take(&mut self, size: usize) -> Option<Allocation> {
        self.remove(size).or_else(|| {
            let target = self.bytes.saturating_sub(size);
            while self.bytes > target {
                self.remove(*self.by_size.first_key_value()?.0);
            }
            None
        })
    }
}

pub struct Block {
    /// None only while it is dropped.
    allocation: Option<Allocation>,
    start: NonNull<u8>,
    bytes: usize,
}

impl Block {
    /// `bytes` is not zero.
    pub fn new(bytes: usize, zeroed: bool) -> Option<Self> {
        let alignment = if bytes >= 4 * LINE { LINE } else { ALIGNMENT };
        let (mut size, mut spare) = (bytes, None);
        if bytes >= LEAST_KEPT {
            // Sixteen sizes for each doubling.
            size = bytes.checked_next_multiple_of(1 << (bytes.ilog2() - 4))?;
        }
        size = size.checked_add(alignment - ALIGNMENT)?;
        if size >= LEAST_KEPT {
            spare = SPARES.try_lock().and_then(|mut spares| spares.take(size));
        }
        let needs_clearing = zeroed && spare.is_some();
        let allocation = spare.or_else(|| Allocation::zeroed(size))?;
        // SAFETY: the size leaves room for the skipped bytes.
        let start = unsafe { allocation.0.add(allocation.0.align_offset(alignment)) };
        if needs_clearing {
            // SAFETY: as above.
            unsafe { start.write_bytes(0, bytes) };
        }
        Some(Self { allocation: Some(allocation), start, bytes })
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some(allocation) = self.allocation.take()
            && let size @ LEAST_KEPT.. = allocation.1.size()
            && let Some(mut spares) = SPARES.try_lock()
            && spares.bytes + size <= MOST_KEPT
        {
            spares.bytes += size;
            spares.by_size.entry(size).or_default().push(allocation);
        }
    }
}
