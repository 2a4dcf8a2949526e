//! What `torch.File` and the `.t7` format are made of. Most functions take an open file first.

mod memory;
mod open;

use std::path::Path;

use super::os::{name, outcome};
use super::{Call, Group, Reply, Row, Style, structure};
use crate::dtype::DType;
use crate::error::{Error, Result, bail, ensure};
use crate::formats::t7::record::{Item, Plain, StoredLayout};
use crate::formats::t7::{Codec, Disk, bytecode};
use crate::lua::stack::Value;
use crate::system;
use crate::tensor::Storage;
use open::Open;

/// Torch7's `set` takes the sizes and strides of this many dimensions as numbers.
const MOST_PAIRS: usize = 4;

fn open<T>(call: &Call, body: impl FnOnce(&mut Open) -> Result<T>) -> Result<T> {
    call.stack.with_opaque(call.stack_index(0), "a file", body)
}

fn codec<T>(call: &Call, body: impl FnOnce(&mut Codec) -> Result<T>) -> Result<T> {
    open(call, |open| open.with_codec(body))
}

/// The element type that a word such as `Float` names.
fn dtype(call: &Call, position: usize) -> Result<DType> {
    let word = call.bytes(position);
    let found = DType::ALL.into_iter().find(|dtype| dtype.name().as_bytes() == word);
    found.ok_or_else(|| Error::Invalid(format!("unknown element type '{}'", call.text(position))))
}

fn opened(disk: std::io::Result<Disk>) -> Reply {
    outcome(disk.map(|disk| Reply::opaque(Open::disk(disk))))
}

fn open_disk(call: &Call) -> Reply {
    let mode = call.text(1);
    opened(Disk::open(Path::new(&name(call, 0)), mode.contains('r'), mode.contains('w')))
}

fn open_shared(storage: &Storage) -> Result<Reply> {
    let (dtype, bytes) = memory::bytes_of(storage)?;
    ensure!(dtype == DType::Char && !bytes.is_empty(), "expected a CharStorage that ends in 0");
    Ok(Reply::opaque(Open::sharing(storage.clone(), bytes.len() - 1)))
}

fn open_copy(storage: &Storage) -> Result<Reply> {
    let mut copy = Open::holding(&[])?;
    copy.set_flag(b"binary", true)?;
    copy.write(storage)?;
    copy.with_codec(|codec| seek(codec, Some(0.0)))?;
    Ok(Reply::opaque(copy))
}

/// A pipe cannot be read twice, so it is taken into memory.
fn make_seekable(open: &mut Open) -> Result<()> {
    if open.is_pipe {
        *open = Open::holding(&open.with_codec(|codec| codec.read_text(false))?)?;
    }
    Ok(())
}

fn seek(codec: &mut Codec, offset: Option<f64>) -> Result<()> {
    if codec.stream.seek(offset.map(|offset| offset as u64)).is_ok() {
        return Ok(());
    }
    let place = offset.map_or("the end of the file".into(), |at| format!("position {}", at + 1.0));
    codec.fail(format!("unable to seek to {place}"), false)
}

/// The first bytes of the file, or nil if they are out of reach.
fn beginning(codec: &mut Codec, count: usize) -> Reply {
    let (stream, mut bytes) = (&mut codec.stream, vec![0; count]);
    let position = stream.position();
    let got = stream.seek(Some(0)).and_then(|()| stream.read(&mut bytes));
    let _ = stream.seek(Some(position));
    got.map_or(Reply::Nil, |got| Reply::Bytes(bytes[..got].into()))
}

/// Takes the evidence for the width of longs, and starts collecting anew.
fn take_longs(codec: &mut Codec) -> Reply {
    let longs = std::mem::take(&mut codec.longs);
    let last = longs.last.into();
    Reply::Record(vec![("met", longs.met.into()), ("count", longs.count.into()), ("last", last)])
}

/// A new storage, which is shorter than `count` after a quiet failure.
fn read_new(open: &mut Open, dtype: DType, count: usize) -> Result<Storage> {
    let storage =
        memory::new_storage(dtype, open.with_codec(|codec| codec.at_most(dtype, count))?)?;
    storage.resize(open.read(&storage, count)?)?;
    Ok(storage)
}

/// A plain value; or nil, the tag and the index.
fn read_item(codec: &mut Codec) -> Result<Reply> {
    Ok(match codec.read_item()? {
        Item::Plain(Plain::Nil) => Reply::Nil,
        Item::Plain(Plain::Number(number)) => number.into(),
        Item::Plain(Plain::String(bytes)) => Reply::Bytes(bytes),
        Item::Plain(Plain::Boolean(truth)) => truth.into(),
        Item::Compound { tag, index } => Reply::Many(vec![Reply::Nil, tag.into(), index.into()]),
    })
}

fn plain(call: &Call, position: usize) -> Result<Plain> {
    Ok(match *call.value(position) {
        Value::Nil => Plain::Nil,
        Value::Number(number) => Plain::Number(number),
        Value::Text(_) => Plain::String(call.bytes(position)),
        Value::Boolean(truth) => Plain::Boolean(truth),
        _ => bail!("expected nil, a number, a string or a boolean"),
    })
}

