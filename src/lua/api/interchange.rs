//! What the readers and writers of safetensors, .npy, .npz and IDX files need.

use std::path::Path;

use super::os::name;
use super::{Call, Group, NATIVE, Reply, Row, structure};
use crate::error::{Result, bail};
use crate::formats::safetensors::{Entry, Header};
use crate::formats::{self, archive, elements};
use crate::lua::call::size;
use crate::lua::stack::Stack;
use crate::view::Place;

/// The entries as records, and the notes as pairs.
fn parse_header(call: &Call) -> Result<Reply> {
    let Header { entries, notes } = Header::parse(&call.bytes(0), call.size(1)?)?;
    let record = |entry: Entry| {
        let sizes = Reply::Numbers(entry.sizes.iter().map(|&size| size as f64).collect());
        Reply::Record(vec![
            ("name", entry.name.into()),
            ("stored", entry.stored.into()),
            ("sizes", sizes),
        ])
    };
    let pair = |(key, value): (String, String)| Reply::Array(vec![key.into(), value.into()]);
    Ok(Reply::Many(vec![
        Reply::Array(entries.into_iter().map(record).collect()),
        Reply::Array(notes.into_iter().map(pair).collect()),
    ]))
}

pub(super) fn list<T>(stack: Stack, table: i32, read: impl Fn(i32) -> Result<T>) -> Result<Vec<T>> {
    (0..stack.table_len(table)).map(|i| stack.with_element(table, i, &read)).collect()
}

fn texts(call: &Call, position: usize) -> Result<Vec<String>> {
    list(call.stack, call.stack_index(position), |index| {
        String::from_utf8(call.stack.bytes(index))
            .or_else(|error| bail!("'{}' is not UTF-8", error.as_bytes().escape_ascii()))
    })
}

/// Takes parallel lists: the names, types and sizes, then the notes' keys and values.
fn build_header(call: &Call) -> Result<Reply> {
    let stack = call.stack;
    let one_size = |index| size(stack.value(index).number().unwrap_or(f64::NAN));
    let sizes = list(stack, call.stack_index(2), |sizes| list(stack, sizes, one_size))?;
    let described = texts(call, 0)?.into_iter().zip(texts(call, 1)?).zip(sizes);
    let header = Header {
        entries: described.map(|((name, stored), sizes)| Entry { name, stored, sizes }).collect(),
        notes: texts(call, 3)?.into_iter().zip(texts(call, 4)?).collect(),
    };
    header.into_bytes().map(Reply::Bytes)
}

fn encode(call: &Call) -> Result<Reply> {
    let mut source = call.view(0)?;
    if source.device().is_some() {
        source = source.copy_to(&Place::Host(source.dtype()))?;
    }
    elements::encode(source.on_host()?).map(Reply::Bytes)
}

fn open_archive(call: &Call) -> Result<Reply> {
    let reader = archive::Reader::open(Path::new(&name(call, 0)))?;
    let count = reader.count();
    Ok(Reply::Many(vec![Reply::opaque(reader), count.into()]))
}

fn with_archive<T: 'static, R>(call: &Call, body: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
    call.stack.with_opaque(call.stack_index(0), "an archive", body)
}

fn read_member(call: &Call) -> Result<Reply> {
    let index = call.size(1)?;
    let (name, bytes) = with_archive(call, |reader: &mut archive::Reader| reader.member(index))?;
    Ok(Reply::Many(vec![Reply::Bytes(name), Reply::Bytes(bytes)]))
}

fn write_member(call: &Call) -> Result<Vec<u8>> {
    let (bytes, name) = (call.bytes(1), call.has(2).then(|| call.text(2)));
    with_archive(call, |writer: &mut archive::Writer| writer.write(&bytes, name.as_deref()))
}

const ROWS: &[Row] = rows! {
    "parseSafetensorsHeader", "text n", |c| parse_header(c);
    "buildSafetensorsHeader", "table table table table table", |c| build_header(c);
    "decodeElements", "self text text bool?", |c| {
        elements::decode(c.view(0)?.on_host()?, &c.bytes(1), &c.text(2), c.flag(3))
    };
    "encodeElements", "T", |c| encode(c);
    "openArchive", "text", |c| open_archive(c);
    "readMember", "value n", |c| read_member(c);
    "newArchive", "", |_| Ok(Reply::opaque(archive::Writer::new()));
    "writeMember", "value text text?", |c| write_member(c).map(Reply::Bytes);
    "finishArchive", "value", |c| with_archive(c, archive::Writer::finish).map(Reply::Bytes);
    "gunzip", "text", |c| formats::gunzip(&c.bytes(0)).map(Reply::Bytes);
};

pub(super) const GROUPS: &[Group] = &[structure(NATIVE, ROWS)];
