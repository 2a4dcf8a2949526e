//! Bad values that only a kernel can see. It records the first in a device word, and the next
//! read or `synchronize` raises it.

use std::sync::Arc;

use super::tape::{Access, Mode};
use super::{Array, Device, Stream};
use crate::cl::Buffer;
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::host::{self, Memory};
use crate::layout::Layout;

#[derive(Default)]
pub struct Faults {
    /// Zero on the device until a kernel meets a bad value. A used word is replaced.
    word: Option<Arc<Buffer>>,
    /// The word's version when it was last known to be zero.
    clean_version: u64,
    /// Code `i + 1` stands for entry `i`: the operation and what it met.
    causes: Vec<(&'static str, &'static str)>,
}

/// A kernel's argument, for `REPORT_FAULT`.
pub struct Fault {
    pub(super) word: Arc<Buffer>,
    pub(super) layout: Layout,
    pub code: usize,
    /// False when the host has already checked the values, which saves a read later.
    possible: bool,
}

impl Fault {
    pub(super) fn mode(&self) -> Mode {
        if self.possible { Mode::Update } else { Mode::Read }
    }

    pub fn access(&self) -> Access {
        Access::new(Array::new(&self.word, &self.layout), self.mode())
    }
}

/// A read of the word. It shares the wait of the call that raises the fault.
pub(super) struct Inquiry {
    word: Arc<Buffer>,
    version: u64,
    code: Arc<Memory>,
}

impl Inquiry {
    pub fn send(&self, device: &Device, stream: &mut Stream) -> Result<()> {
        stream.prepare_read(device, Array::new(&self.word, &Layout::run(0, 1)))?;
        stream.queue.start_read(&self.word, &self.code)
    }
}

impl Device {
    pub fn fault(&self, op: &'static str, cause: &'static str, possible: bool) -> Result<Fault> {
        let layout = Layout::run(0, 1);
        // A lost word says nothing, and the failure that lost it has been raised.
        let known = self.faults.lock().word.clone().filter(|word| !word.is_lost());
        let word = known.map_or_else(|| self.new_fault_word(&layout), Ok)?;
        let causes = &mut self.faults.lock().causes;
        let index = causes.iter().position(|&known| known == (op, cause)).unwrap_or_else(|| {
            causes.push((op, cause));
            causes.len() - 1
        });
        Ok(Fault { word, layout, code: index + 1, possible })
    }

    /// `fault` for indices.
    pub fn index_fault(&self, op: &'static str, checked: bool) -> Result<Fault> {
        self.fault(op, "was given an index out of range", !checked)
    }

    fn new_fault_word(&self, layout: &Layout) -> Result<Arc<Buffer>> {
        let (word, zero) = (self.allocate(DType::Int, 1, 1)?, Memory::zeroed(DType::Int, 1)?);
        self.upload(Array::new(&word, layout), host::Array::new(&zero, layout))?;
        let faults = &mut *self.faults.lock();
        // Another thread may have been quicker.
        if faults.word.as_ref().is_none_or(|other| other.is_lost()) {
            (faults.clean_version, faults.word) = (word.version(), Some(Arc::clone(&word)));
        }
        Ok(faults.word.clone().unwrap_or(word))
    }

    /// None if no kernel can have written the word since it was last read.
    #[inline]
    pub(super) fn inquiry(&self) -> Result<Option<Inquiry>> {
        let faults = self.faults.lock();
        let suspect =
            |word: &&Arc<Buffer>| word.version() != faults.clean_version && !word.is_lost();
        let Some(word) = faults.word.as_ref().filter(suspect).cloned() else { return Ok(None) };
        drop(faults);
        let code = Arc::new(Memory::zeroed(DType::Int, 1)?);
        Ok(Some(Inquiry { version: word.version(), word, code }))
    }

    /// Raises what the inquiry found. The queue must have drained since it was sent.
    pub(super) fn conclude(&self, Inquiry { version, code, .. }: Inquiry) -> Result<()> {
        let faults = &mut *self.faults.lock();
        let Some(index) = (code.get(0) as usize).checked_sub(1) else {
            faults.clean_version = version;
            return Ok(());
        };
        faults.word = None;
        let known = faults.causes.get(index).copied();
        let (op, cause) = known.unwrap_or(("kernel", "wrote outside its tensors"));
        Err(Error::Fault { op, cause })
    }
}
