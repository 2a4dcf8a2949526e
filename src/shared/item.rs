//! A value that any thread can hold.

use std::any::Any;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::tensor::Original;

/// A tensor, storage, container, queue or lock.
pub type Handle = Arc<dyn Any + Send + Sync>;

#[derive(Clone, Default)]
pub enum Item {
    #[default]
    Nil,
    Boolean(bool),
    Number(f64),
    Text(Arc<[u8]>),
    Object(Handle),
}

/// One reference to a tensor or storage of a real Torch7.
pub struct Adopted {
    pub class: String,
    pub address: usize,
    pub free: extern "C" fn(usize),
}

impl Drop for Adopted {
    fn drop(&mut self) {
        (self.free)(self.address);
    }
}

/// What `torch.pointer` gives for the object, on every thread.
pub fn identity(handle: &Handle) -> usize {
    let tensor = handle.downcast_ref::<Original>().map(|tensor| tensor.identity);
    let adopted = || handle.downcast_ref::<Adopted>().map(|object| object.address);
    tensor.or_else(adopted).unwrap_or_else(|| Arc::as_ptr(handle).addr())
}

impl Item {
    /// The memory that it takes in a container.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + if let Self::Text(text) = self { text.len() } else { 0 }
    }
}

impl PartialEq for Item {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Nil, Self::Nil) => true,
            (Self::Boolean(a), Self::Boolean(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => identity(a) == identity(b),
            _ => false,
        }
    }
}

/// NaN is never stored as a key.
impl Eq for Item {}

impl Hash for Item {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match self {
            Self::Nil => {}
            Self::Boolean(value) => value.hash(hasher),
            Self::Number(number) => {
                // Adding zero turns -0 into 0. Whole numbers differ only in their high bits.
                let bits = (number + 0.0).to_bits();
                (bits ^ (bits >> 32)).hash(hasher);
            }
            Self::Text(text) => text.hash(hasher),
            Self::Object(handle) => identity(handle).hash(hasher),
        }
    }
}
