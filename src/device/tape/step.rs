//! What the tape holds, and the one test of whether two steps may change places.

use std::sync::Arc;

use super::{Group, Link, Stage};
use crate::cl::{Buffer, Queue};
use crate::device::kernel::Recorded;
use crate::device::upload::Upload;
use crate::device::{Array, Device};
use crate::error::Result;
use crate::layout::{Layout, Relation, Walk};

/// Terms in one launch. Their parameters fit the 1,024 bytes that every device allows.
pub const MAX_TERMS: usize = 25;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    /// Every one of the cells, whatever it held.
    Write,
    /// Reads the cells, and may write any of them.
    Update,
}

impl Mode {
    pub fn reads(self) -> bool {
        self != Self::Write
    }

    pub fn writes(self) -> bool {
        self != Self::Read
    }
}

/// An operand, which the step owns.
pub struct Access {
    pub buffer: Arc<Buffer>,
    pub cells: Walk,
    pub mode: Mode,
}

impl Access {
    #[inline]
    pub fn new(array: Array, mode: Mode) -> Self {
        Self { buffer: Arc::clone(array.buffer), cells: array.layout.walk(), mode }
    }

    /// Whether nothing that the buffer held before is left, or needed.
    pub fn replaces_buffer(&self) -> bool {
        self.mode == Mode::Write && self.cells.count() == self.buffer.len()
    }

    /// One bit, which all accesses to a buffer share.
    #[inline]
    fn bit(&self) -> u128 {
        1 << ((Arc::as_ptr(&self.buffer) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 57)
    }
}

/// `out += alpha * a * b` for each term in turn. The accesses are `out`, and then each term's two
/// factors, which are in other buffers than `out`.
pub struct Sum {
    /// Of `out`, then of the two factors at offset 0.
    pub layouts: [Layout; 3],
    pub alphas: Vec<f64>,
    /// Where it runs as part of a chain.
    pub link: Option<Link>,
}

pub enum Work {
    /// Element-wise operations over one loop nest. The accesses are its views.
    Map(Group),
    Sum(Box<Sum>),
    Stage(Box<Stage>),
    /// A kernel that no pass looks into.
    Launch(Box<Recorded>),
    Upload(Box<Upload>),
    /// A transfer that the host makes itself, as soon as the tape has been sent up to here.
    Transfer,
}

/// Turns a step into commands.
pub type Lower = fn(&Device, &Step, &mut Queue) -> Result<()>;

pub struct Step {
    accesses: Vec<Access>,
    pub work: Work,
    pub lower: Lower,
    /// The bits of the buffers that it uses, and of those that it writes. Most pairs of steps share
    /// none, which spares them a look at their accesses.
    used: u128,
    written: u128,
}

impl Step {
    pub fn new(work: Work, lower: Lower, accesses: impl IntoIterator<Item = Access>) -> Self {
        let mut step = Self { accesses: Vec::with_capacity(8), work, lower, used: 0, written: 0 };
        step.add_accesses(accesses);
        step
    }

    #[inline]
    pub fn accesses(&self) -> &[Access] {
        &self.accesses
    }

    pub fn writes(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(|access| access.mode.writes())
    }

    pub fn reads(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(|access| access.mode.reads())
    }

    #[inline]
    pub fn add_accesses(&mut self, accesses: impl IntoIterator<Item = Access>) {
        self.accesses.extend(accesses.into_iter().inspect(|access| {
            self.used |= access.bit();
            self.written |= if access.mode.writes() { access.bit() } else { 0 };
        }));
    }

    /// Notes that an access which it already has is written.
    #[inline]
    pub fn add_write(&mut self, index: usize) {
        let access = &mut self.accesses[index];
        if access.mode == Mode::Read {
            access.mode = Mode::Update;
            self.written |= access.bit();
        }
    }

    /// An upload that it is, and the cells that this writes.
    #[inline]
    pub fn as_upload(&mut self) -> Option<(&mut Upload, &mut Access)> {
        let Work::Upload(upload) = &mut self.work else { return None };
        Some((upload, &mut self.accesses[0]))
    }

    pub fn into_parts(self) -> (Work, Vec<Access>) {
        (self.work, self.accesses)
    }

    fn writes_cells_of(&self, other: &Self) -> bool {
        let shares_cells = |written: &Access| {
            other.accesses.iter().any(|access| {
                Arc::ptr_eq(&access.buffer, &written.buffer)
                    && access.cells.relation(&written.cells) != Relation::Disjoint
            })
        };
        self.written & other.used != 0
            && self.writes().any(|written| written.bit() & other.used != 0 && shares_cells(written))
    }

    /// Whether their order matters: one may write a cell that the other uses.
    #[inline]
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.writes_cells_of(other) || other.writes_cells_of(self)
    }

    /// Whether element-wise operations on both sides of it may still become one step.
    pub fn lets_maps_pass(&self) -> bool {
        matches!(self.work, Work::Sum(_) | Work::Upload(_) | Work::Transfer)
    }
}
