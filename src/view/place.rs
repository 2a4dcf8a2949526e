//! Where elements live, and of what type they are.

use std::sync::Arc;

use crate::cl::Buffer;
use crate::device::Device;
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::host::Memory;

/// A tensor type as Lua knows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Host(DType),
    Device(DType),
}

impl Class {
    pub const COUNT: usize = 2 * DType::ALL.len();
    /// `torch.ClTensor`.
    pub const CL: Self = Self::Device(DType::Float);

    pub fn all() -> impl Iterator<Item = Self> {
        DType::ALL.map(Self::Host).into_iter().chain(DType::ALL.map(Self::Device))
    }

    /// The place in `all`.
    pub fn number(self) -> usize {
        self.dtype() as usize + if self.is_device() { DType::ALL.len() } else { 0 }
    }

    pub fn dtype(self) -> DType {
        match self {
            Self::Host(dtype) | Self::Device(dtype) => dtype,
        }
    }

    pub fn is_device(self) -> bool {
        matches!(self, Self::Device(_))
    }

    fn word_parts(self) -> [&'static str; 2] {
        match self {
            Self::Host(dtype) => ["", dtype.name()],
            Self::CL => ["Cl", ""],
            Self::Device(dtype) => ["Cl", dtype.name()],
        }
    }

    /// The word in `torch.FloatTensor`, `torch.ClTensor` or `torch.ClLongTensor`.
    pub fn word(self) -> String {
        self.word_parts().concat()
    }

    pub fn tensor_name(self) -> String {
        format!("torch.{}Tensor", self.word())
    }

    pub fn of_word(word: &[u8]) -> Option<Self> {
        Self::all().find(|class| {
            let [side, element] = class.word_parts().map(str::as_bytes);
            word.strip_prefix(side) == Some(element)
        })
    }
}

#[derive(Clone)]
pub enum Place {
    Host(DType),
    Device(Arc<Device>, DType),
}

#[derive(Clone)]
pub enum Data {
    Host(Arc<Memory>),
    /// Behind one count, because every operand of every call is a clone.
    Device(Arc<Resident>),
}

pub struct Resident {
    pub device: Arc<Device>,
    pub buffer: Arc<Buffer>,
}

impl Place {
    #[inline]
    pub fn class(&self) -> Class {
        match self {
            Self::Host(dtype) => Class::Host(*dtype),
            Self::Device(_, dtype) => Class::Device(*dtype),
        }
    }

    #[inline]
    pub fn dtype(&self) -> DType {
        self.class().dtype()
    }

    /// Counted from 1. The host is 0.
    #[inline]
    pub fn device_number(&self) -> usize {
        match self {
            Self::Host(_) => 0,
            Self::Device(device, _) => device.number,
        }
    }

    /// The same side, for another type.
    pub fn with(&self, dtype: DType) -> Self {
        match self {
            Self::Host(_) => Self::Host(dtype),
            Self::Device(device, _) => Self::Device(Arc::clone(device), dtype),
        }
    }

    /// Where the positions of elements go. A device has at most 2^31 of them in a tensor.
    pub fn for_positions(&self) -> Self {
        self.with(if self.class().is_device() { DType::Int } else { DType::Long })
    }

    /// Where intermediate sums of these elements lose least.
    pub fn for_sums(&self) -> Self {
        self.with(if self.class().is_device() { self.dtype().lane() } else { DType::Double })
    }

    /// Fails unless the two are on one side, and of one type.
    #[inline]
    pub fn expect(&self, expected: &Self) -> Result<()> {
        let same =
            (self.class(), self.device_number()) == (expected.class(), expected.device_number());
        if same { Ok(()) } else { Err(self.mismatch(expected)) }
    }

    #[cold]
    pub fn mismatch(&self, expected: &Self) -> Error {
        match (self.device_number(), expected.device_number()) {
            (own @ 1.., other @ 1..) if own != other => Error::DeviceMismatch(other, own),
            _ => Error::Type {
                expected: expected.class().tensor_name(),
                found: self.class().tensor_name(),
            },
        }
    }

    /// May run Lua's collector.
    pub fn allocate(&self, len: usize) -> Result<Data> {
        self.allocate_with_room(len, len)
    }

    /// The same, for data that is about to be overwritten, and so need not be cleared.
    pub fn allocate_for_result(&self, len: usize) -> Result<Data> {
        match self {
            Self::Host(dtype) => Ok(Data::Host(Arc::new(Memory::new(*dtype, len, false)?))),
            Self::Device(..) => self.allocate(len),
        }
    }

    /// As `allocate`, for data that `Data::extend_to` may take up to `capacity`.
    pub fn allocate_with_room(&self, len: usize, capacity: usize) -> Result<Data> {
        Ok(match self {
            Self::Host(dtype) => Data::Host(Arc::new(Memory::zeroed(*dtype, capacity)?)),
            Self::Device(device, dtype) => {
                let buffer = device.allocate(*dtype, len, capacity)?;
                Data::Device(Arc::new(Resident { device: Arc::clone(device), buffer }))
            }
        })
    }
}

impl Data {
    pub fn place(&self) -> Place {
        match self {
            Self::Host(memory) => Place::Host(memory.dtype()),
            Self::Device(own) => Place::Device(Arc::clone(&own.device), own.buffer.dtype()),
        }
    }

    /// The elements that there is memory for.
    pub fn capacity(&self) -> usize {
        match self {
            Self::Host(memory) => memory.len(),
            Self::Device(own) => own.buffer.capacity(),
        }
    }

    /// Takes more of the capacity into use.
    pub fn extend_to(&self, len: usize) {
        if let Self::Device(own) = self {
            own.buffer.extend_to(len);
        }
    }
}
