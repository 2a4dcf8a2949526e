//! The buffers of launches' tables. A GPU's driver is slow to make one, so those that recur are kept.

use rustc_hash::FxHashMap;

use crate::cl::owned::Owned;

/// A training step has some hundreds of tables, of a few thousand bytes each.
const MAX_RECENT: usize = 1024;

/// When `recent` is full it becomes `older`, and what was not used again goes.
#[derive(Default)]
pub(super) struct Tables {
    recent: FxHashMap<Box<[u32]>, Owned>,
    older: FxHashMap<Box<[u32]>, Owned>,
}

impl Tables {
    pub fn find(&mut self, words: &[u32]) -> Option<&Owned> {
        if self.recent.contains_key(words) {
            return self.recent.get(words);
        }
        let buffer = self.older.remove(words)?;
        Some(self.keep(words, buffer))
    }

    pub fn keep(&mut self, words: &[u32], buffer: Owned) -> &Owned {
        if self.recent.len() >= MAX_RECENT {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.entry(words.into()).or_insert(buffer)
    }
}
