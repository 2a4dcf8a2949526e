//! Finds an object from its identity, which is how Torch7's scripts pass one to another thread. A
//! number that is stale, or made up, finds nothing.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{Handle, identity};

struct Book {
    known: BTreeMap<usize, Weak<dyn Any + Send + Sync>>,
    /// With the number of releases that each waits for.
    retained: BTreeMap<usize, (Handle, usize)>,
    sweep_at: usize,
}

static BOOK: Mutex<Book> =
    Mutex::new(Book { known: BTreeMap::new(), retained: BTreeMap::new(), sweep_at: 0 });

/// Lets `find` find the object for as long as it lives.
pub fn publish(handle: &Handle) -> usize {
    let mut book = BOOK.lock();
    if book.known.len() >= book.sweep_at {
        book.known.retain(|_, object| object.strong_count() > 0);
        book.sweep_at = 2 * book.known.len() + 64;
    }
    book.known.insert(identity(handle), Arc::downgrade(handle));
    identity(handle)
}

pub fn find(identity: usize) -> Option<Handle> {
    BOOK.lock().known.get(&identity)?.upgrade()
}

/// Publishes the object, and keeps it alive until a `release`.
pub fn retain(handle: Handle) {
    let identity = publish(&handle);
    BOOK.lock().retained.entry(identity).or_insert((handle, 0)).1 += 1;
}

/// Whether the object had been retained.
pub fn release(identity: usize) -> bool {
    let mut book = BOOK.lock();
    let Some((_, count)) = book.retained.get_mut(&identity) else { return false };
    *count -= 1;
    let _last = (*count == 0).then(|| book.retained.remove(&identity));
    // Freeing a large container takes a while.
    drop(book);
    true
}
