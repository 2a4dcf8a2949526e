//! Collects element-wise operations in the open group, and decides when it must go.

mod fusion;
mod launch;
mod render;

use std::rc::Rc;

use smallvec::SmallVec;

use super::settings::Fusion;
use super::{Array, Stream};
use crate::backend::Backend;
use crate::cl::Buffer;
use crate::error::{Result, ensure};
use crate::expr::{Input, MAX_ARITY, Op, arithmetic};
use crate::layout::Layout;
use fusion::{Group, Operation};

pub struct Fuser {
    mode: Fusion,
    group: Group<Buffer>,
    kernels: launch::Kernels,
}

impl Fuser {
    pub fn new(mode: Fusion, parameter_bytes: usize) -> Self {
        Self { mode, group: Group::new(parameter_bytes), kernels: launch::Kernels::default() }
    }
}

impl Stream {
    /// Adds an operation to the open group, which is launched first if the two cannot fuse.
    pub(super) fn defer(&self, op: &'static Op, out: Array, inputs: &[Input<Array>]) -> Result<()> {
        ensure!(op.float.is_some(), "only defined for integer tensors");
        let count = out.layout.count();
        ensure!(
            i32::try_from(count).is_ok(),
            "{count} elements are too many for one operation on a device"
        );
        self.flush_held()?;
        let mut cells: SmallVec<[_; MAX_ARITY]> = SmallVec::new();
        for input in inputs {
            cells.push(match input {
                Input::Tensor(array) => {
                    self.await_products(array.buffer, false)?;
                    array.buffer.expect_intact()?;
                    Input::Tensor((array.buffer, array.layout.walk()))
                }
                Input::Number(number) => Input::Number(*number),
            });
        }
        self.await_products(out.buffer, true)?;
        if out.buffer.is_lost() {
            // The open group must not read it after it has been declared good again.
            self.flush_group()?;
        }
        let out_cells = (out.buffer, out.layout.walk());
        let operation = &Operation { op, count, out: &out_cells, inputs: &cells };
        let join = || self.fuser.borrow_mut().group.join(operation);

        if !join() && !self.fuser.borrow_mut().group.join_slices(operation) {
            self.flush_group()?;
            if !join() {
                return self.defer_through_copies(op, out, inputs);
            }
        }
        out.buffer.set_mirror(None);
        if count == out.buffer.len() {
            out.buffer.set_lost(false);
        }
        if self.fusion() == Fusion::Off { self.flush_group() } else { Ok(()) }
    }

    pub(super) fn fusion(&self) -> Fusion {
        self.fuser.borrow().mode
    }

    /// For operands whose shapes share no loop nest. A contiguous copy suits every nest.
    fn defer_through_copies(
        &self,
        op: &'static Op,
        out: Array,
        inputs: &[Input<Array>],
    ) -> Result<()> {
        let flat = Layout::run(0, out.layout.count());
        let mut copies = Vec::new();
        for array in inputs.iter().filter_map(Input::tensor) {
            copies.push(self.contiguous_copy(*array)?);
        }
        let mut copies = copies.iter().map(|copy| Input::Tensor(Array::new(copy, &flat)));
        let replaced =
            inputs.iter().map(|input| input.tensor().and_then(|_| copies.next()).unwrap_or(*input));
        self.defer(op, out, &replaced.collect::<Vec<_>>())
    }

    /// A new buffer with the elements in row-major order.
    pub(super) fn contiguous_copy(&self, array: Array) -> Result<Rc<Buffer>> {
        let flat = Layout::run(0, array.layout.count());
        let copy = self.allocate(array.buffer.dtype(), flat.count())?;
        self.map(&arithmetic::COPY, Array::new(&copy, &flat), &[Input::Tensor(array)])?;
        Ok(copy)
    }

    /// Launches the deferred work that must come before a read or write of `buffer`.
    pub(super) fn flush_for(&self, buffer: &Rc<Buffer>, writes: bool) -> Result<()> {
        self.await_products(buffer, writes)?;
        let pending = self.fuser.borrow().group.touches(buffer);
        if pending { self.flush_group() } else { Ok(()) }
    }

    /// Whether the open group does nothing but write to `buffer`.
    pub(super) fn group_only_writes(&self, buffer: &Rc<Buffer>) -> bool {
        self.fuser.borrow().group.only_writes(buffer)
    }

    pub(super) fn discard_group(&self) {
        self.fuser.borrow_mut().group.clear();
    }

    /// Launches the open group. If that fails, what it should have written is marked as lost.
    pub(super) fn flush_group(&self) -> Result<()> {
        let fuser = &mut *self.fuser.borrow_mut();
        if fuser.group.steps.is_empty() {
            return Ok(());
        }
        // A failure since these joined has been raised already, and only spreads.
        let doomed = fuser.group.views.iter().any(|view| view.loaded && view.buffer.is_lost());
        let outcome = if doomed { Ok(()) } else { self.launch_group(fuser) };
        if doomed || outcome.is_err() {
            let stored = fuser.group.views.iter().filter(|view| view.stored);
            stored.for_each(|view| view.buffer.set_lost(true));
        }
        fuser.group.clear();
        outcome
    }
}
