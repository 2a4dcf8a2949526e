//! What the `hdf5` package is made of. Most functions take a file's handle and an object's name.

use std::panic;
use std::path::Path;
use std::sync::{Arc, Once};

use super::os::name;
use super::{Call, Group, Reply, Row, Style, structure};
use crate::error::{Result, bail};
use crate::formats::hdf5::{Contents, Dataset, File, Kind, Mode, Region, Storage, handles};
use crate::host::exit;
use crate::lua::call::size;
use crate::view::{Place, View};

/// A file is whole only once it is closed, and scripts count on HDF5's library to do that at exit.
fn close_all_at_exit() {
    static REGISTER: Once = Once::new();
    extern "C" fn close_all() {
        let _ = panic::catch_unwind(handles::close_all);
    }
    REGISTER.call_once(|| exit::at_exit(close_all));
}

fn open(call: &Call) -> Result<usize> {
    let mode = match call.text(1).as_str() {
        "r" => Mode::Read,
        "r+" => Mode::Update,
        "w" => Mode::Create,
        other => bail!("unknown mode '{other}'"),
    };
    close_all_at_exit();
    handles::open(Path::new(&name(call, 0)), mode)
}

fn file(call: &Call) -> Result<Arc<File>> {
    handles::get(call.size(0)?)
}

fn member(call: &Call) -> Result<String> {
    match String::from_utf8(call.bytes(1)) {
        Ok(name) if !name.contains('\0') => Ok(name),
        _ => bail!("a name must be UTF-8, with no zero byte"),
    }
}

fn dataset(call: &Call) -> Result<Dataset> {
    file(call)?.dataset(&member(call)?)
}

/// A table of sizes or offsets.
fn extents(call: &Call, position: usize) -> Result<Vec<u64>> {
    let (stack, table) = (call.stack, call.stack_index(position));
    let read = |index| Ok(size(stack.value(index).number().unwrap_or(f64::NAN))? as u64);
    (0..stack.table_len(table)).map(|i| stack.with_element(table, i, read)).collect()
}

fn kind(call: &Call) -> Result<Option<&'static str>> {
    Ok(file(call)?.kind(&member(call)?)?.map(|kind| match kind {
        Kind::Group => "group",
        Kind::Dataset => "dataset",
    }))
}

fn list<T>(items: Vec<T>, reply: impl Fn(T) -> Reply) -> Reply {
    Reply::Array(items.into_iter().map(reply).collect())
}

/// A tensor, or a flat list. A list of references is followed by true, and has false for a null.
fn read(call: &Call, region: Option<Region>) -> Result<Reply> {
    Ok(match dataset(call)?.read(&*file(call)?, region)? {
        Contents::Numbers(tensor) => tensor.into(),
        Contents::Strings(strings) => list(strings, Reply::Bytes),
        Contents::References(names) => {
            let names = list(names, |name| name.map_or(false.into(), Reply::from));
            Reply::Many(vec![names, true.into()])
        }
    })
}

fn source(call: &Call) -> Result<View> {
    let source = call.tensor(2).contents()?;
    match source.device() {
        Some(_) => source.copy_to(&Place::Host(source.dtype())),
        None => Ok(source),
    }
}

fn write(call: &Call) -> Result<()> {
    let deflate = call.has(4).then(|| call.number(4) as u32);
    let storage = Storage { chunk: extents(call, 3)?, deflate };
    file(call)?.write(&member(call)?, source(call)?.host(), &storage)
}

const ROWS: &[Row] = rows! {
    "open", "text text", |c| open(c);
    "close", "n", |c| handles::close(c.size(0)?);
    "kind", "n text", |c| kind(c);
    "members", "n text", |c| Ok(list(file(c)?.members(&member(c)?)?, Reply::from));
    "requireGroup", "n text", |c| file(c)?.require_group(&member(c)?);
    "shape", "n text", |c| Ok(list(dataset(c)?.shape()?, Reply::from));
    "elementType", "n text", |c| Ok(dataset(c)?.dtypes()?.0.name());
    "read", "n text", |c| read(c, None);
    "read", "n text table table", |c| {
        read(c, Some(Region { starts: extents(c, 2)?, counts: extents(c, 3)? }))
    };
    "write", "n text any table n?", |c| write(c);
    "append", "n text any", |c| file(c)?.append(&member(c)?, source(c)?.host());
};

pub const GROUPS: &[Group] = &[structure(&[("hdf5", Style::Function)], ROWS)];
