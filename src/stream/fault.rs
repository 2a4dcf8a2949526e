//! Bad values that only a kernel can see. It records the first in a device word, and the next
//! read or `synchronize` raises it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::Stream;
use crate::cl::Buffer;
use crate::dtype::DType;
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Faults {
    /// Zero on the device until a kernel meets a bad value. A used word is replaced.
    word: RefCell<Option<Rc<Buffer>>>,
    /// Code `i + 1` stands for entry `i`: the operation and what it met.
    causes: RefCell<Vec<(&'static str, &'static str)>>,
    possible: Cell<bool>,
}

impl Faults {
    /// A lost word says nothing, and the failure that lost it has been raised.
    fn word(&self) -> Option<Rc<Buffer>> {
        self.word.borrow().clone().filter(|word| word.expect_intact().is_ok())
    }
}

impl Stream {
    /// The fault word, and the code for a kernel to put there with `atomic_cmpxchg`. `possible` is
    /// false when the host has already checked the values, which saves a read later.
    pub fn fault_word(
        &self,
        op: &'static str,
        cause: &'static str,
        possible: bool,
    ) -> Result<(Rc<Buffer>, usize)> {
        let word = self.faults.word().map_or_else(|| self.new_fault_word(), Ok)?;
        let mut causes = self.faults.causes.borrow_mut();
        let index = causes.iter().position(|&known| known == (op, cause)).unwrap_or_else(|| {
            causes.push((op, cause));
            causes.len() - 1
        });
        self.faults.possible.set(self.faults.possible.get() || possible);
        Ok((word, index + 1))
    }

    fn new_fault_word(&self) -> Result<Rc<Buffer>> {
        let word = self.allocate(DType::Int, 1)?;
        self.queue.write(&word, 0, Rc::new(vec![0.0]))?;
        self.faults.word.replace(Some(Rc::clone(&word)));
        Ok(word)
    }

    /// `fault_word` for indices. Integer ones come from the host or a kernel, and are in range.
    pub fn index_fault_word(
        &self,
        op: &'static str,
        indices: &Buffer,
        checked: bool,
    ) -> Result<(Rc<Buffer>, usize)> {
        self.fault_word(
            op,
            "was given an index out of range",
            !checked && indices.dtype() != DType::Int,
        )
    }

    pub(super) fn fault_is_possible(&self) -> bool {
        self.faults.possible.get()
    }

    pub(super) fn report_faults(&self) -> Result<()> {
        if !self.faults.possible.get() {
            return Ok(());
        }
        let code = [Cell::new(0.0)];
        if let Some(word) = self.faults.word() {
            self.queue.read(&word, 0, &code)?;
        }
        self.faults.possible.set(false);
        let Some(index) = (code[0].get().to_bits() as usize).checked_sub(1) else { return Ok(()) };
        self.faults.word.take();
        let known = self.faults.causes.borrow().get(index).copied();
        let (op, cause) = known.unwrap_or(("kernel", "wrote outside its tensors"));
        Err(Error::Fault { op, cause })
    }
}
