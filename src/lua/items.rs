//! Turns Lua values into the items that threads share, and back. Lua sees an object other than a
//! tensor or storage as an opaque handle, which the packages wrap.

use std::any::Any;
use std::sync::Arc;

use super::call::Call;
use super::object::Object;
use super::reply::Reply;
use super::stack::{Stack, Value};
use crate::error::{Result, bail};
use crate::shared::{Handle, Item};
use crate::tensor::{Original, Storage, Tensor};

impl Stack {
    pub fn handle(self, index: i32) -> Result<Handle> {
        match self.value(index) {
            Value::Object(Object::Tensor(tensor)) => Ok(tensor.original()),
            Value::Object(Object::Storage(storage)) => Ok(storage.erased()),
            _ => {
                self.with_opaque(index, "a value that threads can share", |handle: &mut Handle| {
                    Ok(Arc::clone(handle))
                })
            }
        }
    }

    pub fn item(self, index: i32) -> Result<Item> {
        Ok(match self.value(index) {
            Value::Nil => Item::Nil,
            Value::Boolean(value) => Item::Boolean(value),
            Value::Number(number) => Item::Number(number),
            Value::Text(_) => Item::Text(self.bytes(index).into()),
            _ => Item::Object(self.handle(index)?),
        })
    }
}

impl Call {
    pub fn shared<T: Any + Send + Sync>(&self, position: usize) -> Result<Arc<T>> {
        let handle = self.stack.handle(self.stack_index(position))?;
        handle.downcast().or_else(|_| bail!("argument {} is of another class", position + 1))
    }

    pub fn item(&self, position: usize) -> Result<Item> {
        self.stack.item(self.stack_index(position))
    }
}

impl Reply {
    pub fn shared(value: impl Any + Send + Sync) -> Self {
        Self::opaque(Arc::new(value) as Handle)
    }
}

impl From<Handle> for Reply {
    fn from(handle: Handle) -> Self {
        match handle.downcast::<Original>() {
            Ok(original) => Tensor::following(original).into(),
            Err(handle) => Storage::from_erased(Arc::clone(&handle))
                .map_or_else(|| Self::opaque(handle), Self::from),
        }
    }
}

impl From<Item> for Reply {
    fn from(item: Item) -> Self {
        match item {
            Item::Nil => Self::Nil,
            Item::Boolean(value) => value.into(),
            Item::Number(number) => number.into(),
            Item::Text(text) => Self::Bytes(text.to_vec()),
            Item::Object(handle) => handle.into(),
        }
    }
}
