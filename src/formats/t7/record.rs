//! How values, class names and tensors' layouts are stored.

use super::Codec;
use crate::dtype::DType;
use crate::error::{Result, bail, ensure};
use crate::host;

const NIL: usize = 0;
const NUMBER: usize = 1;
const STRING: usize = 2;
const TABLE: usize = 3;
const OBJECT: usize = 4;
const BOOLEAN: usize = 5;
/// The oldest form of a function, which has no index.
const UNSHARED_FUNCTION: usize = 6;
const LISTED_FUNCTION: usize = 7;
const FUNCTION: usize = 8;

/// A Lua number counts no further.
const MOST_ELEMENTS: f64 = (1u64 << 53) as f64;

/// A value that holds no others.
pub enum Plain {
    Nil,
    Number(f64),
    String(Vec<u8>),
    Boolean(bool),
}

pub enum Item {
    Plain(Plain),
    /// The start of a table, object or function. Its contents follow, unless the index is known.
    Compound {
        tag: usize,
        index: Option<f64>,
    },
}

impl Codec {
    pub fn read_item(&mut self) -> Result<Item> {
        let stored = self.read_number(DType::Int)?;
        Ok(match stored as i64 as usize {
            NIL => Item::Plain(Plain::Nil),
            NUMBER => Item::Plain(Plain::Number(self.read_number(DType::Double)?)),
            STRING => Item::Plain(Plain::String(self.read_string("a string")?)),
            BOOLEAN => Item::Plain(Plain::Boolean(self.read_number(DType::Int)? == 1.0)),
            tag @ UNSHARED_FUNCTION => Item::Compound { tag, index: None },
            tag @ (TABLE | OBJECT | LISTED_FUNCTION | FUNCTION) => {
                Item::Compound { tag, index: Some(self.read_number(DType::Int)?) }
            }
            _ => bail!("unknown type tag {stored}: not a Torch7 object"),
        })
    }

    pub fn write_plain(&mut self, value: &Plain) -> Result<()> {
        let (tag, number) = match *value {
            Plain::Nil => (NIL, None),
            Plain::Number(number) => (NUMBER, Some((DType::Double, number))),
            Plain::String(_) => (STRING, None),
            Plain::Boolean(truth) => (BOOLEAN, Some((DType::Int, truth.into()))),
        };
        self.write_number(DType::Int, tag as f64)?;
        number.map(|(dtype, number)| self.write_number(dtype, number)).transpose()?;
        if let Plain::String(bytes) = value { self.write_string(bytes) } else { Ok(()) }
    }

    /// The number of pairs in a table.
    pub fn read_table_length(&mut self) -> Result<usize> {
        let count = self.read_number(DType::Int)?;
        self.expect(DType::Int, count, "a table")
    }

    pub fn read_storage_length(&mut self, dtype: DType) -> Result<usize> {
        let count = self.read_number(DType::Long)?;
        self.expect(dtype, count, "a storage")
    }

    /// An object's class and version. Files from before versions existed have only the name.
    pub fn read_class(&mut self) -> Result<(Vec<u8>, f64)> {
        let first = self.read_string("a class version")?;
        let version = first.strip_prefix(b"V ").and_then(|rest| str::from_utf8(rest).ok());
        match version.and_then(|version| version.trim().parse().ok()) {
            Some(version) => Ok((self.read_string("a class name")?, version)),
            None => Ok((first, 0.0)),
        }
    }

    fn read_shape(&mut self, rank: f64) -> Result<Vec<f64>> {
        let mut longs = host::vector([0; 8], self.expect(DType::Long, rank, "a shape")?)?;
        self.read(DType::Long, longs.as_flattened_mut())?;
        Ok(longs.into_iter().map(|long| i64::from_ne_bytes(long) as f64).collect())
    }

    pub fn read_layout(&mut self) -> Result<StoredLayout> {
        let rank = self.read_number(DType::Int)?;
        let (sizes, strides) = (self.read_shape(rank)?, self.read_shape(rank)?);
        Ok(StoredLayout { sizes, strides, offset: self.read_number(DType::Long)? })
    }

    /// `offset` counts from 0.
    pub fn write_layout(
        &mut self,
        sizes: &[usize],
        strides: &[usize],
        offset: usize,
    ) -> Result<()> {
        self.write_number(DType::Int, sizes.len() as f64)?;
        for shape in [sizes, strides] {
            let longs: Vec<_> = shape.iter().map(|&long| (long as i64).to_ne_bytes()).collect();
            self.write(DType::Long, longs.as_flattened())?;
        }
        self.write_number(DType::Long, offset as f64 + 1.0).map(drop)
    }
}

/// A tensor's layout as a file gives it, unchecked.
pub struct StoredLayout {
    pub sizes: Vec<f64>,
    pub strides: Vec<f64>,
    /// From 1.
    pub offset: f64,
}

impl StoredLayout {
    /// Checks the layout, and returns the size of the storage that it needs. That is zero for a
    /// tensor without elements.
    pub fn extent(&self) -> Result<f64> {
        let (mut count, mut last) = (if self.sizes.is_empty() { 0.0 } else { 1.0 }, self.offset);
        for (dim, (&size, &stride)) in (1..).zip(self.sizes.iter().zip(&self.strides)) {
            ensure!(
                size >= 0.0 && (0.0..MOST_ELEMENTS).contains(&stride),
                "dimension {dim} of a tensor has size {size} and stride {stride}"
            );
            (count, last) = (count * size, last + (size - 1.0) * stride);
            ensure!(count < MOST_ELEMENTS, "a tensor has 2^53 elements or more");
        }
        ensure!(self.offset >= 1.0, "a tensor has the storage offset {}", self.offset);
        Ok(if count > 0.0 { last } else { 0.0 })
    }
}
