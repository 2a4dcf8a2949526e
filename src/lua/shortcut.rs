//! `x[i]` and `x[i] = n` without the general machinery, since scripts have them in their inner loops.
//! Whatever is unusual, such as a bad index, is left to that.

use super::object::Object;
use super::reply::Reply;
use super::stack::{Stack, Value};
use crate::error::Result;
use crate::host::Memory;
use crate::layout::Layout;
use crate::tensor::Tensor;
use crate::view::View;

pub type Shortcut = fn(Stack) -> Option<Result<Reply>>;

/// For a function of the module's root.
pub fn named(name: &str) -> Option<Shortcut> {
    match name {
        "index" => Some(index),
        "assign" => Some(assign),
        _ => None,
    }
}

/// The first of `count` arguments, and the second as a position in its first dimension.
#[inline(always)]
fn subscript(stack: Stack, count: i32) -> Option<(Tensor, usize)> {
    let Value::Number(index) = stack.value(2) else { return None };
    let Value::Object(Object::Tensor(tensor)) = stack.value(1) else { return None };
    let position = (index as usize).wrapping_sub(1);
    let fits = position < *tensor.layout().sizes().first()? && stack.top() == count;
    fits.then_some((tensor, position))
}

/// The cell of a vector's element in its storage.
#[inline(always)]
fn cell(tensor: &Tensor, position: usize) -> Option<usize> {
    let layout = tensor.layout();
    let &[stride] = layout.strides() else { return None };
    Some(layout.offset() + position * stride)
}

/// A device may allocate, and so run finalizers. A view holds no lock meanwhile.
fn element(tensor: &Tensor, cell: usize) -> Result<View> {
    tensor.view_of(&Layout::run(cell, 1))
}

fn index(stack: Stack) -> Option<Result<Reply>> {
    let (tensor, position) = subscript(stack, 2)?;
    let Some(cell) = cell(&tensor, position) else {
        let slice = tensor.layout().slice(position);
        return Some(Ok(tensor.sharing(slice).into()));
    };
    Some(match tensor.with_host_element(cell, Memory::get) {
        Some(number) => Ok(number.into()),
        None => element(&tensor, cell).and_then(|view| view.first()).map(Reply::from),
    })
}

fn assign(stack: Stack) -> Option<Result<Reply>> {
    let Value::Number(number) = stack.value(3) else { return None };
    let (tensor, position) = subscript(stack, 3)?;
    let cell = cell(&tensor, position)?;
    let outcome = match tensor.with_host_element(cell, |memory, cell| memory.set(cell, number)) {
        Some(()) => Ok(()),
        None => element(&tensor, cell).and_then(|view| view.set(view.layout.offset(), number)),
    };
    Some(outcome.map(|()| Reply::Many(Vec::new())))
}
