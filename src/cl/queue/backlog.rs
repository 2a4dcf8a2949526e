//! Commands that the driver refused for lack of memory. Making room means collecting garbage, which
//! cannot happen under the device's lock. So the queue *stalls*: it keeps the refused command and all
//! later ones, in order, until its user has made room and resumes it.

use std::collections::VecDeque;

use super::Queue;
use crate::error::{Error, Result};

/// It owns all that it uses, and goes on from where it was refused.
type Command = Box<dyn FnMut(&mut Queue) -> Result<()> + Send>;

#[derive(Default)]
pub struct Backlog {
    /// While the queue is stalled.
    refusal: Option<Error>,
    commands: VecDeque<Command>,
}

impl Queue {
    #[inline]
    pub fn is_stalled(&self) -> bool {
        self.backlog.refusal.is_some()
    }

    /// Fails as the driver did, so that no command overtakes the backlog.
    #[inline]
    pub(super) fn expect_flowing(&self) -> Result<()> {
        self.backlog.refusal.clone().map_or(Ok(()), Err)
    }

    /// Keeps a command for later, if it was memory that it lacked.
    #[cold]
    pub(super) fn postpone(&mut self, error: Error, command: Command) -> Result<()> {
        if !matches!(error, Error::OutOfMemory { .. }) {
            return Err(error);
        }
        if !self.is_stalled() {
            // The backlog gets a batch of its own, so its failure loses nothing else.
            self.settle()?;
            self.backlog.refusal = Some(error);
        }
        self.backlog.commands.push_back(command);
        Ok(())
    }

    /// Waits, gives all idle memory back to the driver, and sends the backlog. If the driver refuses
    /// again, what the backlog should have written is lost.
    pub fn resume(&mut self) -> Result<()> {
        self.settle()?;
        self.pool.empty();
        self.staging.iter_mut().for_each(|staging| staging.release_memory());
        self.scratch = None;
        self.tables = self.tables.take().map(|_| Default::default());
        let Backlog { commands, .. } = std::mem::take(&mut self.backlog);
        let outcome = commands.into_iter().try_for_each(|mut command| command(self));
        self.awaited(outcome)
    }
}
