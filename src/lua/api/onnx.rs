//! Encodes ONNX's messages. Each comes from Lua as a list of its fields.

use prost::Message;

use super::interchange::list;
use super::{Call, Group, NATIVE, Reply, Row, structure};
use crate::error::{Result, bail, ensure};
use crate::formats::onnx::{self, Attribute, AttributeType, Dimension, Entry, Node, ValueInfo};
use crate::lua::stack::{Stack, Value};

/// A value on Lua's stack.
#[derive(Clone, Copy)]
struct Item(Stack, i32);

impl Item {
    fn of(call: &Call, position: usize) -> Self {
        Self(call.stack, call.stack_index(position))
    }

    fn expect_list(self) -> Result<()> {
        ensure!(self.0.type_name(self.1) == "table", "expected a list");
        Ok(())
    }

    fn field<T>(self, position: usize, read: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        self.expect_list()?;
        self.0.with_element(self.1, position, |index| read(Self(self.0, index)))
    }

    fn each<T>(self, read: impl Fn(Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect_list()?;
        list(self.0, self.1, |index| read(Self(self.0, index)))
    }

    fn number(self) -> Result<f64> {
        let Value::Number(number) = self.0.value(self.1) else { bail!("expected a number") };
        Ok(number)
    }

    fn integer(self) -> Result<i64> {
        self.number().map(|number| number as i64)
    }

    fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.0.bytes(self.1)).into_owned())
    }
}

/// `{name, kind, value}`, where the kind is the name of the value's field.
fn attribute(item: Item) -> Result<Attribute> {
    let (name, kind) = (item.field(0, Item::text)?, item.field(1, Item::text)?);
    let of = |kind: AttributeType| Attribute { name, r#type: kind.into(), ..Attribute::default() };
    item.field(2, |value| {
        Ok(match kind.as_str() {
            "f" => Attribute { f: Some(value.number()? as f32), ..of(AttributeType::Float) },
            "i" => Attribute { i: Some(value.integer()?), ..of(AttributeType::Int) },
            "s" => Attribute { s: Some(value.text()?), ..of(AttributeType::String) },
            "ints" => Attribute { ints: value.each(Item::integer)?, ..of(AttributeType::Ints) },
            "strings" => {
                Attribute { strings: value.each(Item::text)?, ..of(AttributeType::Strings) }
            }
            _ => bail!("unknown kind of attribute '{kind}'"),
        })
    })
}

/// `{operator, name, inputs, outputs, attributes}`
fn node(item: Item) -> Result<Node> {
    Ok(Node {
        op_type: item.field(0, Item::text)?,
        name: item.field(1, Item::text)?,
        input: item.field(2, |names| names.each(Item::text))?,
        output: item.field(3, |names| names.each(Item::text))?,
        attribute: item.field(4, |attributes| attributes.each(attribute))?,
    })
}

fn dimension(item: Item) -> Result<Dimension> {
    let dim_value = item.integer().ok();
    Ok(Dimension { dim_value, dim_param: dim_value.is_none().then(|| item.text()).transpose()? })
}

/// `{name, element type, sizes}`, where a size is a number or a name.
fn value_info(item: Item) -> Result<ValueInfo> {
    let tensor_type = onnx::TensorType {
        elem_type: item.field(1, Item::integer)? as i32,
        shape: onnx::Shape { dim: item.field(2, |sizes| sizes.each(dimension))? },
    };
    Ok(ValueInfo { name: item.field(0, Item::text)?, r#type: onnx::Type { tensor_type } })
}

fn model(call: &Call) -> Result<onnx::Model> {
    Ok(onnx::Model {
        ir_version: call.integer(0)?,
        opset_import: vec![onnx::OperatorSet { domain: String::new(), version: call.integer(1)? }],
        producer_name: env!("CARGO_PKG_NAME").into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        doc_string: call.text(2),
    })
}

fn graph(call: &Call) -> Result<onnx::Graph> {
    Ok(onnx::Graph {
        name: call.text(0),
        node: Item::of(call, 1).each(node)?,
        input: Item::of(call, 2).each(value_info)?,
        output: Item::of(call, 3).each(value_info)?,
    })
}

/// Takes the name, the element type, the sizes, and the `{key, value}` pairs of external data.
fn tensor(call: &Call) -> Result<onnx::Tensor> {
    let external_data = Item::of(call, 3).each(|pair| {
        Ok(Entry { key: pair.field(0, Item::text)?, value: pair.field(1, Item::text)? })
    })?;
    Ok(onnx::Tensor {
        name: call.text(0),
        data_type: call.integer(1)? as i32,
        dims: Item::of(call, 2).each(Item::integer)?,
        data_location: i32::from(!external_data.is_empty()),
        external_data,
    })
}

fn encoded(message: impl Message) -> Reply {
    Reply::Bytes(message.encode_to_vec())
}

fn field_head(call: &Call) -> Result<Reply> {
    let number = call.size(0)?;
    ensure!((1..1 << 29).contains(&number), "{number} is no field number");
    Ok(Reply::Bytes(onnx::field_head(number as u32, call.size(1)? as u64)))
}

const ROWS: &[Row] = rows! {
    "onnxModel", "n n text", |c| model(c).map(encoded);
    "onnxGraph", "text table table table", |c| graph(c).map(encoded);
    "onnxTensor", "text n table table", |c| tensor(c).map(encoded);
    "onnxFieldHead", "n n", |c| field_head(c);
};

pub(super) const GROUPS: &[Group] = &[structure(NATIVE, ROWS)];
