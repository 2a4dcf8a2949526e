//! A damaged size must not be believed before memory is taken for it.

use std::fs;
use std::path::Path;

use rust_hdf5::H5Dataset;

use super::Region;
use crate::error::{Result, ensure};

/// Above deflate's limit of 1032 to 1.
const BEST_COMPRESSION: u64 = 2048;
/// Chunks that were never written take no room, so a dataset may have this many bytes in any file.
const ALWAYS_PLAUSIBLE: u64 = 1 << 28;
/// The bytes that a string takes in memory beyond its own.
const STRING_OVERHEAD: u64 = 128;
/// Each chunk takes time, and a written one takes bytes of its file. Any file may claim this many.
const FEW_CHUNKS: u64 = 1 << 16;
/// A smaller chunk is not worth checking.
const LARGE_CHUNK: u64 = 1 << 24;

fn room_in(path: &Path) -> u64 {
    fs::metadata(path).map_or(u64::MAX, |status| status.len())
}

fn expect_room(path: &Path, dataset: &H5Dataset, what: &str, bytes: u64) -> Result<()> {
    let room = room_in(path);
    let ratio = if dataset.is_chunked() { BEST_COMPRESSION } else { 1 };
    ensure!(
        bytes / ratio <= room,
        "{what} claims {bytes} bytes in a file of {room}, so it is damaged or mostly unwritten"
    );
    Ok(())
}

/// Before all `count` elements of a dataset are read.
pub fn check_whole(path: &Path, dataset: &H5Dataset, count: u64, are_numbers: bool) -> Result<()> {
    let size = dataset.element_size() as u64;
    let in_memory = if are_numbers { size } else { size + STRING_OVERHEAD };
    if count.saturating_mul(in_memory) > ALWAYS_PLAUSIBLE {
        expect_room(path, dataset, "it", count.saturating_mul(size))?;
    }
    if let Some(chunk) = dataset.chunk_dims() {
        let chunks = count / Region::whole(chunk).count().max(1);
        ensure!(
            chunks <= FEW_CHUNKS || chunks <= room_in(path),
            "its file is too small for {chunks} chunks, so it is damaged or mostly unwritten"
        );
    }
    Ok(())
}

/// The crate ends the process if it cannot allocate a chunk, and holds two to undo a filter.
pub fn check_chunk(path: &Path, dataset: &H5Dataset) -> Result<()> {
    let Some(chunk) = dataset.chunk_dims() else { return Ok(()) };
    let bytes = Region::whole(chunk).count().saturating_mul(dataset.element_size() as u64);
    if bytes > LARGE_CHUNK {
        expect_room(path, dataset, "a chunk", bytes)?;
        let mut trial = Vec::<u8>::new();
        let fits = trial.try_reserve_exact(bytes.saturating_mul(2) as usize).is_ok();
        std::hint::black_box(trial);
        ensure!(fits, "not enough memory for a chunk of {bytes} bytes");
    }
    Ok(())
}
