//! Launches a group: as a kernel of its own if it has earned one, and otherwise through the CPU
//! family's interpreter, or operation by operation.

use smallvec::{SmallVec, smallvec};

use super::earnings;
use super::render::{Body, NUMBER_TYPE, Stride};
use crate::cl::Queue;
use crate::device::kernel::{AnyType, Effort, Scalar, Tasks, kernel};
use crate::device::settings::Fusion;
use crate::device::tape::{Access, Group, Instruction, Loops, Step};
use crate::device::{Array, Device};
use crate::error::Result;
use crate::expr::{Input, MAX_ARITY};
use crate::layout::Layout;
use crate::ops::chain;

kernel! {
    Elementwise<'a>: "elementwise" in ["convert.cl", "map/functions.cl", "map/map.cl"];
    defines { body: &'a Body<'a>, outer: usize }
    arguments {
        /// One for each view.
        buffer: &'a [AnyType<'a>],
        vectors_per_row: usize,
        /// Of the loops: along a row, and then outwards.
        sizes: &'a [usize],
        /// For each view, its stride in each loop.
        strides: &'a [usize],
        numbers: &'a [Scalar],
        /// For an unfused kernel: the table's row, and then each view's type.
        choices: &'a [usize],
    }
}

/// Unfused kernels are built for this many outer loops at least, so that few are needed.
const UNFUSED_OUTER: usize = 4;
/// Fewer elements would leave a GPU short of work-items.
const MIN_IN_FOURS: usize = 1 << 16;
/// Of one element of every view. Four times as many must fit in registers.
const MAX_BYTES_IN_FOURS: usize = 48;

pub fn lower(device: &Device, step: &Step, queue: &mut Queue) -> Result<()> {
    let (group, views) = (step.group().expect("an element-wise step"), step.accesses());
    let (nest, is_interpreted) = (&step.loops(), chain::serves(device, group.lane));
    let mut launcher = Launcher { device, queue, group, nest, outer: nest.len() - 1 };
    let wants_own = match device.fusion.current() {
        Fusion::Recurring => earnings::can_earn(group, is_interpreted),
        fusion => fusion == Fusion::Always,
    };
    if wants_own && launcher.send_fused(views, is_interpreted)? {
        return Ok(());
    }
    if is_interpreted {
        return chain::map::send(device, step, queue);
    }
    launcher.outer = launcher.outer.max(UNFUSED_OUTER);
    group.instructions.iter().try_for_each(|instruction| launcher.send_alone(instruction, views))
}

struct Launcher<'a> {
    device: &'a Device,
    queue: &'a mut Queue,
    group: &'a Group,
    nest: &'a Loops,
    /// The outer loops that the kernel is built for.
    outer: usize,
}

