//! `x[i]` and `x[i] = n` without the general machinery, since scripts have them in their inner loops.
//! Whatever is unusual, errors included, is left to that.

use super::object::Object;
use super::reply::Reply;
use super::stack::{Stack, Value};
use crate::tensor::Tensor;

pub type Shortcut = fn(Stack) -> Option<Reply>;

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

fn index(stack: Stack) -> Option<Reply> {
    let (tensor, position) = subscript(stack, 2)?;
    if tensor.layout().rank() == 1 {
        return tensor.with_host_element(position, |memory, cell| Reply::Number(memory.get(cell)));
    }
    let slice = tensor.layout().slice(position);
    Some(tensor.sharing(slice).into())
}

fn assign(stack: Stack) -> Option<Reply> {
    let Value::Number(number) = stack.value(3) else { return None };
    let (tensor, position) = subscript(stack, 3)?;
    tensor.with_host_element(position, |memory, cell| memory.set(cell, number))?;
    Some(Reply::Many(Vec::new()))
}
