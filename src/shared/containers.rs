//! The vector and the hash table of `tds`. Each operation is atomic.

use std::collections::hash_map::Entry;
use std::mem;
use std::sync::Arc;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::Item;
use crate::error::{Error, Result, ensure};
use crate::usage::Counted;

/// Items, counted so that unreachable containers make Lua collect.
#[derive(Default)]
struct Items {
    items: Vec<Item>,
    bytes: usize,
    counted: Option<Counted>,
}

fn refused(count: usize) -> Error {
    let bytes = count as u128 * size_of::<Item>() as u128;
    Error::OutOfMemory { place: "the host".into(), bytes, reason: "the system refused".into() }
}

impl Items {
    fn recount(&mut self, added: usize, removed: usize) {
        self.bytes = self.bytes + added - removed;
        let counted = self.counted.as_ref().map_or(0, Counted::bytes);
        if counted.abs_diff(self.bytes) > 1024 + counted / 8 {
            self.counted = Some(Counted::new(self.bytes));
        }
    }

    fn resize(&mut self, len: usize) -> Result<()> {
        let added = len.saturating_sub(self.items.len());
        self.items.try_reserve(added).map_err(|_| refused(len))?;
        let removed = self.items.iter().skip(len).map(Item::bytes).sum();
        self.items.resize(len, Item::Nil);
        self.recount(added * Item::Nil.bytes(), removed);
        Ok(())
    }

    fn set(&mut self, index: usize, item: Item) -> Result<()> {
        if index >= self.items.len() {
            self.resize(index + 1)?;
        }
        self.recount(item.bytes(), self.items[index].bytes());
        self.items[index] = item;
        Ok(())
    }
}

/// Without recursion, since containers nest to any depth.
impl Drop for Items {
    fn drop(&mut self) {
        let mut pending = mem::take(&mut self.items);
        while let Some(item) = pending.pop() {
            let Item::Object(handle) = item else { continue };
            match handle.downcast::<List>().map_err(|other| other.downcast::<Hash>()) {
                Ok(list) => {
                    if let Some(List(items)) = Arc::into_inner(list) {
                        pending.append(&mut items.into_inner().items);
                    }
                }
                Err(hash) => {
                    if let Some(Hash(table)) = hash.ok().and_then(Arc::into_inner) {
                        pending.append(&mut table.into_inner().pairs.items);
                    }
                }
            }
        }
    }
}

#[derive(Default)]
pub struct List(RwLock<Items>);

impl List {
    pub fn len(&self) -> usize {
        self.0.read().items.len()
    }

    pub fn get(&self, index: usize) -> Item {
        self.0.read().items.get(index).cloned().unwrap_or_default()
    }

    /// Grows the list if it must.
    pub fn set(&self, index: usize, item: Item) -> Result<()> {
        self.0.write().set(index, item)
    }

    /// At the end, unless an index is given.
    pub fn insert(&self, index: Option<usize>, item: Item) -> Result<()> {
        let mut list = self.0.write();
        let len = list.items.len();
        let index = index.unwrap_or(len);
        list.set(index.max(len), item)?;
        list.items[index..].rotate_right(1);
        Ok(())
    }

    /// The last item, unless an index is given.
    pub fn remove(&self, index: Option<usize>) {
        let mut list = self.0.write();
        let len = list.items.len();
        if let Some(index) = index.or(len.checked_sub(1)).filter(|&index| index < len) {
            let bytes = list.items.remove(index).bytes();
            list.recount(0, bytes);
        }
    }

    pub fn resize(&self, len: usize) -> Result<()> {
        self.0.write().resize(len)
    }
}

#[derive(Default)]
struct Table {
    /// Where each key is in `pairs`. Declared first, so that `pairs` drops a key's last handle.
    places: FxHashMap<Item, usize>,
    /// Each key, then its value. A pair never moves, so a traversal survives any change.
    pairs: Items,
    vacant: Vec<usize>,
}

#[derive(Default)]
pub struct Hash(RwLock<Table>);

impl Hash {
    pub fn len(&self) -> usize {
        self.0.read().places.len()
    }

    pub fn get(&self, key: &Item) -> Item {
        let table = self.0.read();
        table.places.get(key).map_or(Item::Nil, |place| table.pairs.items[place + 1].clone())
    }

    /// Nil removes the key.
    pub fn set(&self, key: Item, value: Item) -> Result<()> {
        ensure!(!matches!(key, Item::Number(number) if number.is_nan()), "hash index is NaN");
        let Table { places, pairs, vacant } = &mut *self.0.write();
        places.try_reserve(1).map_err(|_| refused(places.len()))?;
        match (places.entry(key), value) {
            (Entry::Vacant(_), Item::Nil) => Ok(()),
            (Entry::Occupied(entry), Item::Nil) => {
                let place = entry.remove();
                vacant.push(place);
                pairs.set(place, Item::Nil)?;
                pairs.set(place + 1, Item::Nil)
            }
            (Entry::Occupied(entry), value) => pairs.set(entry.get() + 1, value),
            (Entry::Vacant(entry), value) => {
                let place = vacant.pop().unwrap_or(pairs.items.len());
                pairs.set(place + 1, value)?;
                pairs.set(place, entry.key().clone())?;
                entry.insert(place);
                Ok(())
            }
        }
    }

    /// The first key and value from a cursor that starts at 0, after the cursor that follows them.
    pub fn next(&self, cursor: usize) -> Option<(usize, Item, Item)> {
        let table = self.0.read();
        let mut pairs = table.pairs.items.chunks_exact(2).enumerate().skip(cursor);
        let (at, pair) = pairs.find(|(_, pair)| !matches!(pair[0], Item::Nil))?;
        Some((at + 1, pair[0].clone(), pair[1].clone()))
    }
}
