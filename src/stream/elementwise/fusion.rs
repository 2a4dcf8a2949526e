//! Decides which element-wise operations may share a kernel. There is no OpenCL here.
//!
//! In a fused kernel each work-item runs all steps on its own elements. That gives the results of
//! running them one after another exactly when any two views of one buffer, with a writer among
//! them, are identical or disjoint.

use std::rc::Rc;

use smallvec::SmallVec;

use crate::expr::{Input, MAX_ARITY, Op};
use crate::layout::{Axis, Grid, Relation, Walk, merge_axes};

/// Longer kernels spill registers, compile slowly, and recur less often.
const MAX_STEPS: usize = 48;
const MAX_VIEWS: usize = 28;
/// The most column slices that a group is cut into.
const MAX_SLICES: usize = 4;

/// A view of a buffer, as an operation names it.
pub type Cells<'a, B> = (&'a Rc<B>, Walk);

/// One that would join a group.
pub struct Operation<'a, B> {
    pub op: &'static Op,
    pub count: usize,
    pub out: &'a Cells<'a, B>,
    pub inputs: &'a [Input<Cells<'a, B>>],
}

pub struct View<B> {
    pub buffer: Rc<B>,
    pub walk: Walk,
    /// Read before the group writes it.
    pub loaded: bool,
    pub stored: bool,
}

pub struct Step {
    pub op: &'static Op,
    /// Places in the group's views.
    pub out: usize,
    pub inputs: SmallVec<[Input<usize>; MAX_ARITY]>,
}

/// Operations in program order, over one loop nest.
pub struct Group<B> {
    pub grid: Grid,
    pub views: Vec<View<B>>,
    pub steps: Vec<Step>,
    numbers: usize,
    parameter_bytes: usize,
}

impl<B> Group<B> {
    pub fn new(parameter_bytes: usize) -> Self {
        Self {
            grid: Grid::new(1),
            views: Vec::new(),
            steps: Vec::new(),
            numbers: 0,
            parameter_bytes,
        }
    }

    pub fn clear(&mut self) {
        self.views.clear();
        self.steps.clear();
        self.numbers = 0;
    }

    pub fn touches(&self, buffer: &Rc<B>) -> bool {
        self.views.iter().any(|view| Rc::ptr_eq(&view.buffer, buffer))
    }

    pub fn only_writes(&self, buffer: &Rc<B>) -> bool {
        let is_other = |view: &View<B>| view.stored && !Rc::ptr_eq(&view.buffer, buffer);
        !self.views.iter().any(is_other)
    }

    /// None on a conflict. Otherwise the place of the identical view, if there is one.
    fn find(&self, (buffer, walk): &Cells<B>, writes: bool) -> Option<Option<usize>> {
        let mut identical = None;
        for (place, view) in self.views.iter().enumerate() {
            if Rc::ptr_eq(&view.buffer, buffer) {
                match view.walk.relation(walk) {
                    Relation::Identical => identical = Some(place),
                    Relation::Overlapping if writes || view.stored => return None,
                    Relation::Overlapping | Relation::Disjoint => {}
                }
            }
        }
        Some(identical)
    }

    fn place(&mut self, (buffer, walk): &Cells<B>, writes: bool) -> usize {
        let same = |view: &View<B>| Rc::ptr_eq(&view.buffer, buffer) && view.walk == *walk;
        let place = self.views.iter().position(same).unwrap_or_else(|| {
            let (buffer, walk) = (Rc::clone(buffer), walk.clone());
            self.views.push(View { buffer, walk, loaded: !writes, stored: false });
            self.views.len() - 1
        });
        self.views[place].stored |= writes;
        place
    }

    /// Adds an operation, or returns false and changes nothing. An empty group
    /// refuses only operands that no single loop nest serves.
    pub fn join(&mut self, &Operation { op, count, out, inputs }: &Operation<B>) -> bool {
        let empty = self.steps.is_empty();
        if !empty && (count != self.grid.count() || self.steps.len() == MAX_STEPS) {
            return false;
        }
        let mut grid = if empty { Grid::new(count) } else { self.grid.clone() };
        let (mut views, mut numbers) = (self.views.len(), self.numbers + inputs.len());
        let read = inputs.iter().filter_map(Input::tensor).inspect(|_| numbers -= 1);
        for (cells, writes) in read.map(|cells| (cells, false)).chain([(out, true)]) {
            match self.find(cells, writes) {
                Some(Some(_)) => {}
                Some(None) if grid.include(&cells.1) => views += 1,
                _ => return false,
            }
        }
        // Pointers, then the words of `kernels/elementwise.cl`, with room for alignment.
        let bytes = 8 * views + 4 * (8 + grid.rank() + views * (grid.rank() + 1) + numbers);
        if !empty && (views > MAX_VIEWS || bytes > self.parameter_bytes) {
            return false;
        }

        (self.grid, self.numbers) = (grid, numbers);
        let inputs = inputs.iter().map(|input| match input {
            Input::Tensor(cells) => Input::Tensor(self.place(cells, false)),
            Input::Number(number) => Input::Number(*number),
        });
        let inputs = inputs.collect();
        let out = self.place(out, true);
        self.steps.push(Step { op, out, inputs });
        true
    }

