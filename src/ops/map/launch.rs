//! Launches a group: as one kernel of its own if it has earned that, and otherwise step by step.

use std::hash::BuildHasher;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::render::{Body, NUMBER_TYPE, Stride};
use crate::cl::Queue;
use crate::device::kernel::{AnyType, Scalar, Tasks, kernel};
use crate::device::settings::Fusion;
use crate::device::tape::{Access, Group, Instruction, Step};
use crate::device::{Array, Device, State};
use crate::error::Result;
use crate::expr::{Input, MAX_ARITY};
use crate::layout::{Grid, Layout};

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

/// Elements from which a lone operation gains by a kernel of its own.
const LARGE: usize = 1 << 18;
/// A program whose groups never recur must not fill memory with their hashes.
const MAX_SEEN: usize = 1 << 16;
/// Unfused kernels are built for this many outer loops at least, so that few are needed.
const UNFUSED_OUTER: usize = 4;

/// The hashes of the bodies that have been asked for. A collision only costs a compile.
#[derive(Default)]
struct Seen(Mutex<FxHashSet<u64>>);

impl State for Seen {}

/// A grid's loops as `(size, step)`, with the one to run along first.
type Nest = SmallVec<[(usize, usize); 4]>;

/// Any order gives the same results, so rows follow the loop that is densest in memory.
fn nest(grid: &Grid, views: &[Access]) -> Nest {
    let mut loops: Nest = grid.loops().collect();
    if loops.len() > 1 {
        let merit = |&(size, step): &(usize, usize)| -> usize {
            let of_view = |view: &Access| match view.cells.stride_at(step) {
                1 if view.mode.writes() => 3,
                0 | 1 => 2,
                _ => 0,
            };
            if size < 4 { 0 } else { 1 + views.iter().map(of_view).sum::<usize>() }
        };
        let best = (0..loops.len()).rev().max_by_key(|&i| merit(&loops[i])).unwrap_or(0);
        loops[..=best].rotate_right(1);
    }
    loops
}

fn has_earned_kernel(device: &Device, group: &Group, body: &Body, outer: usize) -> bool {
    if device.fusion != Fusion::Recurring {
        return device.fusion == Fusion::Always;
    }
    let recurs = || {
        let seen = device.state::<Seen>();
        let mut seen = seen.0.lock();
        if seen.len() >= MAX_SEEN {
            seen.clear();
        }
        !seen.insert(FxBuildHasher.hash_one((body, outer)))
    };
    (group.instructions.len() > 1 || group.grid.count() >= LARGE) && recurs()
}

pub fn lower(device: &Device, step: &Step, queue: &mut Queue) -> Result<()> {
    let (group, views) = (step.group().expect("an element-wise step"), step.accesses());
    let nest = nest(&group.grid, views);
    let strides: SmallVec<[Stride; 32]> =
        views.iter().map(|view| Stride::of(view.cells.stride_at(nest[0].1))).collect();
    let (body, outer) = (Body::Fused { group, views, strides: &strides }, nest.len() - 1);
    let mut launcher = Launcher { device, queue, group, nest: &nest, outer };
    if has_earned_kernel(device, group, &body, outer) {
        let inputs = group.instructions.iter().flat_map(|instruction| &instruction.inputs);
        let mut numbers: SmallVec<[_; 64]> = inputs.filter_map(Input::number).map(Scalar).collect();
        numbers.resize(numbers.len().max(1), Scalar(0.0));
        let views: SmallVec<[_; 32]> = views.iter().collect();
        return launcher.send(&body, &views, &numbers, &[0], None);
    }
    launcher.outer = outer.max(UNFUSED_OUTER);
    group.instructions.iter().try_for_each(|instruction| launcher.send_alone(instruction, views))
}

struct Launcher<'a> {
    device: &'a Device,
    queue: &'a mut Queue,
    group: &'a Group,
    nest: &'a Nest,
    /// The outer loops that the kernel is built for.
    outer: usize,
}

impl Launcher<'_> {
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
        self.send(&body, &operands, &numbers, &choices, Some(op.name))
    }

    /// `lone` names the operation of an unfused launch.
    fn send(
        &mut self,
        body: &Body,
        views: &[&Access],
        numbers: &[Scalar],
        choices: &[usize],
        lone: Option<&str>,
    ) -> Result<()> {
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

        let width = device.tuning(group.lane).width;
        let vectors_per_row = sizes[0].div_ceil(width);
        let count = vectors_per_row * sizes[1..].iter().product::<usize>();
        let steps = if lone.is_some() { 1 } else { group.instructions.len() };
        let (sizes, strides) = (&sizes[..], &strides[..]);
        let spec =
            Elementwise { body, outer, buffer, vectors_per_row, sizes, strides, numbers, choices };
        let tasks = Tasks::Items { count, cost: width * steps };
        device.prepare_as(|| body.label(), group.lane, tasks, &spec)?.send(self.queue, lone)
    }
}
