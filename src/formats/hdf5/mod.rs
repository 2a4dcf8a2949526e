//! HDF5 files, over the `rust-hdf5` crate.

mod dataset;
pub mod handles;
mod limits;
mod region;
mod writing;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use rust_hdf5::{H5Dataset, H5File, Hdf5Error, LibverBound};

use crate::error::{Error, Result, bail, ensure};
use crate::host::Process;
pub use dataset::{Contents, Dataset};
pub use region::Region;
pub use writing::Storage;

/// An open dataset keeps its index and its latest chunks, so only this many stay open.
const MOST_OPEN_DATASETS: usize = 16;

/// Evaluates the body with the alias as the crate's type for a `DType`. It has none for halves.
macro_rules! with_transfer_type {
    ($dtype:expr, $alias:ident => $body:expr) => {
        with_transfer_type!($dtype, $alias => $body;
            Byte u8, Char i8, Short i16, Int i32, Long i64, Half f32, Float f32, Double f64)
    };
    ($dtype:expr, $alias:ident => $body:expr; $($name:ident $rust:ty),+) => {
        match $dtype {
            $(DType::$name => { type $alias = $rust; $body })+
        }
    };
}
use with_transfer_type;

impl From<Hdf5Error> for Error {
    fn from(error: Hdf5Error) -> Self {
        // The crate names each of its layers that an error has passed.
        let layers = ["hdf5-io error: ", "I/O error: ", "invalid state: ", "invalid data: "];
        let message = layers.iter().fold(error.to_string(), |text, layer| text.replace(layer, ""));
        Self::Invalid(message.replace("format error: ", "damaged or not HDF5: "))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    Update,
    Create,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Group,
    Dataset,
}

/// Changes when a file does.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    len: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let status = fs::metadata(path).ok()?;
        Some(Self { len: status.len(), modified: status.modified().ok() })
    }
}

pub struct File {
    inner: H5File,
    path: PathBuf,
    stamp: Option<Stamp>,
    owner: Process,
    datasets: Mutex<HashMap<String, Arc<H5Dataset>>>,
}

fn is_absent(error: &Hdf5Error) -> bool {
    matches!(error, Hdf5Error::NotFound(_) | Hdf5Error::DanglingLink { .. })
}

impl File {
    fn open(path: PathBuf, mode: Mode) -> Result<Self> {
        let options = H5File::options();
        // As `os.tmpname` leaves it.
        let is_blank = Stamp::of(&path).is_some_and(|stamp| stamp.len == 0);
        // HDF5 1.8 is the version that torch-hdf5 runs on. Its readers take no lock.
        let inner = match mode {
            Mode::Read => options.no_locking().open(&path),
            Mode::Update if !is_blank => options.best_effort_locking().open_rw(&path),
            _ => options.best_effort_locking().libver(LibverBound::V18).create(&path),
        }?;
        let (stamp, owner) = (Stamp::of(&path), Process::current());
        Ok(Self { inner, path, stamp, owner, datasets: Mutex::default() })
    }

    fn close(self) -> Result<()> {
        Ok(self.inner.close_no_sync()?)
    }

    fn open_dataset(&self, name: &str) -> Result<Arc<H5Dataset>> {
        let mut datasets = self.datasets.lock();
        if let Some(dataset) = datasets.get(name) {
            return Ok(Arc::clone(dataset));
        }
        if datasets.len() == MOST_OPEN_DATASETS {
            datasets.clear();
        }
        let dataset = Arc::new(self.inner.dataset(name)?);
        limits::check_chunk(&self.path, &dataset)?;
        datasets.insert(name.into(), Arc::clone(&dataset));
        Ok(dataset)
    }

    pub fn dataset(&self, name: &str) -> Result<Dataset> {
        Dataset::new(self.open_dataset(name)?)
    }

    /// None if the name leads nowhere, or to a stored type.
    pub fn kind(&self, name: &str) -> Result<Option<Kind>> {
        if self.datasets.lock().contains_key(name) {
            return Ok(Some(Kind::Dataset));
        }
        let Err(as_group) = self.inner.root_group().group(name) else {
            return Ok(Some(Kind::Group));
        };
        match self.inner.dataset(name) {
            Ok(_) => Ok(Some(Kind::Dataset)),
            Err(error) if is_absent(&error) && is_absent(&as_group) => Ok(None),
            Err(_) if self.inner.named_datatype(name).is_ok() => Ok(None),
            Err(error) => Err(if is_absent(&error) { as_group } else { error }.into()),
        }
    }

    pub fn members(&self, group: &str) -> Result<Vec<String>> {
        Ok(self.inner.root_group().group(group)?.link_names()?)
    }

    fn expect_writable(&self) -> Result<()> {
        ensure!(self.inner.is_writable(), "the file is open for reading only");
        Ok(())
    }

    /// Makes the group, unless it is there. Its parent must be.
    pub fn require_group(&self, name: &str) -> Result<()> {
        match self.kind(name)? {
            Some(Kind::Group) => Ok(()),
            Some(Kind::Dataset) => bail!("it is a dataset, not a group"),
            None => {
                self.expect_writable()?;
                self.inner.create_group(name)?;
                Ok(())
            }
        }
    }
}
