//! File formats. `.t7`, HDF5 and Caffe files may outgrow memory, and are read from disk in pieces.
//! The others work on bytes in memory, which the Lua side reads and writes.

pub mod caffe;
pub mod elements;
pub mod hdf5;
pub mod picture;
pub mod safetensors;
pub mod t7;

use std::io::Read;

use crate::error::{Result, bail};

pub fn gunzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut plain = Vec::new();
    // A Lua string holds less than 2 GB.
    let limit = 0x7fff_fe00;
    match flate2::read::MultiGzDecoder::new(bytes).take(limit).read_to_end(&mut plain) {
        Ok(len) if (len as u64) < limit => Ok(plain),
        Ok(_) => bail!("the unpacked data is larger than 2 GB"),
        Err(error) => bail!("damaged gzip data: {error}"),
    }
}
