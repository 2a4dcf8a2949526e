//! Writes tensors as datasets. While a file is being written, asking the crate for a dataset's type
//! or chunk takes time in proportion to the number of datasets, so small writes do not.

use rust_hdf5::{DatatypeMessage as Stored, H5Dataset, H5Type};

use super::{File, Kind, Region, with_transfer_type};
use crate::dtype::DType;
use crate::error::{Result, Shape, ensure};
use crate::host::{self, Array, Cursor};

/// How a new dataset is stored. It is contiguous if `chunk` is empty.
pub struct Storage {
    pub chunk: Vec<u64>,
    pub deflate: Option<u32>,
}

fn shape_of(source: Array) -> Vec<u64> {
    match source.layout.sizes() {
        [] => vec![0],
        sizes => sizes.iter().map(|&size| size as u64).collect(),
    }
}

fn stored_as(dtype: DType) -> Stored {
    match dtype {
        DType::Byte => u8::hdf5_type(),
        DType::Char => i8::hdf5_type(),
        DType::Short => i16::hdf5_type(),
        DType::Int => i32::hdf5_type(),
        DType::Long => i64::hdf5_type(),
        DType::Half => Stored::f16_type(),
        DType::Float => f32::hdf5_type(),
        DType::Double => f64::hdf5_type(),
    }
}

fn store(dataset: &H5Dataset, source: Array, region: &Region) -> Result<()> {
    let mut cursor = Cursor::new(source);
    for piece in region.pieces(|| dataset.chunk_dims()) {
        with_transfer_type!(source.memory.dtype(), T => {
            let mut values = host::vector(T::default(), piece.count() as usize)?;
            cursor.read(&mut values);
            dataset.write_slice(&piece.starts, &piece.counts, &values)?;
        });
    }
    Ok(())
}

impl File {
    pub fn write(&self, name: &str, source: Array, storage: &Storage) -> Result<()> {
        self.expect_writable()?;
        ensure!(self.kind(name)?.is_none(), "it exists already");
        let shape = shape_of(source);
        let stored = stored_as(source.memory.dtype());
        let mut builder = self.inner.new_dataset::<u8>().datatype(stored).shape(&shape);
        if !storage.chunk.is_empty() {
            let (given, rank) = (storage.chunk.len(), shape.len());
            ensure!(given == rank, "the chunk has {given} dimensions, and the data {rank}");
            let fit = |(&chunk, &size): (&u64, &u64)| chunk.min(size).max(1);
            let chunk: Vec<_> = storage.chunk.iter().zip(&shape).map(fit).collect();
            let mut limits: Vec<_> = shape.iter().copied().map(Some).collect();
            limits[0] = None;
            builder = builder.chunk(&chunk).max_shape(&limits);
        }
        if let Some(level) = storage.deflate {
            ensure!(!storage.chunk.is_empty(), "setDeflate needs setChunked");
            builder = builder.deflate(level);
        }
        store(&builder.create(name)?, source, &Region::whole(shape))
    }

    pub fn append(&self, name: &str, source: Array) -> Result<()> {
        self.expect_writable()?;
        ensure!(self.kind(name)? == Some(Kind::Dataset), "there is no such dataset to append to");
        let dataset = self.open_dataset(name)?;
        ensure!(dataset.is_chunked(), "only a dataset that was written in chunks can grow");
        let (before, mut region) = (dataset.shape()?, Region::whole(shape_of(source)));
        if region.count() == 0 {
            return Ok(());
        }
        ensure!(
            before.get(1..) == region.counts.get(1..),
            "cannot append {} to {}",
            Shape(region.sizes()),
            Shape(Region::whole(before).sizes())
        );
        region.starts[0] = before[0];
        let mut after = before.clone();
        after[0] = after[0].saturating_add(region.counts[0]);
        dataset.extend(&after)?;
        store(&dataset, source, &region).inspect_err(|_| _ = dataset.set_extent(&before))
    }
}
