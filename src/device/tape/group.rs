//! Element-wise operations that share a kernel.
//!
//! In a fused kernel each work-item runs all instructions on its own elements. That gives the
//! results of running them one after another exactly when any two views of one buffer, with a writer
//! among them, are identical or disjoint.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Access, Lower, LowerChain, Mode, Step, Work};
use crate::cl::Buffer;
use crate::dtype::DType;
use crate::expr::{Input, MAX_ARITY, Op};
use crate::layout::{Axis, Grid, Relation, Walk, merge_axes};

/// Longer kernels spill registers, compile slowly, and recur less often.
const MAX_INSTRUCTIONS: usize = 48;
pub const MAX_VIEWS: usize = 28;
const MAX_NUMBERS: usize = 192;
/// The most column slices that a group is cut into.
const MAX_SLICES: usize = 4;

/// A view of a buffer, as an operation names it.
pub type Cells<'a> = (&'a Arc<Buffer>, &'a Walk);

/// One that would join a group.
pub struct Operation<'a> {
    pub op: &'static Op,
    pub lane: DType,
    pub count: usize,
    pub out: Cells<'a>,
    pub inputs: SmallVec<[Input<Cells<'a>>; MAX_ARITY]>,
    /// None if it keeps its group out of chains.
    pub lower_chain: Option<LowerChain>,
}

impl Operation<'_> {
    pub fn buffers(&self) -> impl Iterator<Item = &Arc<Buffer>> {
        self.inputs.iter().filter_map(Input::tensor).chain([&self.out]).map(|&(buffer, _)| buffer)
    }
}

pub struct Instruction {
    pub op: &'static Op,
    /// Places in the step's accesses.
    pub out: usize,
    pub inputs: SmallVec<[Input<usize>; MAX_ARITY]>,
}

/// Instructions in program order, over one loop nest.
pub struct Group {
    /// The type that they all compute in.
    pub lane: DType,
    pub grid: Grid,
    pub instructions: Vec<Instruction>,
    pub lower_chain: Option<LowerChain>,
    /// Of one element, in additions.
    pub cost: usize,
    numbers: usize,
}

impl Group {
    /// For profiles and errors.
    pub fn label(&self) -> String {
        self.instructions.iter().map(|step| step.op.name).collect::<Vec<_>>().join("+")
    }
}

/// A grid's loops as `(size, step)`, with the one to run along first.
pub type Loops = SmallVec<[(usize, usize); 4]>;

impl Step {
    /// None for operands that no single loop nest serves.
    pub fn map(operation: &Operation, lower: Lower) -> Option<Self> {
        let mut step =
            Self::empty_map(operation.lane, operation.count, lower, operation.lower_chain);
        step.join(operation, usize::MAX).then_some(step)
    }

    fn empty_map(lane: DType, count: usize, lower: Lower, lower_chain: Option<LowerChain>) -> Self {
        let (grid, instructions) = (Grid::new(count), Vec::with_capacity(8));
        let group = Group { lane, grid, instructions, lower_chain, cost: 0, numbers: 0 };
        Self::new(Work::Map(group), lower, [])
    }

    pub fn group(&self) -> Option<&Group> {
        if let Work::Map(group) = &self.work { Some(group) } else { None }
    }

    /// Any order gives a group the same results, so rows follow the loop that is densest in memory.
    pub fn loops(&self) -> Loops {
        let mut loops: Loops = self.group().expect("an element-wise step").grid.loops().collect();
        if loops.len() > 1 {
            let merit = |&(size, step): &(usize, usize)| -> usize {
                let of_view = |view: &Access| match view.cells.stride_at(step) {
                    1 if view.mode.writes() => 3,
                    0 | 1 => 2,
                    _ => 0,
                };
                if size < 4 { 0 } else { 1 + self.accesses().iter().map(of_view).sum::<usize>() }
            };
            let best = (0..loops.len()).rev().max_by_key(|&i| merit(&loops[i])).unwrap_or(0);
            loops[..=best].rotate_right(1);
        }
        loops
    }

