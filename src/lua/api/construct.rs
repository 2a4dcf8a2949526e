//! Making tensors, and pointing them at other memory.

use super::{Call, Row};
use crate::dtype::DType;
use crate::error::{Error, Result, bail, ensure};
use crate::layout::{Dims, Layout};
use crate::lua::call::{integer, size};
use crate::lua::object::{Kind, Object};
use crate::lua::stack::{Stack, Value};
use crate::tensor::{Storage, Tensor};
use crate::view::{Class, Place, View};

/// A table that holds itself would otherwise be nested without end.
const MAX_NESTING: usize = 64;

/// The class at a place in `Class::all`, which is how Lua's constructors name it.
pub fn class_at(call: &Call, position: usize) -> Result<Class> {
    Class::all().nth(call.size(position)?).ok_or_else(|| Error::Invalid("unknown class".into()))
}

fn longs(value: &Value) -> Option<&Storage> {
    match value {
        Value::Object(Object::Storage(storage)) if storage.class() == Class::Host(DType::Long) => {
            Some(storage)
        }
        _ => None,
    }
}

fn numbers(values: &[Value]) -> Result<Vec<f64>> {
    let numbers = values.iter().map(Value::number).collect::<Option<_>>();
    numbers.ok_or_else(|| Error::Invalid("sizes must be numbers or one LongStorage".into()))
}

/// Reads `sizes [strides]` as LongStorages, or else numbers, which alternate between size and
/// stride if `paired`. A negative stride continues the next dimension.
fn read_layout(values: &[Value], offset: usize, paired: bool) -> Result<Layout> {
    let (sizes, strides) =
        match (values.first().and_then(longs), values.get(1).map(longs), values.len()) {
            (Some(sizes), None, 1) => (sizes.whole().numbers()?, Vec::new()),
            (Some(sizes), Some(Some(strides)), _) => {
                ensure!(
                    sizes.len() == strides.len(),
                    "there are {} sizes but {} strides",
                    sizes.len(),
                    strides.len()
                );
                (sizes.whole().numbers()?, strides.whole().numbers()?)
            }
            _ if paired => numbers(values)?
                .chunks(2)
                .map(|pair| (pair[0], pair.get(1).copied().unwrap_or(-1.0)))
                .unzip(),
            _ => (numbers(values)?, Vec::new()),
        };
    let sizes: Dims = sizes.into_iter().map(size).collect::<Result<_>>()?;
    let strides: Vec<i64> = strides.into_iter().map(integer).collect::<Result<_>>()?;
    Layout::strided(&sizes, |dim| usize::try_from(*strides.get(dim)?).ok(), offset)
}

/// The storage and layout that `()`, `(tensor)`, `(storage [, offset, sizes...])` or `(sizes...)`
/// give a tensor of `class`.
fn read_memory(class: Class, values: &[Value]) -> Result<Option<(Option<Storage>, Layout)>> {
    Ok(Some(match values {
        [] => (None, Layout::default()),
        [Value::Object(Object::Tensor(tensor)), ..] if tensor.class() == class => {
            (tensor.storage(), tensor.layout().clone())
        }
        [Value::Object(Object::Storage(storage)), rest @ ..] if storage.class() == class => {
            let layout = match rest.split_first() {
                None => Layout::run(0, storage.len()),
                Some((offset, sizes)) => {
                    let Some(offset) = offset.number() else { return Ok(None) };
                    ensure!(offset >= 1.0, "the storage offset {offset} is less than 1");
                    read_layout(sizes, size(offset)? - 1, true)?
                }
            };
            (Some(storage.clone()), layout)
        }
        [first, ..] if first.number().is_some() || longs(first).is_some() => {
            (None, read_layout(values, 0, false)?)
        }
        _ => return Ok(None),
    }))
}

fn expected_memory(class: Class, values: &[Value]) -> Error {
    let found = match values.first() {
        Some(Value::Object(object)) => object.kind().name(),
        _ => "value of another kind".into(),
    };
    let expected = format!(
        "{}, a {} with its offset, or sizes",
        class.tensor_name(),
        Kind::Storage(class).name()
    );
    Error::Type { expected, found }
}

