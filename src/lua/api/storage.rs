//! Storages.

use std::path::PathBuf;

use super::construct::{class_at, read_table};
use super::{Call, Reply, Row};
use crate::dtype::DType;
use crate::error::{Error, Result, bail, ensure};
use crate::host::{self, Memory};
use crate::ops::index::position;
use crate::tensor::{Sharing, Storage};
use crate::view::{Class, Data, View};

fn host_dtype(call: &Call) -> Result<DType> {
    match class_at(call, 0)? {
        Class::Host(dtype) => Ok(dtype),
        class @ Class::Device(dtype) => {
            let (own, host) = (class.word(), dtype.name());
            bail!("a {own}Storage cannot use a file or host memory; copy a {host}Storage into it")
        }
    }
}

fn from_table(call: &Call) -> Result<Storage> {
    let place = call.context.place(class_at(call, 0)?)?;
    let values = read_table(call.stack, call.stack_index(1), place.dtype())?;
    ensure!(values.rank() <= 1, "a storage takes a flat table of numbers");
    Ok(Storage::owning(values.copy_to(&place)?.data, values.count()))
}

fn window(call: &Call) -> Result<Storage> {
    let (storage, first) = (call.storage(1), call.integer(2)?);
    storage.place().expect(&call.context.place(class_at(call, 0)?)?)?;
    let start = position(first as f64, storage.len())?;
    storage.window(start, if call.has(3) { call.size(3)? } else { storage.len() - start })
}

/// With the last flag, the name is one of POSIX shared memory.
fn from_file(call: &Call) -> Result<Storage> {
    let name = call.text(1);
    let path = match call.flag(4) {
        true => PathBuf::from("/dev/shm").join(name.trim_start_matches('/')),
        false => name.into(),
    };
    let sharing = match (call.flag(2), call.flag(4)) {
        (false, _) => Sharing::Private,
        (true, false) => Sharing::Shared,
        (true, true) => Sharing::Transient,
    };
    Storage::map_file(host_dtype(call)?, &path, sharing, Some(call.size(3)?).filter(|&len| len > 0))
}

/// Torch7's way to wrap memory from the FFI.
fn from_address(call: &Call) -> Result<Storage> {
    let (dtype, len, address) = (host_dtype(call)?, call.size(1)?, call.size(2)?);
    ensure!(
        address >= 4096 && address.is_multiple_of(dtype.bytes()),
        "{address} is not the address of such elements"
    );
    // SAFETY: as with any FFI pointer, the script vouches for the memory and its lifetime.
    Ok(Storage::fixed(unsafe { Memory::borrowed(dtype, address as *mut u8, len) }, len))
}

fn cell(call: &Call, view: &View) -> Result<usize> {
    Ok(view.layout.offset() + position(call.number(1), view.count())?)
}

fn expect_bytes(storage: &Storage) -> Result<()> {
    let class = storage.class();
    if ![Class::Host(DType::Byte), Class::Host(DType::Char)].contains(&class) {
        let found = format!("torch.{}Storage", class.word());
        return Err(Error::Type {
            expected: "torch.CharStorage or torch.ByteStorage".into(),
            found,
        });
    }
    Ok(())
}

fn to_string(storage: &Storage) -> Result<Reply> {
    expect_bytes(storage)?;
    let view = storage.whole();
    view.on_host()?;
    Ok(Reply::Text(view.into()))
}

fn from_string(call: &Call) -> Result<Reply> {
    let (storage, mut bytes) = (call.storage(0), call.bytes(1));
    expect_bytes(storage)?;
    storage.resize(bytes.len())?;
    host::Cursor::new(storage.whole().on_host()?).write(&mut bytes);
    Ok(call.reply(0))
}

/// Runs a change, and returns the storage.
fn changed(call: &Call, outcome: Result<()>) -> Result<Reply> {
    outcome.map(|()| call.reply(0))
}

pub const ROWS: &[Row] = rows! {
    "size", "storage ...", |c| Ok(c.storage(0).len());
    "resize", "storage n ...", |c| changed(c, c.storage(0).resize(c.size(1)?));
    "fill", "storage n ...", |c| changed(c, c.storage(0).whole().fill(c.number(1)));
    "copy", "storage storage ...", |c| changed(c, c.storage(0).whole().copy_from(&c.storage(1).whole()));
    "totable", "storage ...", |c| c.storage(0).whole().numbers().map(Reply::Numbers);
    "string", "storage", |c| to_string(c.storage(0));
    "string", "storage text", |c| from_string(c);
    "getDevice", "storage", |c| Ok(c.storage(0).place().device_number());
};

pub const NATIVE_ROWS: &[Row] = rows! {
    "Storage", "n n=0", |c| Storage::new(&c.context.place(class_at(c, 0)?)?, c.size(1)?);
    "Storage", "n table", |c| from_table(c);
    "Storage", "n storage n=1 n?", |c| window(c);
    "Storage", "n text bool? n=0 bool?", |c| from_file(c);
    "Storage", "n n n", |c| from_address(c);
    "element", "storage n", |c| {
        let view = c.storage(0).whole();
        view.get(cell(c, &view)?)
    };
    "setElement", "storage n n", |c| {
        let view = c.storage(0).whole();
        view.set(cell(c, &view)?, c.number(2))
    };
    "address", "storage", |c| {
        let view = c.storage(0).whole();
        Ok(match &view.data {
            Data::Host(memory) if !view.is_empty() => memory.address(view.layout.offset()) as usize,
            _ => 0,
        })
    };
};
