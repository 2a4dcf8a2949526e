//! Launches a group: as one kernel of its own if it has earned that, and otherwise step by step.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Fuser;
use super::fusion::{Step, View};
use super::render::{self, Stride};
use crate::cl::{Arg, Buffer, Kernel};
use crate::error::Result;
use crate::expr::{Input, MAX_ARITY, Table};
use crate::layout::{Grid, Walk};
use crate::stream::settings::Fusion;
use crate::stream::{Source, Stream, Words};

static SOURCE: Source =
    Source { entry: "elementwise", text: include_str!("../../../kernels/elementwise.cl") };

/// Elements from which a lone operation gains by a kernel of its own.
const LARGE: usize = 1 << 18;
/// A program whose groups never recur must not fill memory with their keys.
const MAX_PLANS: usize = 1 << 14;
/// Unfused kernels are built for this many outer loops at least, so that few are needed.
const UNFUSED_OUTER: usize = 4;

enum Plan {
    SeenOnce,
    Fused(Rc<Kernel>),
}

#[derive(Default)]
pub struct Kernels {
    /// Keyed on operations, wiring and stride classes; never on sizes or numbers.
    plans: FxHashMap<Vec<usize>, Plan>,
    key: Vec<usize>,
    unfused: FxHashMap<(*const Table, usize), Kernel>,
}

/// A grid's loops as `(size, step)`, with the one to run along first.
struct Nest(SmallVec<[(usize, usize); 4]>);

impl Nest {
    /// Any order gives the same results, so rows follow the loop that is densest in memory.
    fn new(grid: &Grid, views: &[View<Buffer>]) -> Self {
        let mut loops: SmallVec<[(usize, usize); 4]> = grid.loops().collect();
        if loops.len() > 1 {
            let merit = |&(size, step): &(usize, usize)| -> usize {
                let of_view = |view: &View<Buffer>| match view.walk.stride_at(step) {
                    1 if view.stored => 3,
                    0 | 1 => 2,
                    _ => 0,
                };
                if size < 4 { 0 } else { 1 + views.iter().map(of_view).sum::<usize>() }
            };
            let best = (0..loops.len()).rev().max_by_key(|&i| merit(&loops[i])).unwrap_or(0);
            loops[..=best].rotate_right(1);
        }
        Self(loops)
    }

    fn outer(&self) -> usize {
        self.0.len() - 1
    }

    fn stride(&self, walk: &Walk) -> Stride {
        Stride::of(walk.stride_at(self.0[0].1))
    }
}

impl Stream {
    pub(super) fn launch_group(&self, fuser: &mut Fuser) -> Result<()> {
        let nest = Nest::new(&fuser.group.grid, &fuser.group.views);
        if let Some(kernel) = self.fused_kernel(fuser, &nest)? {
            let group = &fuser.group;
            let inputs = group.steps.iter().flat_map(|step| &step.inputs);
            let numbers = inputs.filter_map(|input| match input {
                Input::Number(number) => Some(*number),
                Input::Tensor(_) => None,
            });
            let views: SmallVec<[_; 16]> = group.views.iter().collect();
            let launch = Launch {
                label: &kernel.label,
                kernel: &kernel,
                nest: &nest,
                outer: nest.outer(),
                views: &views,
            };
            return launch.run(self, group.steps.len(), |words| _ = words.floats(numbers));
        }
        let outer = nest.outer().max(UNFUSED_OUTER);
        for step in &fuser.group.steps {
            let key = (std::ptr::from_ref(step.op.table), outer);
            let kernel = match fuser.kernels.unfused.entry(key) {
                Entry::Occupied(built) => built.into_mut(),
                Entry::Vacant(place) => {
                    let defines = render::unfused(step.op.table, outer);
                    place.insert(self.build(step.op.table.name, &SOURCE, &defines)?)
                }
            };
            self.launch_step(kernel, &nest, outer, &fuser.group.views, step)?;
        }
        Ok(())
    }