/// Writes each number as an int, and each string after its length.
fn write_words(call: &Call, codec: &mut Codec) -> Result<()> {
    (call.stack_index(1)..).zip(call.rest(1)).try_for_each(|(index, word)| match *word {
        Value::Number(number) => codec.write_number(DType::Int, number).map(drop),
        _ => codec.write_string(&call.stack.bytes(index)),
    })
}

/// The size of the storage that the layout needs, then the arguments of `set` after the storage.
fn checked(layout: StoredLayout) -> Result<Reply> {
    let mut results = vec![layout.extent()?.into(), layout.offset.into()];
    if layout.sizes.len() <= MOST_PAIRS {
        let pairs = layout.sizes.iter().zip(&layout.strides);
        results.extend(pairs.flat_map(|(&size, &stride)| [size.into(), stride.into()]));
    } else {
        for shape in [layout.sizes, layout.strides] {
            results
                .push(Reply::longs(&shape.iter().map(|&long| long as usize).collect::<Vec<_>>())?);
        }
    }
    Ok(Reply::Many(results))
}

const ROWS: &[Row] = rows! {
    "openDisk", "text text", |c| Ok(open_disk(c));
    "openPipe", "text text", |c| Ok(opened(Disk::pipe(system::shell(name(c, 0)), c.text(1) == "w")));
    "openShared", "storage", |c| open_shared(c.storage(0));
    "openCopy", "storage", |c| open_copy(c.storage(0));
    "openCopy", "text", |c| c.stack.with_bytes(c.stack_index(0), Open::holding).map(Reply::opaque);
    "makeSeekable", "value", |c| open(c, make_seekable);
    "unbuffer", "value", |c| open(c, Open::unbuffer);
    "storage", "value bool", |c| open(c, |open| open.storage(c.flag(1)));
    "flush", "value", |c| codec(c, Codec::flush);
    "close", "value", |c| open(c, Open::close);

    "flag", "value text", |c| open(c, |open| open.flag(&c.bytes(1)).copied());
    "setFlag", "value text bool", |c| open(c, |open| open.set_flag(&c.bytes(1), c.flag(2)));
    "takeLongs", "value", |c| codec(c, |codec| Ok(take_longs(codec)));
    "offset", "value", |c| codec(c, |codec| Ok(codec.stream.position()));
    "seek", "value n?", |c| codec(c, |codec| seek(codec, c.has(1).then(|| c.number(1))));
    "atEnd", "value", |c| codec(c, |codec| Ok(codec.stream.peek().is_ok_and(<[u8]>::is_empty)));
    "beginning", "value n", |c| codec(c, |codec| Ok(beginning(codec, c.size(1)?)));

    "read", "value text", |c| codec(c, |codec| codec.read_number(dtype(c, 1)?));
    "read", "value storage", |c| open(c, |open| open.read(c.storage(1), c.storage(1).len()));
    "read", "value text n", |c| open(c, |open| read_new(open, dtype(c, 1)?, c.size(2)?));
    "write", "value storage", |c| open(c, |open| open.write(c.storage(1)));
    "write", "value text n", |c| codec(c, |codec| codec.write_number(dtype(c, 1)?, c.number(2)));
    "readText", "value bool", |c| codec(c, |codec| codec.read_text(c.flag(1)).map(Reply::Bytes));
    "writeText", "value text", |c| codec(c, |codec| codec.write_text(&c.bytes(1)));

    "readItem", "value", |c| codec(c, read_item);
    "readTableLength", "value", |c| codec(c, Codec::read_table_length);
    "readStorageLength", "value text", |c| codec(c, |codec| codec.read_storage_length(dtype(c, 1)?));
    "readDump", "value", |c| codec(c, |codec| codec.read_string("a function").map(Reply::Bytes));
    "readClass", "value", |c| {
        let (class, version) = codec(c, Codec::read_class)?;
        Ok(Reply::Many(vec![Reply::Bytes(class), version.into()]))
    };
    "readLayout", "value", |c| checked(codec(c, Codec::read_layout)?);
    "checkLayout", "longs longs n", |c| {
        let (sizes, strides) = (c.numbers(0)?.into_vec(), c.numbers(1)?.into_vec());
        checked(StoredLayout { sizes, strides, offset: c.number(2) })
    };
    "isSoundDump", "text", |c| Ok(bytecode::is_sound(&c.bytes(0)));
    "writePlain", "value value", |c| codec(c, |codec| codec.write_plain(&plain(c, 1)?));
    "writeWords", "value ...", |c| codec(c, |codec| write_words(c, codec));
    "writeLayout", "value any", |c| {
        let layout = c.tensor(1).layout().clone();
        codec(c, |codec| codec.write_layout(layout.sizes(), layout.strides(), layout.offset()))
    };
};

pub const GROUPS: &[Group] = &[structure(&[("file", Style::Function)], ROWS)];
