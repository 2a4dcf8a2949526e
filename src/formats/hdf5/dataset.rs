//! Reads a dataset, whole or in part.

use std::sync::Arc;

use rust_hdf5::{DatatypeMessage as Stored, H5Dataset, ReadNumeric};

use super::{File, Region, limits, with_transfer_type};
use crate::dtype::{DType, Element};
use crate::error::{Error, Result, bail, ensure};
use crate::host::{Array, Cursor, Position};
use crate::interrupt;
use crate::layout::Layout;
use crate::tensor::Tensor;
use crate::view::Place;

/// Strings and references are in row-major order.
pub enum Contents {
    Numbers(Tensor),
    Strings(Vec<Vec<u8>>),
    /// The names of other objects in the file, as in MATLAB's cell arrays.
    References(Vec<Option<String>>),
}

pub struct Dataset {
    inner: Arc<H5Dataset>,
    stored: Stored,
}

impl Dataset {
    pub(super) fn new(inner: Arc<H5Dataset>) -> Result<Self> {
        Ok(Self { stored: inner.datatype()?, inner })
    }

    pub fn shape(&self) -> Result<Vec<u64>> {
        Ok(if self.inner.is_null() { vec![0] } else { self.inner.shape()? })
    }

    /// The tensor type that torch-hdf5 gives, which goes by width alone, and the type that holds
    /// the values which that one does not.
    pub fn dtypes(&self) -> Result<(DType, Option<DType>)> {
        let number = if let Stored::Enum { base, .. } = &self.stored { base } else { &self.stored };
        Ok(match *number {
            Stored::FixedPoint { size: 1, signed, .. } => {
                (DType::Byte, signed.then_some(DType::Char))
            }
            Stored::FixedPoint { size: 2, signed, .. } => {
                (DType::Short, (!signed).then_some(DType::Int))
            }
            Stored::FixedPoint { size: 4, signed, .. } => {
                (DType::Int, (!signed).then_some(DType::Long))
            }
            Stored::FixedPoint { size: 8, .. } => (DType::Long, None),
            Stored::FloatingPoint { size: 2, .. } => (DType::Half, None),
            Stored::FloatingPoint { size: 4, .. } => (DType::Float, None),
            Stored::FloatingPoint { size: 8, .. } => (DType::Double, None),
            _ => bail!("no tensor holds elements of type {}", self.stored),
        })
    }

    /// Reads a region that lies inside the dataset, or else all of it.
    pub fn read(&self, file: &File, region: Option<Region>) -> Result<Contents> {
        let (whole, are_numbers) = (Region::whole(self.shape()?), self.dtypes().is_ok());
        if region.is_none() || !are_numbers {
            limits::check_whole(&file.path, &self.inner, whole.count(), are_numbers)?;
        }
        let region = region.unwrap_or(whole);
        Ok(match self.stored {
            Stored::FixedString { .. } | Stored::VarLenString { .. } => {
                Contents::Strings(self.read_strings(&region)?)
            }
            Stored::Reference { .. } => {
                let references = self.inner.read_references()?;
                let names = references.iter().map(|target| target.path().map(String::from));
                Contents::References(self.pick(&names.collect::<Vec<_>>(), &region)?)
            }
            _ => Contents::Numbers(self.read_numbers(&region)?),
        })
    }

    fn read_numbers(&self, region: &Region) -> Result<Tensor> {
        let read_as = |dtype: DType| {
            let tensor = Tensor::new(Place::Host(dtype), &region.sizes())?;
            let view = tensor.contents()?;
            with_transfer_type!(dtype, T => self.fill::<T>(view.host(), region))?;
            Ok(tensor)
        };
        // The crate refuses a value that does not fit. Any other failure comes again.
        match self.dtypes()? {
            (usual, Some(wider)) => read_as(usual).or_else(|error| match error {
                Error::Invalid(_) => read_as(wider),
                _ => Err(error),
            }),
            (usual, None) => read_as(usual),
        }
    }

    fn fill<T: Element + ReadNumeric>(&self, out: Array, region: &Region) -> Result<()> {
        let mut cursor = Cursor::new(out);
        for piece in region.pieces(|| self.inner.chunk_dims()) {
            interrupt::check()?;
            let mut values: Vec<T> = match piece.counts.is_empty() {
                true => self.inner.read_numeric_as(),
                false => self.inner.read_numeric_slice_as(&piece.starts, &piece.counts),
            }?;
            cursor.write(&mut values);
        }
        Ok(())
    }

    fn read_strings(&self, region: &Region) -> Result<Vec<Vec<u8>>> {
        if region.count() == 0 {
            return Ok(Vec::new());
        }
        if let Ok(strings) = self.inner.read_strings_slice(&region.starts, &region.counts) {
            return Ok(strings.into_iter().map(String::into_bytes).collect());
        }
        // Lua's strings need not be in the encoding that the file declares, but the crate gives
        // plain bytes only for a whole dataset.
        let Stored::FixedString { size, .. } = self.stored else {
            return self.pick(&self.inner.read_vlen_bytes()?, region);
        };
        let trim = |padded: &[u8]| {
            padded[..padded.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)].to_vec()
        };
        let bytes = self.inner.read_raw_bytes()?;
        self.pick(&bytes.chunks(size.max(1) as usize).map(trim).collect::<Vec<_>>(), region)
    }

    /// The region's share of all the elements.
    fn pick<T: Clone>(&self, all: &[T], region: &Region) -> Result<Vec<T>> {
        let whole = Region::whole(self.shape()?);
        ensure!(all.len() as u64 == whole.count(), "its elements do not match its size");
        if all.is_empty() {
            return Ok(Vec::new());
        }
        let mut layout = Layout::contiguous(&whole.sizes(), 0)?;
        for (dim, (&start, &count)) in region.starts.iter().zip(&region.counts).enumerate() {
            layout = layout.narrow(dim, start as usize, count as usize);
        }
        let mut position = Position::new(&layout);
        Ok((0..layout.count()).map(|_| all[position.next_cell()].clone()).collect())
    }
}
