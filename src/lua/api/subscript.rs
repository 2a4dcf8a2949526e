//! `x[i]`, `x[{...}]` and `x[LongStorage]`, for reading and for writing.

use super::shape::{index_from_either_end, narrow_between, view_or_element};
use super::{Call, Row};
use crate::error::{Result, bail, ensure};
use crate::layout::Layout;
use crate::lua::call::integer;
use crate::lua::object::Object;
use crate::lua::stack::{Stack, Value};

fn select(layout: Layout, dim: usize, index: f64) -> Result<Layout> {
    let index = index_from_either_end(&layout, dim, integer(index)?)?;
    Ok(layout.select(dim, index))
}

/// Narrows to `{}`, `{i}` or `{first, last}`.
fn narrow(stack: Stack, range: i32, layout: Layout, dim: usize) -> Result<Layout> {
    let bound = |i| {
        stack.with_element(range, i, |index| match stack.value(index) {
            Value::Nil => Ok(None),
            value => match value.number() {
                Some(number) => integer(number).map(Some),
                None => bail!("a range's bounds must be numbers, not {}", stack.type_name(index)),
            },
        })
    };
    let (first, last) = (bound(0)?, bound(1)?);
    narrow_between(layout, dim, first.unwrap_or(1), last.or(first).unwrap_or(-1))
}

/// What the key at position 1 picks. A layout of no dimensions stands for the element at its offset.
fn picked(call: &Call) -> Result<Layout> {
    let (stack, key) = (call.stack, call.stack_index(1));
    let mut layout = call.tensor(0).layout().clone();
    let rank = layout.rank();
    ensure!(rank > 0, "the tensor is empty");
    match call.value(1) {
        &Value::Number(index) | &Value::Text(Some(index)) => select(layout, 0, index),
        Value::Table => {
            let (len, mut dim) = (stack.table_len(key), 0);
            ensure!(len <= rank, "{len} indices are too many for a {rank}D tensor");
            for i in 0..len {
                layout = stack.with_element(key, i, |index| match stack.value(index) {
                    Value::Number(number) | Value::Text(Some(number)) => {
                        select(layout, dim, number)
                    }
                    Value::Table => {
                        dim += 1;
                        narrow(stack, index, layout, dim - 1)
                    }
                    _ => bail!(
                        "index {} is a {}, not a number or a range",
                        i + 1,
                        stack.type_name(index)
                    ),
                })?;
            }
            Ok(layout)
        }
        Value::Object(Object::Storage(indices)) => {
            ensure!(indices.len() == rank, "{} indices do not fit a {rank}D tensor", indices.len());
            indices
                .whole()
                .numbers()?
                .into_iter()
                .try_fold(layout, |layout, index| select(layout, 0, index))
        }
        _ => bail!("cannot index a tensor with a {}", stack.type_name(key)),
    }
}

fn assign(call: &Call) -> Result<()> {
    let layout = picked(call)?;
    let layout = if layout.is_empty() { Layout::run(layout.offset(), 1) } else { layout };
    let target = call.tensor(0).view_of(&layout)?;
    match (call.value(2), call.value(2).number()) {
        (_, Some(number)) if target.count() == 1 => target.set(target.layout.offset(), number),
        (_, Some(number)) => target.fill(number),
        (Value::Object(Object::Tensor(source)), _) => target.copy_from(&source.view()?),
        _ => bail!(
            "expected a number or a tensor to assign, got {}",
            call.stack.type_name(call.stack_index(2))
        ),
    }
}

pub const ROWS: &[Row] = rows! {
    "index", "T value", |c| view_or_element(c.tensor(0), picked(c)?);
    "assign", "T value value", |c| assign(c);
};
