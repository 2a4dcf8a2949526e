//! Caffe's `.caffemodel`. The layers are read first, and each blob later, straight into a tensor.

mod schema;
mod wire;

use std::ops::Range;
use std::path::Path;

use crate::dtype::Element;
use crate::error::{Result, bail, ensure};
use crate::host::{self, Array, Cursor};
use schema::{Schema, Type};
use wire::{Payload, Reader};

/// A value can take two bytes in the file and hundreds in memory. A layer has about twenty.
const MOST_VALUES: usize = 1 << 18;
const LONGEST_TEXT: u64 = 1 << 16;
/// Elements are converted this many at a time.
const PIECE: usize = 1 << 14;

pub enum Value {
    Number(f64),
    Text(Vec<u8>),
    Message(Message),
}

/// Every field that is present, with all its values in order.
pub type Message = Vec<(&'static str, Vec<Value>)>;

pub struct Model {
    reader: Reader,
    /// Where each blob's message is, and the number of its elements.
    blobs: Vec<(Range<u64>, u64)>,
    values: usize,
}

impl Model {
    /// The model, and its network. A blob has two more fields there: its `count` of elements, and
    /// its `index` for `read_blob`.
    pub fn open(path: &Path) -> Result<(Self, Message)> {
        let mut model = Self { reader: Reader::open(path)?, blobs: Vec::new(), values: 0 };
        let net = model.message(schema::NET, model.reader.whole())?;
        Ok((model, net))
    }

    fn message(&mut self, schema: Schema, mut span: Range<u64>) -> Result<Message> {
        let mut fields: Message = schema.iter().map(|&(_, name, _)| (name, Vec::new())).collect();
        while !span.is_empty() {
            let (number, payload) = self.reader.field(&mut span)?;
            let Some(row) = schema.iter().position(|row| row.0 == number) else { continue };
            let (name, values) = &mut fields[row];
            match (schema[row].2, payload) {
                (Type::Integer, Payload::Bytes(mut packed)) => {
                    while !packed.is_empty() {
                        let integer = Payload::Varint(self.reader.varint(&mut packed)?);
                        values.push(self.value(name, Type::Integer, integer)?);
                    }
                }
                (expected, payload) => values.push(self.value(name, expected, payload)?),
            }
        }
        fields.retain(|(_, values)| !values.is_empty());
        fields.shrink_to_fit();
        Ok(fields)
    }

    fn value(&mut self, name: &str, expected: Type, payload: Payload) -> Result<Value> {
        self.values += 1;
        ensure!(self.values <= MOST_VALUES, "damaged: it has over {MOST_VALUES} settings");
        Ok(match (expected, payload) {
            (Type::Integer, Payload::Varint(value)) => Value::Number(value as i64 as f64),
            (Type::Float, Payload::Bytes(mut span)) if span.end - span.start == 4 => {
                let mut word = [0; 4];
                self.reader.take(&mut span, &mut word)?;
                // By way of its shortest digits, a ratio of 0.1 stays 0.1 in a double.
                Value::Number(f32::from_le_bytes(word).to_string().parse().unwrap_or(f64::NAN))
            }
            (Type::Text, Payload::Bytes(mut span)) if span.end - span.start <= LONGEST_TEXT => {
                let mut text = vec![0; (span.end - span.start) as usize];
                self.reader.take(&mut span, &mut text)?;
                Value::Text(text)
            }
            (Type::Message(schema), Payload::Bytes(span)) => {
                Value::Message(self.message(schema, span)?)
            }
            (Type::Blob, Payload::Bytes(span)) => Value::Message(self.blob(span)?),
            _ => bail!("damaged or not a caffemodel: the field '{name}' has the wrong form"),
        })
    }

    fn blob(&mut self, span: Range<u64>) -> Result<Message> {
        let mut fields = self.message(schema::BLOB, span.clone())?;
        let (mut rest, mut count) = (span.clone(), 0);
        while let Some((run, width)) = self.next_run(&mut rest)? {
            count += (run.end - run.start) / width;
        }
        fields.push(("count", vec![Value::Number(count as f64)]));
        fields.push(("index", vec![Value::Number(self.blobs.len() as f64)]));
        self.blobs.push((span, count));
        Ok(fields)
    }

    /// Where a blob's next elements are, and the bytes of each.
    fn next_run(&mut self, blob: &mut Range<u64>) -> Result<Option<(Range<u64>, u64)>> {
        while !blob.is_empty() {
            let (run, width) = match self.reader.field(blob)? {
                (schema::FLOATS, Payload::Bytes(run)) => (run, 4),
                (schema::DOUBLES, Payload::Bytes(run)) => (run, 8),
                _ => continue,
            };
            ensure!((run.end - run.start) % width == 0, "damaged: a blob ends inside a number");
            return Ok(Some((run, width)));
        }
        Ok(None)
    }

    /// Fills `out` with a blob's elements, which it must have as many of.
    pub fn read_blob(&mut self, index: usize, out: Array) -> Result<()> {
        let Some((mut blob, count)) = self.blobs.get(index).cloned() else {
            bail!("there is no blob {index}")
        };
        let mut left = out.layout.count() as u64;
        ensure!(count == left, "a blob has {count} elements, and its layer needs {left}");
        let mut cursor = Cursor::new(out);
        while let Some((run, width)) = self.next_run(&mut blob)? {
            let count = (run.end - run.start) / width;
            ensure!(count <= left, "the file has changed since it was opened");
            left -= count;
            match width {
                4 => self.copy(run, &mut cursor, f32::from_le_bytes)?,
                _ => self.copy(run, &mut cursor, f64::from_le_bytes)?,
            }
        }
        Ok(())
    }

    fn copy<const N: usize, T: Element>(
        &mut self,
        mut run: Range<u64>,
        out: &mut Cursor,
        decode: impl Fn([u8; N]) -> T,
    ) -> Result<()> {
        for count in host::blocks((run.end - run.start) as usize / N, PIECE) {
            let mut words = vec![[0; N]; count];
            self.reader.take(&mut run, words.as_flattened_mut())?;
            out.write(&mut words.into_iter().map(&decode).collect::<Vec<_>>());
        }
        Ok(())
    }
}
