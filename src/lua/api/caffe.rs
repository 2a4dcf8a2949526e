//! What the `loadcaffe` package is made of.

use std::path::Path;

use super::os::name;
use super::{Call, Group, Reply, Row, Style, structure};
use crate::error::Result;
use crate::formats::caffe::{Message, Model, Value};

/// A table in which every field is a list.
fn record(message: Message) -> Reply {
    let reply = |value| match value {
        Value::Number(number) => Reply::Number(number),
        Value::Text(text) => Reply::Bytes(text),
        Value::Message(message) => record(message),
    };
    let list = |values: Vec<Value>| Reply::Array(values.into_iter().map(reply).collect());
    Reply::Record(message.into_iter().map(|(name, values)| (name, list(values))).collect())
}

fn open(call: &Call) -> Result<Reply> {
    let (model, net) = Model::open(Path::new(&name(call, 0)))?;
    Ok(Reply::Many(vec![Reply::opaque(model), record(net)]))
}

fn read_blob(call: &Call) -> Result<()> {
    let (index, out) = (call.size(1)?, call.view(2)?);
    call.stack.with_opaque(call.stack_index(0), "a caffemodel", |model: &mut Model| {
        model.read_blob(index, out.on_host()?)
    })
}

const ROWS: &[Row] = rows! {
    "open", "text", |c| open(c);
    "readBlob", "value n any", |c| read_blob(c);
};

pub const GROUPS: &[Group] = &[structure(&[("caffe", Style::Function)], ROWS)];