/// The sizes of nested tables, by their first elements.
fn nested_sizes(stack: Stack, table: i32, sizes: &mut Dims) -> Result<()> {
    ensure!(sizes.len() < MAX_NESTING, "the tables are nested more than {MAX_NESTING} deep");
    sizes.push(stack.table_len(table));
    stack.with_element(table, 0, |first| match stack.value(first) {
        Value::Table => nested_sizes(stack, first, sizes),
        _ => Ok(()),
    })
}

/// Stores the numbers of nested tables from cell `start` of `out`.
fn flatten(stack: Stack, table: i32, sizes: &[usize], out: &View, start: usize) -> Result<()> {
    let (len, inner) = (stack.table_len(table), &sizes[1..]);
    ensure!(
        len == sizes[0],
        "invalid tensor sizes: a row has {len} elements, but the first has {}",
        sizes[0]
    );
    let step: usize = inner.iter().product();
    (0..len).try_for_each(|i| {
        stack.with_element(table, i, |index| match (stack.value(index), inner.is_empty()) {
            (Value::Table, false) => flatten(stack, index, inner, out, start + i * step),
            (value, true) if value.number().is_some() => {
                out.set(start + i, value.number().unwrap_or_default())
            }
            (_, leaf) => bail!(
                "invalid element: expected a {}, got {}",
                if leaf { "number" } else { "table" },
                stack.type_name(index)
            ),
        })
    })
}

/// A host copy of nested tables of numbers.
pub fn read_table(stack: Stack, table: i32, dtype: DType) -> Result<View> {
    let mut sizes = Dims::new();
    nested_sizes(stack, table, &mut sizes)?;
    let empty = sizes.contains(&0);
    let values = View::temporary(&Place::Host(dtype), if empty { &[] } else { &sizes })?;
    flatten(stack, table, &sizes, &values, 0)?;
    Ok(values)
}

fn construct(call: &Call) -> Result<Tensor> {
    let (class, values) = (class_at(call, 0)?, call.rest(1));
    let place = call.context.place(class)?;
    let (storage, layout) = match (read_memory(class, values)?, values) {
        (Some(memory), _) => memory,
        (None, [Value::Table]) => {
            return Tensor::copy_of(
                &read_table(call.stack, call.stack_index(1), place.dtype())?,
                place,
            );
        }
        _ => return Err(expected_memory(class, values)),
    };
    let tensor = Tensor::empty(place);
    tensor.set(storage, layout)?;
    Ok(tensor)
}

fn set(call: &Call) -> Result<()> {
    let (tensor, values) = (call.tensor(0), call.rest(1));
    match read_memory(tensor.class(), values)? {
        Some((storage, layout)) => tensor.set(storage, layout),
        None => Err(expected_memory(tensor.class(), values)),
    }
}

fn resize_strided(call: &Call) -> Result<()> {
    let (tensor, sizes_and_strides) = (call.tensor(0), call.rest(1));
    let offset = tensor.layout().offset();
    tensor.set(tensor.storage(), read_layout(sizes_and_strides, offset, false)?)
}

pub const METHOD_ROWS: &[Row] = rows! {
    "set", "self ...", |c| set(c);
    "resize", "self sizes", |c| c.tensor(0).resize(&c.sizes(1)?);
    "resize", "self longs longs ...", |c| resize_strided(c);
    "resize", "self longs ...", |c| c.tensor(0).resize(&c.sizes(1)?);
    "resize", "self", |c| c.tensor(0).resize(&[]);
    "resizeAs", "self any ...", |c| {
        let sizes = Dims::from_slice(c.tensor(1).layout().sizes());
        c.tensor(0).resize(&sizes)
    };
};

pub const NATIVE_ROWS: &[Row] = rows! {
    "elementBytes", "n", |c| class_at(c, 0).map(|class| class.dtype().bytes());
    "Tensor", "n ...", |c| construct(c);
};
