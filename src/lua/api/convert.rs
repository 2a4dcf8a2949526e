//! Copies, and conversions between types and to Lua tables.

use super::{Call, Reply, Row};
use crate::dtype::DType;
use crate::error::{Result, bail};
use crate::lua::object::Kind;
use crate::lua::stack::Value;
use crate::tensor::Tensor;
use crate::view::Class;

/// The tensor itself when it is already of that class.
fn convert(call: &Call, class: Class) -> Result<Reply> {
    let tensor = call.tensor(0);
    if tensor.class() == class {
        return Ok(call.reply(0));
    }
    // A change of type alone leaves a tensor on its device, whichever is current.
    let place = match class.is_device() && tensor.class().is_device() {
        true => tensor.place().with(class.dtype()),
        false => call.context.place(class)?,
    };
    Tensor::copy_of(&tensor.contents()?, place).map(Reply::from)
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
    "copy|copyAsync", "self any ...", |c| c.view(0)?.copy_from(&c.view(1)?);
    "clone", "T ...", |c| clone(c);
    "contiguous", "T ...", |c| {
        let contiguous = c.tensor(0).layout().is_contiguous();
        if contiguous { Ok(c.reply(0)) } else { clone(c).map(Reply::from) }
    };
    "byte", "T ...", |c| convert(c, Class::Host(DType::Byte));
    "char", "T ...", |c| convert(c, Class::Host(DType::Char));
    "short", "T ...", |c| convert(c, Class::Host(DType::Short));
    "int", "T ...", |c| convert(c, Class::Host(DType::Int));
    "long", "T ...", |c| convert(c, Class::Host(DType::Long));
    "half", "T ...", |c| convert(c, Class::Host(DType::Half));
    "float", "T ...", |c| convert(c, Class::Host(DType::Float));
    "double", "T ...", |c| convert(c, Class::Host(DType::Double));
    "cl", "T ...", |c| convert(c, Class::CL);
    "clByte", "T ...", |c| convert(c, Class::Device(DType::Byte));
    "clChar", "T ...", |c| convert(c, Class::Device(DType::Char));
    "clShort", "T ...", |c| convert(c, Class::Device(DType::Short));
    "clInt", "T ...", |c| convert(c, Class::Device(DType::Int));
    "clLong", "T ...", |c| convert(c, Class::Device(DType::Long));
    "clHalf", "T ...", |c| convert(c, Class::Device(DType::Half));
    "clDouble", "T ...", |c| convert(c, Class::Device(DType::Double));
    "real", "T ...", |c| convert(c, c.context.default_class.get());
    "type", "T", |c| Ok(c.context.name_of(Kind::Tensor(c.tensor(0).class())));
    "type", "T text ...", |c| match c.context.class_named(&c.bytes(1)) {
        Some(class) => convert(c, class),
        None => bail!("'{}' is not a tensor type", c.text(1)),
    };
    // Scripts ask `torch.Tensor.type(value)` to find out whether they have a tensor.
    "type", "value", |c| Ok(match c.value(0) {
        Value::Object(object) => Some(c.context.name_of(object.kind())),
        _ => None,
    });
    "typeAs", "T any ...", |c| convert(c, c.tensor(1).class());
    "totable", "T ...", |c| c.view(0).and_then(|view| Ok(nest(&view.numbers()?, view.sizes())));
    "getDevice", "T", |c| Ok(c.tensor(0).place().device_number());
};
