//! A bounded queue of messages. Lane 0 is for any thread, and each other lane for one.

use std::collections::VecDeque;
use std::mem;

use rustc_hash::FxHashMap;

use super::{Item, Monitor};
use crate::error::Result;

/// Owns what it refers to, so a message that is never read leaks nothing.
pub type Message = Vec<Item>;

#[derive(Default)]
struct Lanes {
    lanes: FxHashMap<usize, VecDeque<Message>>,
    is_closed: bool,
}

impl Lanes {
    fn lane(&mut self, lane: usize) -> &mut VecDeque<Message> {
        self.lanes.entry(lane).or_default()
    }
}

pub struct Queue {
    /// Of each lane.
    pub capacity: usize,
    /// The Lua module that encodes the messages.
    pub serializer: String,
    lanes: Monitor<Lanes>,
}

impl Queue {
    pub fn new(capacity: usize, serializer: String) -> Self {
        Self { capacity, serializer, lanes: Monitor::default() }
    }

    pub fn len(&self, lane: usize) -> usize {
        self.lanes.inspect(|state| state.lanes.get(&lane).map_or(0, VecDeque::len))
    }

    /// Waits for room. A closed queue drops the message.
    pub fn put(&self, lane: usize, mut message: Message) -> Result<()> {
        self.lanes.wait(|state| match state.is_closed {
            true => Some(()),
            false => (state.lane(lane).len() < self.capacity)
                .then(|| state.lane(lane).push_back(mem::take(&mut message))),
        })
    }

    /// Puts a message in lane 0, even if that is full.
    pub fn force(&self, message: Message) {
        self.lanes.update(|state| state.lane(0).push_back(message));
    }

    /// Waits for a message in this lane or in lane 0. A closed queue has none.
    pub fn take(&self, lane: usize) -> Result<Option<Message>> {
        self.lanes.wait(|state| match state.is_closed {
            true => Some(None),
            false => state.lane(lane).pop_front().or_else(|| state.lane(0).pop_front()).map(Some),
        })
    }

    /// Drops the messages, and ends every wait.
    pub fn close(&self) {
        self.lanes
            .update(|state| mem::replace(state, Lanes { is_closed: true, ..Lanes::default() }));
    }
}