    /// The group's own kernel, if it has earned one.
    fn fused_kernel(&self, fuser: &mut Fuser, nest: &Nest) -> Result<Option<Rc<Kernel>>> {
        let Fuser { mode, group, kernels: Kernels { plans, key, .. } } = fuser;
        let worthwhile = group.steps.len() > 1 || group.grid.count() >= LARGE;
        if *mode == Fusion::Off || (*mode == Fusion::Recurring && !worthwhile) {
            return Ok(None);
        }
        let strides = || group.views.iter().map(|view| nest.stride(&view.walk));
        key.clear();
        key.extend([nest.outer(), group.views.len()]);
        key.extend(strides().map(|stride| stride as usize));
        for step in &group.steps {
            key.extend([std::ptr::from_ref(step.op) as usize, step.out]);
            key.extend(
                step.inputs.iter().map(|input| input.tensor().map_or(usize::MAX, |view| *view)),
            );
        }

        match plans.get(key) {
            Some(Plan::Fused(kernel)) => return Ok(Some(Rc::clone(kernel))),
            None if *mode == Fusion::Recurring => {
                if plans.len() >= MAX_PLANS {
                    plans.retain(|_, plan| matches!(plan, Plan::Fused(_)));
                }
                plans.insert(key.clone(), Plan::SeenOnce);
                return Ok(None);
            }
            _ => {}
        }
        let names: Vec<&str> = group.steps.iter().map(|step| step.op.name).collect();
        let defines = render::fused(group, nest.outer(), &strides().collect::<Vec<_>>());
        let kernel = Rc::new(self.build(&names.join("+"), &SOURCE, &defines)?);
        plans.insert(key.clone(), Plan::Fused(Rc::clone(&kernel)));
        Ok(Some(kernel))
    }

    fn launch_step(
        &self,
        kernel: &Kernel,
        nest: &Nest,
        outer: usize,
        views: &[View<Buffer>],
        step: &Step,
    ) -> Result<()> {
        // Operands that are numbers, or absent, get the output as a placeholder.
        let (mut operands, mut numbers, mut tensors) =
            ([&views[step.out]; 1 + MAX_ARITY], [0.0; MAX_ARITY], 0);
        for (i, input) in step.inputs.iter().enumerate() {
            match *input {
                Input::Tensor(view) => {
                    (operands[i + 1], tensors) = (&views[view], tensors | 1 << i)
                }
                Input::Number(number) => numbers[i] = number,
            }
        }
        let launch = Launch { label: step.op.name, kernel, nest, outer, views: &operands };
        launch
            .run(self, 1, |words| _ = words.floats(numbers).sizes([tensors, step.op.row as usize]))
    }
}

struct Launch<'a> {
    label: &'a str,
    kernel: &'a Kernel,
    nest: &'a Nest,
    /// The outer loops that the kernel was built for.
    outer: usize,
    views: &'a [&'a View<Buffer>],
}

impl Launch<'_> {
    fn run(
        &self,
        stream: &Stream,
        steps: usize,
        last_words: impl FnOnce(&mut Words),
    ) -> Result<()> {
        let (loops, width) = (&self.nest.0, stream.tuning.width);
        let padding = self.outer - self.nest.outer();
        let (columns, rows) = (loops[0].0, loops[1..].iter().map(|&(size, _)| size));
        let per_row = columns.div_ceil(width);
        let vectors = per_row * rows.clone().product::<usize>();
        let (range, share) = stream.tuning.item_tasks(self.kernel, vectors, width * steps);

        let mut words = Words::default();
        words
            .sizes([vectors, share, per_row, columns])
            .sizes(rows)
            .sizes(std::iter::repeat_n(1, padding));
        for View { walk, .. } in self.views {
            words.sizes([walk.offset]).sizes(loops.iter().map(|&(_, step)| walk.stride_at(step)));
            words.sizes(std::iter::repeat_n(0, padding));
        }
        last_words(&mut words);

        let buffers = self.views.iter().map(|view| match view.stored {
            true => Arg::Out(&view.buffer),
            false => Arg::In(&view.buffer),
        });
        let args: SmallVec<[Arg; 16]> = std::iter::once(words.arg()).chain(buffers).collect();
        stream.queue.launch_as(self.label, self.kernel, range, &args)
    }
}
