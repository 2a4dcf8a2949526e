//! The containers of `tds`.

use std::any::Any;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;

use super::{Call, Group, Reply, Row, structure};
use crate::error::{Result, ensure};
use crate::lua::signature::Style;
use crate::shared::{Hash, Item, List};
use crate::usage;

pub const GROUPS: &[Group] = &[structure(&[("tds", Style::Function)], ROWS)];

fn create<T: Any + Send + Sync + Default>() -> Result<Reply> {
    usage::collect_if_due();
    Ok(Reply::shared(T::default()))
}

/// Counted from 0.
fn index(call: &Call, position: usize) -> Result<usize> {
    let number = call.number(position);
    ensure!(number >= 1.0, "positive number expected as key, got {number}");
    Ok(call.size(position)? - 1)
}

fn optional_index(call: &Call, position: usize) -> Result<Option<usize>> {
    call.has(position).then(|| index(call, position)).transpose()
}

/// An object may have come from another thread, and be left to this one's collector.
fn fetched(item: Item) -> Reply {
    if matches!(item, Item::Object(_)) {
        usage::collect_if_process_grew();
    }
    item.into()
}

fn next(call: &Call) -> Result<Option<Reply>> {
    let pair = call.shared::<Hash>(0)?.next(call.size(1)?);
    Ok(pair
        .map(|(cursor, key, value)| Reply::Many(vec![cursor.into(), key.into(), fetched(value)])))
}

const ROWS: &[Row] = rows! {
    "Hash", "", |_| create::<Hash>();
    "count", "value", |c| Ok(c.shared::<Hash>(0)?.len());
    "lookUp", "value value", |c| Ok(fetched(c.shared::<Hash>(0)?.get(&c.item(1)?)));
    "assign", "value value value?", |c| c.shared::<Hash>(0)?.set(c.item(1)?, c.item(2)?);
    "next", "value n", |c| next(c);

    "Vec", "", |_| create::<List>();
    "length", "value", |c| Ok(c.shared::<List>(0)?.len());
    "get", "value n", |c| Ok(fetched(c.shared::<List>(0)?.get(index(c, 1)?)));
    "set", "value n value?", |c| c.shared::<List>(0)?.set(index(c, 1)?, c.item(2)?);
    "append", "value value?", |c| c.shared::<List>(0)?.insert(None, c.item(1)?);
    "insert", "value n value?", |c| c.shared::<List>(0)?.insert(Some(index(c, 1)?), c.item(2)?);
    "remove", "value n?", |c| {
        c.shared::<List>(0)?.remove(optional_index(c, 1)?);
        Ok(())
    };
    "resize", "value n", |c| c.shared::<List>(0)?.resize(c.size(1)?);

    "AtomicCounter", "", |_| create::<AtomicI64>();
    "increment", "value", |c| Ok(c.shared::<AtomicI64>(0)?.fetch_add(1, SeqCst) as f64);
    "load", "value", |c| Ok(c.shared::<AtomicI64>(0)?.load(SeqCst) as f64);
    "store", "value n", |c| {
        c.shared::<AtomicI64>(0)?.store(c.integer(1)?, SeqCst);
        Ok(())
    };
};
