//! Memory in huge pages for the buffers of a CPU device. A network touches thousands of small
//! buffers once each, and in ordinary pages it would spend much of its time translating addresses.

use std::ffi::c_void;
use std::sync::Arc;

use memmap2::{MmapMut, MmapRaw};
use opencl3::memory::{self, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR};
use opencl3::types::cl_mem;

use super::DeviceInfo;
use super::owned::Owned;

const HUGE_PAGE: usize = 2 << 20;
/// Buffers up to this size share a chunk. One that outlives its neighbours pins no more than that.
const MAX_SHARED: usize = CHUNK / 8;
const CHUNK: usize = 2 * HUGE_PAGE;
/// Each buffer starts this much further into a page than the one before, so that a loop over
/// several does not meet them all in one cache set. It is a multiple of every driver's alignment.
const STAGGER: usize = 1280;
const PAGE: usize = 4096;

/// A mapping, and the part of it that is still free.
struct Chunk {
    mapping: Arc<MmapRaw>,
    next: usize,
    end: usize,
}

impl Chunk {
    fn new(bytes: usize) -> Option<Self> {
        let mapping = MmapRaw::from(MmapMut::map_anon(bytes.checked_add(HUGE_PAGE)?).ok()?);
        let start = mapping.as_ptr().align_offset(HUGE_PAGE);
        // A last, partial page stays in ordinary pages, so that it wastes nothing.
        #[cfg(target_os = "linux")]
        let _ = mapping.advise_range(memmap2::Advice::HugePage, start, bytes);
        Some(Self { mapping: Arc::new(mapping), next: start, end: start + bytes })
    }

    fn take(&mut self, bytes: usize) -> Option<(Arc<MmapRaw>, usize)> {
        let start = self.next;
        (start + bytes <= self.end).then(|| {
            self.next += bytes + if bytes.is_multiple_of(PAGE) { STAGGER } else { 0 };
            (Arc::clone(&self.mapping), start)
        })
    }
}

#[derive(Default)]
pub struct Arena {
    shared: Option<Chunk>,
    large_buffers: usize,
}

/// The driver calls this, on any thread, once no command uses the buffer.
extern "C" fn let_go(_: cl_mem, mapping: *mut c_void) {
    // SAFETY: the pointer came from `Arc::into_raw`, and each buffer is destroyed once.
    drop(unsafe { Arc::from_raw(mapping.cast_const().cast::<MmapRaw>()) });
}

impl Arena {
    /// None where the driver's own allocation is as good, or is not known to be worse.
    pub fn for_device(info: &DeviceInfo) -> Option<Self> {
        (cfg!(target_os = "linux") && info.is_pocl_cpu()).then(Self::default)
    }

    fn take(&mut self, bytes: usize) -> Option<(Arc<MmapRaw>, usize)> {
        if bytes > MAX_SHARED {
            self.large_buffers += 1;
            let lead = self.large_buffers * STAGGER % PAGE;
            let (mapping, start) = Chunk::new(lead + bytes)?.take(lead + bytes)?;
            return Some((mapping, start + lead));
        }
        let in_open_chunk = self.shared.as_mut().and_then(|chunk| chunk.take(bytes));
        in_open_chunk.or_else(|| self.shared.insert(Chunk::new(CHUNK)?).take(bytes))
    }

    /// None if the system or the driver refuses. The driver may then still find memory itself.
    pub fn create_buffer(&mut self, context: &Owned, bytes: usize) -> Option<Owned> {
        let (mapping, start) = self.take(bytes)?;
        let flags = CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR;
        // SAFETY: the bytes lie inside the mapping, and belong to no other buffer. The new object is
        // ours, and keeps the mapping alive through its destructor. If that cannot be set, the
        // object is released first, and no command has used it.
        unsafe {
            let cells = mapping.as_mut_ptr().add(start).cast();
            let raw = memory::create_buffer(context.get(), flags, bytes, cells).ok()?;
            let buffer = Owned::new(raw, memory::release_mem_object);
            let owner = Arc::as_ptr(&mapping).cast_mut().cast();
            cl3::memory::set_mem_object_destructor_callback(raw, let_go, owner).ok()?;
            let _ = Arc::into_raw(mapping);
            Some(buffer)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_are_aligned_apart_and_inside_their_mappings() {
        let mut arena = Arena::default();
        let sizes = [256, 4096, 100 << 10, MAX_SHARED, MAX_SHARED + 256, 3 * HUGE_PAGE].repeat(12);
        let taken: Vec<_> =
            sizes.iter().map(|&bytes| (arena.take(bytes).unwrap(), bytes)).collect();
        let mut spans = Vec::new();
        for ((mapping, start), bytes) in &taken {
            let address = mapping.as_ptr() as usize + start;
            assert!(start + bytes <= mapping.len() && address.is_multiple_of(256));
            spans.push((address, address + bytes));
        }
        spans.sort_unstable();
        assert!(spans.windows(2).all(|pair| pair[0].1 <= pair[1].0));
    }
}