    /// As `join`, for an operation that reads a slice of the columns of one of the group's results,
    /// as an LSTM reads its gates. The group's steps are repeated for each such slice.
    pub fn join_slices(&mut self, operation: &Operation<B>) -> bool {
        let &Operation { count, inputs, .. } = operation;
        let is_result = |(buffer, walk): &&Cells<B>| {
            walk.axes.len() == 2
                && self.views.iter().any(|view| view.stored && Rc::ptr_eq(&view.buffer, buffer))
        };
        let slice = inputs.iter().filter_map(Input::tensor).find(is_result);
        let Some(mut group) = slice.and_then(|(_, walk)| self.sliced(count, walk.axes[0].size))
        else {
            return false;
        };
        let joined = group.join(operation);
        if joined {
            *self = group;
        }
        joined
    }

    /// The same work, as operations on `count` elements in rows of `columns`.
    fn sliced(&self, count: usize, columns: usize) -> Option<Self> {
        let slices = self.grid.count() / count;
        let whole_rows = |(_, step)| step == 1 || step == slices * columns;
        if !(2..=MAX_SLICES).contains(&slices)
            || slices * count != self.grid.count()
            || !self.grid.loops().all(whole_rows)
        {
            return None;
        }
        let mut group = Self::new(self.parameter_bytes);
        for slice in 0..slices {
            let cells = |view: usize| {
                let View { buffer, walk, .. } = &self.views[view];
                let axis = |size, step| Axis { size, strides: [walk.stride_at(step)] };
                let axes = merge_axes([axis(columns, 1), axis(count / columns, slices * columns)]);
                (buffer, Walk { offset: walk.offset + slice * walk.stride_at(columns), axes })
            };
            for step in &self.steps {
                let inputs = step.inputs.iter().map(|input| match *input {
                    Input::Tensor(view) => Input::Tensor(cells(view)),
                    Input::Number(number) => Input::Number(number),
                });
                let inputs: SmallVec<[_; MAX_ARITY]> = inputs.collect();
                let out = &cells(step.out);
                group.join(&Operation { op: step.op, count, out, inputs: &inputs }).then_some(())?;
            }
        }
        Some(group)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::arithmetic::{ADD, COPY};
    use crate::layout::Layout;

    fn copy(group: &mut Group<()>, out: (&Rc<()>, &Layout), from: (&Rc<()>, &Layout)) -> bool {
        let input = Input::Tensor((from.0, from.1.walk()));
        let (count, out) = (out.1.count(), &(out.0, out.1.walk()));
        group.join(&Operation { op: &COPY, count, out, inputs: &[input] })
    }

    #[test]
    fn a_written_view_is_read_from_its_register() {
        let (mut group, [x, y, z]) = (Group::new(1024), [(); 3].map(Rc::new));
        let all = Layout::run(0, 12);
        assert!(
            copy(&mut group, (&y, &all), (&x, &all)) && copy(&mut group, (&z, &all), (&y, &all))
        );
        let flags: Vec<_> = group.views.iter().map(|view| (view.loaded, view.stored)).collect();
        assert_eq!(flags, [(true, false), (false, true), (false, true)]);
    }

    #[test]
    fn shifted_views_conflict_only_with_a_writer() {
        let (mut group, [x, y, z]) = (Group::new(1024), [(); 3].map(Rc::new));
        let (first, shifted, apart) = (Layout::run(0, 8), Layout::run(1, 8), Layout::run(8, 8));
        assert!(copy(&mut group, (&y, &first), (&x, &first)));
        assert!(copy(&mut group, (&z, &first), (&x, &shifted)));
        assert!(!copy(&mut group, (&z, &first), (&y, &shifted)), "read after write");
        assert!(!copy(&mut group, (&x, &first), (&y, &first)), "write after read");
        assert!(copy(&mut group, (&y, &apart), (&y, &first)));
        assert!(!copy(&mut group, (&z, &Layout::run(20, 9)), (&x, &Layout::run(20, 9))));
        assert_eq!(group.steps.len(), 3);
    }

    #[test]
    fn a_group_stays_within_the_parameter_size() {
        let (mut group, all) = (Group::new(256), Layout::run(0, 4).walk());
        let buffers: Vec<_> = (0..40).map(|_| Rc::new(())).collect();
        let joined = buffers.iter().take_while(|&x| {
            let inputs = &[Input::Tensor((x, all.clone())), Input::Number(1.0)];
            group.join(&Operation { op: &ADD, count: 4, out: &(x, all.clone()), inputs })
        });
        assert_eq!(joined.count(), 10);
    }
}
