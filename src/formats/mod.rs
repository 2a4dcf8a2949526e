//! File formats. `.t7`, HDF5 and Caffe files may outgrow memory, and are read from disk in pieces.
//! The others work on bytes in memory, which the Lua side reads and writes.

pub mod archive;
pub mod caffe;
pub mod elements;
pub mod hdf5;
pub mod onnx;
pub mod picture;
pub mod safetensors;
pub mod t7;

use std::io::Read;

use crate::error::{Result, bail};

/// A Lua string holds less than 2 GB.
const LONGEST_STRING: u64 = 0x7fff_fe00;

pub fn gunzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut plain = Vec::new();
    match flate2::read::MultiGzDecoder::new(bytes).take(LONGEST_STRING).read_to_end(&mut plain) {
        Ok(len) if (len as u64) < LONGEST_STRING => Ok(plain),
        Ok(_) => bail!("the unpacked data is larger than 2 GB"),
        Err(error) => bail!("damaged gzip data: {error}"),
    }
}
