//! Threads, their queues and locks, and the handles of all that they share.

use std::any::TypeId;
use std::io::Write;
use std::sync::atomic::AtomicI64;

use super::{Call, Group, Reply, Row, structure};
use crate::error::{Error, Result, ensure};
use crate::lua::signature::Style;
use crate::lua::worker::Worker;
use crate::shared::{
    Adopted, Condition, Handle, Hash, Item, List, Lock, Queue, addresses, identity,
};
use crate::usage;

pub const GROUPS: &[Group] = &[structure(&[("threads", Style::Function)], ROWS)];

fn handle(call: &Call) -> Result<Handle> {
    call.stack.handle(call.stack_index(0))
}

/// The name of the object's Lua class, and its identity.
fn describe(handle: &Handle) -> Reply {
    let classes = [
        (TypeId::of::<Hash>(), "tds.Hash"),
        (TypeId::of::<List>(), "tds.Vec"),
        (TypeId::of::<AtomicI64>(), "tds.AtomicCounter"),
        (TypeId::of::<Lock>(), "threads.Mutex"),
        (TypeId::of::<Condition>(), "threads.Condition"),
        (TypeId::of::<Queue>(), "threads.Queue"),
    ];
    let own = classes.iter().find(|(id, _)| *id == (**handle).type_id()).map(|(_, name)| *name);
    let class = own.or_else(|| handle.downcast_ref::<Adopted>().map(|object| &*object.class));
    Reply::Many(vec![class.into(), identity(handle).into()])
}

/// Takes over one reference to an object of a real Torch7, given the function that gives it up.
fn adopt(call: &Call) -> Result<Reply> {
    let (address, free) = (call.size(1)?, call.size(2)?);
    ensure!(free != 0, "Torch7 has no function that frees a {}", call.text(0));
    // SAFETY: as with any FFI pointer, the package vouches for the function.
    let free = unsafe { std::mem::transmute::<usize, extern "C" fn(usize)>(free) };
    Ok(Reply::shared(Adopted { class: call.text(0), address, free }))
}

/// A failure goes to the queue, as a message of one string, or else to stderr.
fn spawn(call: &Call) -> Result<Reply> {
    let queue = call.flag(1).then(|| call.shared::<Queue>(1)).transpose()?;
    let report = move |error: &Error| match queue {
        Some(queue) => queue.force(vec![Item::Text(error.to_string().as_bytes().into())]),
        None => _ = writeln!(std::io::stderr(), "a thread failed: {error}"),
    };
    Worker::spawn(call.bytes(0), report).map(Reply::opaque)
}

fn put(call: &Call) -> Result<()> {
    let (stack, list) = (call.stack, call.stack_index(2));
    let items =
        (0..stack.table_len(list)).map(|i| stack.with_element(list, i, |at| stack.item(at)));
    call.shared::<Queue>(0)?.put(call.size(1)?, items.collect::<Result<_>>()?)
}

fn take(call: &Call) -> Result<Option<Reply>> {
    let queue = call.shared::<Queue>(0)?;
    usage::collect_if_process_grew();
    let message = queue.take(call.size(1)?)?;
    Ok(message.map(|items| Reply::Array(items.into_iter().map(Reply::from).collect())))
}

const ROWS: &[Row] = rows! {
    "describe", "value", |c| Ok(describe(&handle(c)?));
    "adopt", "text n n", |c| adopt(c);
    "publish", "value", |c| Ok(addresses::publish(&handle(c)?));
    "find", "n", |c| Ok(c.size(0).ok().and_then(addresses::find));
    "retain", "value", |c| handle(c).map(addresses::retain);
    "release", "n", |c| c.size(0).map(addresses::release);

    "spawn", "text value?", |c| spawn(c);
    "join", "value", |c| c.stack.with_opaque(c.stack_index(0), "a thread", Worker::join);

    "Mutex", "", |_| Ok(Reply::shared(Lock::default()));
    "lock", "value", |c| c.shared::<Lock>(0)?.lock();
    "unlock", "value", |c| c.shared::<Lock>(0)?.unlock();
    "unlockAll", "", |_| {
        Lock::unlock_all();
        Ok(())
    };
    "Condition", "", |_| Ok(Reply::shared(Condition::default()));
    "signal", "value", |c| c.shared::<Condition>(0).map(|condition| condition.signal());
    "wait", "value value", |c| c.shared::<Condition>(0)?.wait(&c.shared(1)?);

    "Queue", "n text", |c| Ok(Reply::shared(Queue::new(c.size(0)?, c.text(1))));
    "capacity", "value", |c| Ok(c.shared::<Queue>(0)?.capacity);
    "serializer", "value", |c| Ok(c.shared::<Queue>(0)?.serializer.clone());
    "length", "value n", |c| Ok(c.shared::<Queue>(0)?.len(c.size(1)?));
    "put", "value n table", |c| put(c);
    "take", "value n", |c| take(c);
    "close", "value", |c| c.shared::<Queue>(0).map(|queue| queue.close());
};
