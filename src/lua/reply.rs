//! What a function gives back to Lua.

use super::object::Object;
use crate::dtype::DType;
use crate::error::Result;
use crate::tensor::{Storage, Tensor};
use crate::view::View;

pub enum Reply {
    /// The signature's result parameters, in order.
    Results,
    Nil,
    Boolean(bool),
    Number(f64),
    Bytes(Vec<u8>),
    /// A string of the bytes in a contiguous host view.
    Text(Box<View>),
    Object(Object),
    Opaque(std::rc::Rc<dyn std::any::Any>),
    /// A value that is already on the stack.
    Existing(i32),
    Array(Vec<Reply>),
    Numbers(Vec<f64>),
    Record(Vec<(&'static str, Reply)>),
    /// Several results, or none.
    Many(Vec<Reply>),
}

macro_rules! conversions {
    ($($source:ty => |$value:pat_param| $reply:expr;)+) => {$(
        impl From<$source> for Reply {
            fn from($value: $source) -> Self {
                $reply
            }
        }
    )+};
}

conversions! {
    () => |()| Self::Results;
    bool => |value| Self::Boolean(value);
    f64 => |value| Self::Number(value);
    usize => |value| Self::Number(value as f64);
    u64 => |value| Self::Number(value as f64);
    String => |text| Self::Bytes(text.into_bytes());
    &str => |text| Self::Bytes(text.into());
    Tensor => |tensor| Self::Object(Object::Tensor(tensor));
    Storage => |storage| Self::Object(Object::Storage(storage));
}

impl<T: Into<Self>> From<Option<T>> for Reply {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Nil, Into::into)
    }
}

impl Reply {
    /// A new LongStorage.
    pub fn longs(values: &[usize]) -> Result<Self> {
        let view = View::of_numbers(DType::Long, values.iter().map(|&value| value as f64))?;
        Ok(Storage::owning(view.data, values.len()).into())
    }
}
