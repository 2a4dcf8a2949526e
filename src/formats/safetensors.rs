//! The header of a safetensors file. The elements follow it without gaps, so they can be streamed.

use std::collections::HashMap;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use crate::error::{Error, Result, ensure};

pub struct Entry {
    pub name: String,
    /// Such as `F32`.
    pub stored: String,
    pub sizes: Vec<usize>,
}

pub struct Header {
    /// In the order of their elements.
    pub entries: Vec<Entry>,
    pub notes: HashMap<String, String>,
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("invalid header: {cause}"))
}

impl Header {
    /// `following` is the number of bytes in the file after `json`.
    pub fn parse(json: &[u8], following: usize) -> Result<Self> {
        let metadata: Metadata = serde_json::from_slice(json).map_err(invalid)?;
        let described = metadata.data_len();
        ensure!(
            described == following,
            "the header describes {described} bytes of data, and there are {following}"
        );
        let entry = |name: String| {
            let info = metadata.info(&name)?;
            Some(Entry { stored: info.dtype.to_string(), sizes: info.shape.clone(), name })
        };
        Ok(Self {
            entries: metadata.offset_keys().into_iter().filter_map(entry).collect(),
            notes: metadata.metadata().clone().unwrap_or_default(),
        })
    }

    /// Everything that precedes the elements: the length, then the JSON, padded to 8 bytes.
    pub fn into_bytes(self) -> Result<Vec<u8>> {
        let (mut infos, mut end) = (Vec::new(), 0);
        for Entry { name, stored, sizes } in self.entries {
            ensure!(name != "__metadata__", "the name '{name}' is reserved");
            let dtype: Dtype = serde_json::from_value(stored.into()).map_err(invalid)?;
            let start = end;
            end += sizes.iter().product::<usize>() * dtype.bitsize() / 8;
            infos.push((name, TensorInfo { dtype, shape: sizes, data_offsets: (start, end) }));
        }
        let notes = Some(self.notes).filter(|notes| !notes.is_empty());
        let metadata = Metadata::new(notes, infos).map_err(invalid)?;
        // Going through a value sorts the keys, so that equal contents give equal files.
        let mut json = serde_json::to_value(metadata).map_err(invalid)?.to_string().into_bytes();
        json.resize(json.len().next_multiple_of(8), b' ');
        Ok([&(json.len() as u64).to_le_bytes(), &json[..]].concat())
    }
}
