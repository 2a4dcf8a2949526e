//! Uploads through pinned memory, which a GPU reads by itself while the host goes on.
//!
//! On a card with its own memory, a large piece crosses the bus on a second queue, while the first
//! computes. It cannot go straight to its buffer, which earlier kernels may still use. So it *lands*
//! in a buffer of its own, and the first queue copies it from there when its turn comes.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use opencl3::command_queue;
use opencl3::memory::{CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

use super::events::{status, wait_for};
use super::transfers::{TO_DEVICE, write_buffer};
use super::{Event, Queue, adopt, create_queue};
use crate::cl::owned::Owned;
use crate::cl::{Allocation, Check, is_forked};
use crate::dtype::DType;
use crate::error::Result;
use crate::host::{self, Array, Memory};
use crate::layout::Layout;
use crate::usage;

const CHUNK: usize = 4 << 20;
const MAX_CHUNKS: u64 = 64;
/// Landings take at most this part of the device's memory.
const MEMORY_SHARE: u64 = 32;
/// A smaller piece crosses sooner than one queue can signal another.
const MIN_LANDED: usize = 1 << 20;
const ALIGNMENT: usize = 256;

/// Pinned memory that is filled from its start, and used again when the device has read it all.
struct Chunk {
    side: Arc<Owned>,
    pinned: Owned,
    /// Of its mapping, which lasts as long as it does.
    address: usize,
    used: usize,
    landing: Option<Owned>,
    /// The last command that reads it, or its landing.
    last: Option<Arc<Event>>,
}

impl Drop for Chunk {
    fn drop(&mut self) {
        if !is_forked() {
            let (side, address) = (self.side.get(), self.address as *mut c_void);
            // SAFETY: the address is the mapping's. A chunk is dropped when the first queue is done
            // with it, and the second runs in order.
            let unmapped = unsafe {
                let waits = ptr::null();
                command_queue::enqueue_unmap_mem_object(side, self.pinned.get(), address, 0, waits)
            };
            let _ = (unmapped.map(adopt), command_queue::finish(side));
        }
    }
}

pub struct Staging {
    /// The second queue, once there is a chunk.
    side: Option<Arc<Owned>>,
    /// The least recently used first.
    chunks: VecDeque<Chunk>,
    most: usize,
    lands: bool,
}

impl Staging {
    pub fn new(memory_limit: u64, is_integrated: bool) -> Self {
        let affordable = memory_limit / MEMORY_SHARE / CHUNK as u64;
        let (most, lands) = (affordable.clamp(2, MAX_CHUNKS) as usize, affordable >= 2);
        Self { side: None, chunks: VecDeque::new(), most, lands: lands && !is_integrated }
    }

    /// The first queue must have drained.
    pub fn release_memory(&mut self) {
        self.chunks.clear();
    }
}

impl Queue {
    /// Whether no upload waits, whatever its size.
    pub fn is_staging(&self) -> bool {
        self.staging.is_some()
    }

    fn staging(&mut self) -> &mut Staging {
        self.staging.as_mut().expect("only a queue that stages comes here")
    }

    fn new_chunk(&mut self) -> Result<Chunk> {
        let known = self.staging().side.clone();
        let side = known.map_or_else(|| create_queue(&self.context, self.info, false), Ok)?;
        self.staging().side = Some(Arc::clone(&side));
        let pinned = self.create_buffer(CL_MEM_READ_ONLY | CL_MEM_ALLOC_HOST_PTR, CHUNK, None)?;
        let mut address = ptr::null_mut();
        // SAFETY: the range is the whole buffer.
        let mapped = unsafe {
            let (queue, memory, at, waits) = (side.get(), pinned.get(), &mut address, ptr::null());
            let (blocks, flags) = (CL_BLOCKING, CL_MAP_WRITE);
            command_queue::enqueue_map_buffer(queue, memory, blocks, flags, 0, CHUNK, at, 0, waits)
        };
        status(&adopt(self.checked(mapped, "clEnqueueMapBuffer", CHUNK)?))?;
        Ok(Chunk { side, pinned, address: address as usize, used: 0, landing: None, last: None })
    }

    /// Takes out a chunk with that much room. If the device has yet to read them all, it pauses.
    /// None if the system has no memory to pin.
    fn take_chunk(&mut self, bytes: usize) -> Result<Option<Chunk>> {
        let Staging { chunks, most, .. } = self.staging();
        if chunks.back().is_some_and(|chunk| chunk.used + bytes <= CHUNK) {
            return Ok(chunks.pop_back());
        }
        let has_room = chunks.len() < *most;
        let may_run = |event: &Arc<Event>| !matches!(status(event), Ok(true));
        let reader = chunks.front().and_then(|oldest| oldest.last.clone()).filter(may_run);
        if has_room
            && (chunks.is_empty() || reader.is_some())
            && let Ok(chunk) = self.new_chunk()
        {
            return Ok(Some(chunk));
        }
        if let Some(reader) = reader {
            self.stats.pauses += 1;
            self.flush()?;
            self.awaited(wait_for(&reader))?;
        }
        let mut oldest = self.staging().chunks.pop_front();
        oldest.iter_mut().for_each(|chunk| chunk.used = 0);
        Ok(oldest)
    }

    /// Starts the first bytes of a chunk on their way to its landing, and gives the event of that.
    fn land(&mut self, chunk: &mut Chunk, bytes: usize) -> Result<Arc<Event>> {
        let known = chunk.landing.take();
        let landing =
            known.map_or_else(|| self.create_buffer(CL_MEM_READ_WRITE, CHUNK, None), Ok)?;
        let (side, source) = (chunk.side.get(), chunk.address as *const u8);
        // SAFETY: both sides hold the bytes, and `last` keeps the chunk from changing meanwhile.
        let written =
            unsafe { write_buffer(side, (landing.get(), 0), source, bytes, CL_NON_BLOCKING) };
        let event = adopt(self.checked(written, "clEnqueueWriteBuffer", bytes)?);
        (chunk.landing, chunk.last) = (Some(landing), Some(Arc::clone(&event)));
        // A command may await one of another queue only if that has been flushed.
        command_queue::flush(side).check("clFlush").map(|()| event)
    }

    /// Sends bytes of a chunk, from `at`, to `start` in a buffer.
    fn send_piece(
        &mut self,
        (chunk, at): (&mut Chunk, usize),
        (target, start): (&Allocation, usize),
        bytes: usize,
        lands: bool,
    ) -> Result<()> {
        let source = (chunk.address + at) as *const u8;
        // Without memory for a landing, the piece can still go the direct way.
        let landed = lands.then(|| self.land(chunk, bytes).ok()).flatten();
        let event = match landed.zip(chunk.landing.as_ref()) {
            Some((arrival, landing)) => {
                let (from, to, waits) = (landing.get(), target.handle(), [arrival.get()]);
                // SAFETY: both buffers hold the bytes, and the list outlives the call.
                let copy = |queue| unsafe {
                    let waits = waits.as_ptr();
                    command_queue::enqueue_copy_buffer(queue, from, to, 0, start, bytes, 1, waits)
                };
                let event = self.submit("clEnqueueCopyBuffer", TO_DEVICE, bytes, copy)?;
                self.unchecked.push_back(arrival);
                event
            }
            None => {
                // SAFETY: both sides hold the bytes, and `last` keeps the chunk from changing.
                let write = |queue| unsafe {
                    write_buffer(queue, (target.handle(), start), source, bytes, CL_NON_BLOCKING)
                };
                self.submit("clEnqueueWriteBuffer", TO_DEVICE, bytes, write)?
            }
        };
        chunk.last = Some(Arc::clone(&event));
        self.queued(event, Some(bytes as u64))
    }

    /// Starts a write of a run of host elements, as `dtype`, from element `offset` of a buffer that
    /// has room for them. The source may then change. False if no memory could be pinned.
    pub(super) fn write_pinned(
        &mut self,
        (target, offset, dtype): (&Allocation, usize, DType),
        source: Array,
    ) -> Result<bool> {
        let (count, size) = (source.layout.count(), dtype.bytes());
        for first in (0..count).step_by(CHUNK / size) {
            let len = (count - first).min(CHUNK / size);
            // A landing serves one piece at a time, since two queues must not use it at once.
            let lands = len * size >= MIN_LANDED && self.staging().lands;
            let room = if lands { CHUNK } else { (len * size).next_multiple_of(ALIGNMENT) };
            let Some(mut chunk) = self.take_chunk(room)? else { return Ok(false) };
            let at = chunk.used;
            chunk.used += room;
            // SAFETY: that part of the mapping is aligned, and no command reads it.
            let pinned = unsafe { Memory::borrowed(dtype, (chunk.address + at) as *mut u8, len) };
            let (to, from) =
                (Layout::run(0, len), Layout::run(source.layout.offset() + first, len));
            usage::without_collecting(|| {
                host::copy(Array::new(&pinned, &to), Array::new(source.memory, &from));
            });
            let place = (target, (offset + first) * size);
            let sent = self.send_piece((&mut chunk, at), place, len * size, lands);
            self.staging().chunks.push_back(chunk);
            sent?;
        }
        Ok(true)
    }
}
