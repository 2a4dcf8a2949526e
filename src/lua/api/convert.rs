//! Copies, and conversions between types and to Lua tables.

use super::{Call, Reply, Row};
use crate::dtype::DType;
use crate::error::{Result, bail};
use crate::lua::stack::Value;
use crate::tensor::{Class, Tensor};

/// The tensor itself when it is already of that class.
fn convert(call: &Call, class: Class) -> Result<Reply> {
    let tensor = call.tensor(0);
    if tensor.class() == class {
        return Ok(call.reply(0));
    }
    let source = if tensor.is_point() { tensor.point()? } else { tensor.view()? };
    Tensor::copy_of(&source, call.context.place(class)?).map(Reply::from)
}

fn to_host(call: &Call, dtype: DType) -> Result<Reply> {
    convert(call, Class::Host(dtype))
}

fn clone(call: &Call) -> Result<Tensor> {
    let tensor = call.tensor(0);
    if !tensor.is_point() {
        return Tensor::copy_of(&tensor.view()?, tensor.place());
    }
    let copy = Tensor::empty(tensor.place());
    copy.make_point()?.copy_from(&tensor.point()?)?;
    Ok(copy)
}

fn nest(numbers: &[f64], sizes: &[usize]) -> Reply {
    match sizes {
        [] | [_] => Reply::Numbers(numbers.to_vec()),
        [len, inner @ ..] => Reply::Array(
            numbers.chunks(numbers.len() / len).map(|part| nest(part, inner)).collect(),
        ),
    }
}

pub const ROWS: &[Row] = rows! {
    "copy|copyAsync", "self any", |c| c.view(0)?.copy_from(&c.view(1)?);
    "clone", "T", |c| clone(c);
    "contiguous", "T", |c| {
        let contiguous = c.tensor(0).layout().is_contiguous();
        if contiguous { Ok(c.reply(0)) } else { clone(c).map(Reply::from) }
    };
    "byte", "T", |c| to_host(c, DType::Byte);
    "char", "T", |c| to_host(c, DType::Char);
    "short", "T", |c| to_host(c, DType::Short);
    "int", "T", |c| to_host(c, DType::Int);
    "long", "T", |c| to_host(c, DType::Long);
    "half", "T", |c| to_host(c, DType::Half);
    "float", "T", |c| to_host(c, DType::Float);
    "double", "T", |c| to_host(c, DType::Double);
    "cl", "T", |c| convert(c, Class::Cl);
    "real", "T", |c| convert(c, c.context.default_class.get());
    "type", "T", |c| Ok(c.tensor(0).class().tensor_name());
    "type", "T text", |c| match Class::of_tensor_name(&c.bytes(1)) {
        Some(class) => convert(c, class),
        None => bail!("'{}' is not a tensor type", c.text(1)),
    };
    // Scripts ask `torch.Tensor.type(value)` to find out whether they have a tensor.
    "type", "value", |c| Ok(match c.value(0) {
        Value::Object(object) => Some(object.kind().name()),
        _ => None,
    });
    "typeAs", "T any", |c| convert(c, c.tensor(1).class());
    "totable", "T", |c| c.view(0).and_then(|view| Ok(nest(&view.numbers()?, view.sizes())));
    "getDevice", "T", |c| Ok(c.tensor(0).place().stream().map_or(0, |stream| stream.number));
};
