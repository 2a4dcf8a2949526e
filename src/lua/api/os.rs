//! Files, folders and the terminal, for `paths`, saving and the REPL. A call that the system
//! refuses returns nil and the reason.

use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fs, io};

use super::{Call, Group, Reply, Row, Style, structure};
use crate::error::{Error, Result};
use crate::host::pool;
use crate::lua::stack::Stack;
use crate::system::editor::{Editor, Entry};
use crate::system::{self, files, replace};

pub fn name(call: &Call, position: usize) -> OsString {
    system::os_string(call.bytes(position))
}

fn path(call: &Call, position: usize) -> PathBuf {
    name(call, position).into()
}

fn named(name: impl Into<OsString>) -> Reply {
    Reply::Bytes(name.into().into_encoded_bytes())
}

pub fn outcome(result: io::Result<impl Into<Reply>>) -> Reply {
    result.map_or_else(
        |error| Reply::Many(vec![Reply::Nil, system::reason(&error).into()]),
        Into::into,
    )
}

fn done(result: io::Result<()>) -> Result<Reply> {
    Ok(outcome(result.map(|()| true)))
}

/// The draft and its target, or false where the path is to be written directly.
fn begin_replacing(call: &Call) -> Reply {
    let reply = |paths: [PathBuf; 2]| Reply::Many(paths.map(named).into());
    outcome(replace::begin(&path(call, 0)).map(|paths| paths.map_or(false.into(), reply)))
}

/// The names of the system, the host and the processor.
#[cfg(unix)]
fn uname() -> [String; 3] {
    // SAFETY: `utsname` is arrays of characters, in which `uname` leaves strings that end in 0.
    unsafe {
        let mut names: libc::utsname = std::mem::zeroed();
        libc::uname(&mut names);
        [names.sysname.as_ptr(), names.nodename.as_ptr(), names.machine.as_ptr()]
            .map(|name| std::ffi::CStr::from_ptr(name).to_string_lossy().into_owned())
    }
}

#[cfg(not(unix))]
fn uname() -> [String; 3] {
    ["Windows".into(), env::var("COMPUTERNAME").unwrap_or_default(), env::consts::ARCH.into()]
}

fn editor<T>(call: &Call, body: impl FnOnce(&mut Editor) -> Result<T>) -> Result<T> {
    call.stack.with_opaque(call.stack_index(0), "a line editor", body)
}

/// Asks the Lua function at `function` for a list of strings. A failure gives none.
fn completions(stack: Stack, function: i32, word: &str) -> Vec<String> {
    let list = |table| {
        let text = |index| Ok(String::from_utf8_lossy(&stack.bytes(index)).into_owned());
        (0..stack.table_len(table)).map(|i| stack.with_element(table, i, text)).collect()
    };
    stack.call_with_bytes(function, word.as_bytes()).and_then(list).unwrap_or_default()
}

/// A line, nil at the end of the input, or false after Ctrl-C.
fn edit_line(call: &Call, editor: &mut Editor) -> Result<Reply> {
    let (stack, complete) = (call.stack, call.stack_index(2));
    let names = Box::new(move |word: &str| completions(stack, complete, word));
    match editor.read(&call.text(1), names) {
        Ok(Entry::Line(line)) => Ok(line.into()),
        Ok(Entry::Interrupted) => Ok(false.into()),
        Ok(Entry::End) => Ok(Reply::Nil),
        Err(error) => Err(Error::Invalid(system::reason(&error))),
    }
}

const ROWS: &[Row] = rows! {
    "kind", "text", |c| Ok(outcome(files::kind(&path(c, 0))));
    "isExecutable", "text", |c| Ok(files::is_executable(&path(c, 0)));
    "list", "text", |c| {
        let array = |names: Vec<OsString>| Reply::Array(names.into_iter().map(named).collect());
        Ok(outcome(files::list(&path(c, 0)).map(array)))
    };
    "makeFolder", "text", |c| done(fs::create_dir(path(c, 0)));
    "removeFolder", "text", |c| done(fs::remove_dir(path(c, 0)));
    "removeAll", "text", |c| done(files::remove_all(&path(c, 0)));
    "currentFolder", "", |_| Ok(outcome(env::current_dir().map(named)));
    "program", "", |_| Ok(outcome(env::current_exe().map(named)));
    "uname", "", |_| Ok(Reply::Many(uname().map(Reply::from).into()));
    "cores", "", |_| Ok(std::thread::available_parallelism().map_or(1, usize::from));
    "threads", "", |_| Ok(pool::threads());
    "setThreads", "n", |c| c.size(0).map(pool::set_threads);

    "beginReplacing", "text", |c| Ok(begin_replacing(c));
    "commitReplacing", "text text", |c| done(replace::commit(&path(c, 0), &path(c, 1)));

    "newEditor", "n", |c| Ok(outcome(Editor::new(c.size(0)?).map(Reply::opaque)));
    "remember", "value text", |c| editor(c, |editor| Ok(editor.remember(&c.text(1))));
    "editLine", "value text value", |c| editor(c, |editor| edit_line(c, editor));
};

pub const GROUPS: &[Group] = &[structure(&[("os", Style::Function)], ROWS)];