    fn operation<'a>(
        &'a self,
        Instruction { op, out, inputs }: &Instruction,
        count: usize,
        walks: impl Fn(usize) -> &'a Walk,
    ) -> Operation<'a> {
        let cells = |&view: &usize| (&self.accesses()[view].buffer, walks(view));
        let inputs = inputs.iter().map(|input| input.map(cells)).collect();
        let &Group { lane, lower_chain, .. } = self.group().expect("an element-wise step");
        Operation { op, lane, count, out: cells(out), inputs, lower_chain }
    }

    /// None on a conflict. Otherwise whether the step has an identical view.
    fn has_view(&self, (buffer, walk): Cells, writes: bool) -> Option<bool> {
        let mut identical = false;
        for view in self.accesses().iter().filter(|view| Arc::ptr_eq(&view.buffer, buffer)) {
            match view.cells.relation(walk) {
                Relation::Identical => identical = true,
                Relation::Overlapping if writes || view.mode.writes() => return None,
                Relation::Overlapping | Relation::Disjoint => {}
            }
        }
        Some(identical)
    }

    fn place(&mut self, (buffer, walk): Cells, mode: Mode) -> usize {
        let same = |view: &Access| Arc::ptr_eq(&view.buffer, buffer) && view.cells == *walk;
        let place = self.accesses().iter().position(same).unwrap_or_else(|| {
            self.add_accesses([Access { buffer: Arc::clone(buffer), cells: walk.clone(), mode }]);
            self.accesses().len() - 1
        });
        if mode.writes() {
            self.add_write(place);
        }
        place
    }

    /// Adds an operation to an element-wise step, or returns false and changes nothing. The kernel's
    /// parameters must stay within `room` bytes.
    pub fn join(&mut self, operation: &Operation, room: usize) -> bool {
        let &Operation { op, lane, count, out, ref inputs, lower_chain } = operation;
        let fits = |group: &&Group| {
            (group.lane, group.grid.count()) == (lane, count)
                && group.instructions.len() < MAX_INSTRUCTIONS
        };
        let Some(group) = self.group().filter(fits) else { return false };
        let (mut grid, mut views) = (group.grid.clone(), self.accesses().len());
        let numbers = group.numbers + inputs.iter().filter_map(Input::number).count();
        let read = inputs.iter().filter_map(Input::tensor).map(|&cells| (cells, false));
        for (cells, writes) in read.chain([(out, true)]) {
            match self.has_view(cells, writes) {
                Some(true) => {}
                Some(false) if grid.include(cells.1) => views += 1,
                _ => return false,
            }
        }
        // Pointers, then the words of `kernels/map/map.cl`, with room for alignment.
        let words = 10 + grid.rank() + views * (grid.rank() + 1);
        let bytes = 8 * views + 4 * words + lane.bytes() * numbers;
        if views > MAX_VIEWS || numbers > MAX_NUMBERS || bytes > room {
            return false;
        }

        let inputs = inputs.iter().map(|input| input.map(|&cells| self.place(cells, Mode::Read)));
        let inputs = inputs.collect();
        let out = self.place(out, Mode::Write);
        let Work::Map(group) = &mut self.work else { unreachable!("it has a group") };
        (group.grid, group.numbers) = (grid, numbers);
        group.lower_chain = group.lower_chain.and(lower_chain);
        group.cost += op.cost.min(3);
        group.instructions.push(Instruction { op, out, inputs });
        true
    }

    /// As `join`, for an operation that reads a slice of the columns of one of the step's results,
    /// as an LSTM reads its gates. The instructions are repeated for each such slice.
    pub fn join_slices(&mut self, operation: &Operation, room: usize) -> bool {
        let is_result = |(buffer, walk): &&Cells| {
            walk.axes.len() == 2 && self.writes().any(|view| Arc::ptr_eq(&view.buffer, buffer))
        };
        let slice = operation.inputs.iter().filter_map(Input::tensor).find(is_result);
        let sliced =
            slice.and_then(|(_, walk)| self.sliced(operation.count, walk.axes[0].size, room));
        let Some(mut step) = sliced else { return false };
        let joined = step.join(operation, room);
        if joined {
            *self = step;
        }
        joined
    }

    /// The same work, as operations on `count` elements in rows of `columns`.
    fn sliced(&self, count: usize, columns: usize, room: usize) -> Option<Self> {
        let group = self.group()?;
        let slices = group.grid.count() / count;
        let whole_rows = |(_, step)| step == 1 || step == slices * columns;
        if !(2..=MAX_SLICES).contains(&slices)
            || slices * count != group.grid.count()
            || !group.grid.loops().all(whole_rows)
        {
            return None;
        }
        let mut step = Self::empty_map(group.lane, count, self.lower, group.lower_chain);
        for slice in 0..slices {
            let cut = |Access { cells, .. }: &Access| {
                let axis = |size, step| Axis { size, strides: [cells.stride_at(step)] };
                let axes = merge_axes([axis(columns, 1), axis(count / columns, slices * columns)]);
                Walk { offset: cells.offset + slice * cells.stride_at(columns), axes }
            };
            let walks: Vec<Walk> = self.accesses().iter().map(cut).collect();
            for instruction in &group.instructions {
                let operation = self.operation(instruction, count, |view| &walks[view]);
                step.join(&operation, room).then_some(())?;
            }
        }
        Some(step)
    }
}
