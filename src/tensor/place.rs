//! Where elements live.

use std::rc::Rc;

use crate::cl::Buffer;
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::host::Memory;
use crate::stream::Stream;

/// A tensor type as Lua knows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Host(DType),
    Cl,
}

impl Class {
    pub const COUNT: usize = DType::ALL.len() + 1;

    pub fn all() -> impl Iterator<Item = Self> {
        DType::ALL.into_iter().map(Self::Host).chain([Self::Cl])
    }

    /// The place in `all`.
    pub fn number(self) -> usize {
        match self {
            Self::Host(dtype) => dtype as usize,
            Self::Cl => DType::ALL.len(),
        }
    }

    /// The word in `torch.FloatTensor`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Host(dtype) => dtype.name(),
            Self::Cl => "Cl",
        }
    }

    pub fn tensor_name(self) -> String {
        format!("torch.{}Tensor", self.word())
    }

    pub fn of_tensor_name(name: &[u8]) -> Option<Self> {
        let word = name.strip_prefix(b"torch.")?.strip_suffix(b"Tensor")?;
        Self::all().find(|class| class.word().as_bytes() == word)
    }
}

#[derive(Clone)]
pub enum Place {
    Host(DType),
    Device(Rc<Stream>, DType),
}

#[derive(Clone)]
pub enum Data {
    Host(Rc<Memory>),
    Device(Rc<Stream>, Rc<Buffer>),
}

impl Place {
    pub fn class(&self) -> Class {
        match self {
            Self::Host(dtype) => Class::Host(*dtype),
            Self::Device(..) => Class::Cl,
        }
    }

    pub fn dtype(&self) -> DType {
        match self {
            Self::Host(dtype) | Self::Device(_, dtype) => *dtype,
        }
    }

    pub fn stream(&self) -> Option<&Rc<Stream>> {
        match self {
            Self::Host(_) => None,
            Self::Device(stream, _) => Some(stream),
        }
    }

    /// Where results that Torch7 gives as `dtype` go: a device gives floats for all of them.
    pub fn for_results(&self, dtype: DType) -> Self {
        match self {
            Self::Host(_) => Self::Host(dtype),
            Self::Device(stream, _) => Self::Device(Rc::clone(stream), DType::Float),
        }
    }

    /// Where exact integers go.
    pub fn for_integers(&self) -> Self {
        match self {
            Self::Host(_) => Self::Host(DType::Long),
            Self::Device(stream, _) => Self::Device(Rc::clone(stream), DType::Int),
        }
    }

    #[inline]
    pub fn expect(&self, expected: &Self) -> Result<()> {
        match (self, expected) {
            (Self::Device(own, _), Self::Device(other, _)) if own.number != other.number => {
                Err(Error::DeviceMismatch(other.number, own.number))
            }
            _ if self.class() == expected.class() => Ok(()),
            _ => Err(Error::Type {
                expected: expected.class().tensor_name(),
                found: self.class().tensor_name(),
            }),
        }
    }

    /// May run Lua's collector.
    pub fn allocate(&self, len: usize) -> Result<Data> {
        Ok(match self {
            Self::Host(dtype) => Data::Host(Rc::new(Memory::zeroed(*dtype, len)?)),
            Self::Device(stream, dtype) => {
                Data::Device(Rc::clone(stream), stream.allocate(*dtype, len)?)
            }
        })
    }
}

impl Data {
    pub fn place(&self) -> Place {
        match self {
            Self::Host(memory) => Place::Host(memory.dtype()),
            Self::Device(stream, buffer) => Place::Device(Rc::clone(stream), buffer.dtype()),
        }
    }

    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            // Real Torch7's memory is wrapped anew for each argument.
            (Self::Host(a), Self::Host(b)) => a.address(0) == b.address(0),
            (Self::Device(_, a), Self::Device(_, b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }
}