impl Launcher<'_> {
    /// Whether a GPU's work-items should take four neighbours each.
    fn suits_fours(&self, views: &[Access]) -> bool {
        let Self { device, group, nest, .. } = *self;
        let is_aligned = |Access { cells, .. }: &Access| {
            let mut strides = nest[1..].iter().map(|&(_, step)| cells.stride_at(step));
            cells.offset.is_multiple_of(4) && strides.all(|stride| stride.is_multiple_of(4))
        };
        let suits = |view: &Access| match view.cells.stride_at(nest[0].1) {
            0 => !view.mode.writes(),
            1 => view.buffer.dtype() == group.lane && is_aligned(view),
            _ => false,
        };
        device.tuning(group.lane).width == 1
            && group.grid.count() >= MIN_IN_FOURS
            && views.len() * group.lane.bytes() <= MAX_BYTES_IN_FOURS
            && views.iter().all(suits)
    }

    /// False if the group's own kernel is not there yet.
    fn send_fused(&mut self, views: &[Access], is_interpreted: bool) -> Result<bool> {
        let Self { device, group, nest, outer, .. } = *self;
        let strides: SmallVec<[Stride; 32]> =
            views.iter().map(|view| Stride::of(view.cells.stride_at(nest[0].1))).collect();
        let body =
            Body::Fused { group, views, strides: &strides, in_fours: self.suits_fours(views) };
        let inputs = group.instructions.iter().flat_map(|instruction| &instruction.inputs);
        let mut numbers: SmallVec<[_; 64]> = inputs.filter_map(Input::number).map(Scalar).collect();
        numbers.resize(numbers.len().max(1), Scalar(0.0));
        let effort = (device.fusion.current() == Fusion::Recurring)
            .then(|| earnings::note_run(device, (&body, outer), group, is_interpreted));
        let views: SmallVec<[_; 32]> = views.iter().collect();
        self.send((&body, effort), &views, &numbers, &[0], None)
    }

    fn send_alone(
        &mut self,
        Instruction { op, out, inputs }: &Instruction,
        views: &[Access],
    ) -> Result<()> {
        // Operands that are numbers, or absent, get the output as a placeholder.
        let (mut operands, mut numbers) = ([&views[*out]; 1 + MAX_ARITY], [Scalar(0.0); MAX_ARITY]);
        let mut choices = [NUMBER_TYPE; 2 + MAX_ARITY];
        choices[..2].copy_from_slice(&[op.row, views[*out].buffer.dtype() as usize]);
        for (i, input) in inputs.iter().enumerate() {
            match *input {
                Input::Tensor(view) => {
                    operands[i + 1] = &views[view];
                    choices[i + 2] = views[view].buffer.dtype() as usize;
                }
                Input::Number(number) => numbers[i] = Scalar(number),
            }
        }
        let body = Body::Unfused { table: op.table, lane: self.group.lane };
        self.send((&body, None), &operands, &numbers, &choices, Some(op.name)).map(drop)
    }

    /// `lone` names the operation of an unfused launch. With an `effort`, nothing is sent unless the
    /// kernel is built, and the answer says which.
    fn send(
        &mut self,
        (body, effort): (&Body, Option<Effort>),
        views: &[&Access],
        numbers: &[Scalar],
        choices: &[usize],
        lone: Option<&str>,
    ) -> Result<bool> {
        let Self { device, group, nest, outer, .. } = *self;
        let padding = outer + 1 - nest.len();
        let mut sizes: SmallVec<[usize; 8]> = nest.iter().map(|&(size, _)| size).collect();
        sizes.resize(outer + 1, 1);
        let mut strides: SmallVec<[usize; 64]> = smallvec![];
        for view in views {
            strides.extend(nest.iter().map(|&(_, step)| view.cells.stride_at(step)));
            strides.extend(std::iter::repeat_n(0, padding));
        }
        let starts: SmallVec<[Layout; 8]> =
            views.iter().map(|view| Layout::default().at_offset(view.cells.offset)).collect();
        let buffers = std::iter::zip(views, &starts);
        let buffers =
            buffers.map(|(view, start)| AnyType(Array::new(&view.buffer, start), view.mode));
        let buffer: &SmallVec<[_; 32]> = &buffers.collect();

        let in_fours = matches!(body, Body::Fused { in_fours: true, .. });
        let width = if in_fours { 4 } else { device.tuning(group.lane).width };
        let vectors_per_row = sizes[0].div_ceil(width);
        let count = vectors_per_row * sizes[1..].iter().product::<usize>();
        let steps = if lone.is_some() { 1 } else { group.instructions.len() };
        let (sizes, strides) = (&sizes[..], &strides[..]);
        let spec =
            Elementwise { body, outer, buffer, vectors_per_row, sizes, strides, numbers, choices };
        let tasks = Tasks::Items { count, cost: width * steps };
        let launch = match effort {
            Some(effort) => {
                device.prepare_if_built((|| body.label(), effort), group.lane, tasks, &spec)
            }
            None => Some(device.prepare_as(|| body.label(), group.lane, tasks, &spec)?),
        };
        launch.map_or(Ok(false), |launch| launch.send(self.queue, lone).map(|()| true))
    }
}
