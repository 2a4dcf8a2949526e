//! Lets a batch normalisation by running statistics, and simple element-wise operations, join the
//! launch whose results they read. Every tensor that they write is still written. This pass runs as
//! the steps are recorded.

use std::sync::Arc;

use super::FOLLOWERS;
use crate::cl::profile::Switch;
use crate::device::Array;
use crate::device::kernel::{
    FOLLOWING, Follower, Following, MAX_FOLLOWERS, NORMALISE, Origin, Recorded, Scalar, Slot,
};
use crate::device::tape::group::Cells;
use crate::device::tape::{Access, Mode, Operation, Step, Work};
use crate::expr::Input;
use crate::layout::Relation;

/// `out = (input - mean) * weight / sqrt(variance + epsilon) + bias`, for each plane.
pub struct Normalisation<'a> {
    pub out: Array<'a>,
    pub input: Array<'a>,
    /// The mean, the variance, the weight and the bias.
    pub vectors: [Option<Array<'a>>; 4],
    pub planes: usize,
    /// The elements of a plane in one sample.
    pub inner: usize,
    pub epsilon: f64,
}

/// The followers of a launch that has room for more.
fn open(step: &Step) -> Option<&Following> {
    let Work::Launch(launch) = &step.work else { return None };
    let following = launch.following.as_deref()?;
    let results = &step.accesses()[0];
    let is_open = following.sequel.count < MAX_FOLLOWERS
        && results.mode == Mode::Write
        && is_plain(step, (&results.buffer, &results.cells))
        && FOLLOWERS.is_on()
        && !Switch::AddFinish.is_on();
    is_open.then_some(following)
}

pub fn is_open(step: &Step) -> bool {
    open(step).is_some()
}

/// Whether the cells are contiguous, intact, and of the type of the step's results.
fn is_plain(step: &Step, (buffer, walk): Cells) -> bool {
    matches!(&walk.axes[..], [axis] if axis.strides == [1])
        && buffer.dtype() == step.accesses()[0].buffer.dtype()
        && !buffer.is_lost()
}

fn relation(access: &Access, (buffer, walk): Cells) -> Relation {
    match Arc::ptr_eq(&access.buffer, buffer) {
        true => access.cells.relation(walk),
        false => Relation::Disjoint,
    }
}

/// Whether no work-item of the step would race with one that uses these cells. Those of the accesses
/// in `alongside` may be the same, because one work-item takes a cell of each.
fn admits(step: &Step, cells: Cells, is_written: bool, alongside: u64) -> bool {
    let is_safe = |(i, access): (usize, &Access)| match relation(access, cells) {
        Relation::Disjoint => true,
        Relation::Identical if alongside >> i & 1 == 1 => true,
        _ => !is_written && !access.mode.writes(),
    };
    is_plain(step, cells) && step.accesses().iter().enumerate().all(is_safe)
}

fn launch_of(step: &mut Step) -> (&mut [Slot], &mut Following) {
    let Work::Launch(launch) = &mut step.work else { unreachable!("an open step") };
    let Recorded { slots, following, .. } = &mut **launch;
    (slots, following.as_deref_mut().expect("an open step"))
}

/// Gives the cells a place among the step's accesses, and puts them in a slot.
fn bind(step: &mut Step, slot: usize, cells @ (buffer, walk): Cells, mode: Mode) -> usize {
    let same = |access: &Access| relation(access, cells) == Relation::Identical;
    let place = step.accesses().iter().position(same).unwrap_or_else(|| {
        step.add_accesses([Access { buffer: Arc::clone(buffer), cells: walk.clone(), mode }]);
        step.accesses().len() - 1
    });
    if mode.writes() {
        step.add_write(place);
    }
    launch_of(step).0[slot] = Slot::Buffer(place as u32);
    place
}

fn append(step: &mut Step, mut follower: Follower, operand: Option<Cells>, out: Cells) {
    let known = step.accesses().len();
    let slots = launch_of(step).1.next_slots();
    follower.operand = operand.map_or(0, |(_, walk)| walk.offset);
    follower.out = out.1.offset;
    if let Some(cells) = operand {
        bind(step, slots[0], cells, Mode::Read);
    }
    let value = bind(step, slots[1], out, Mode::Write);
    let added = (1 << step.accesses().len()) - (1 << known);

    let Work::Launch(launch) = &mut step.work else { unreachable!("an open step") };
    let following = launch.following.as_deref_mut().expect("an open step");
    let sequel = &mut following.sequel;
    sequel.replaced |= usize::from(value == following.value) << sequel.count;
    sequel.unaligned |= !(follower.operand | follower.out).is_multiple_of(4);
    sequel.steps[sequel.count] = follower;
    sequel.count += 1;
    following.value = value;
    following.alongside |= added;
    following.write(&mut launch.bytes, out.0.dtype());
    // That would act on the launch's own results.
    launch.activation = None;
}

/// Whether the last step took the operation.
#[inline]
pub fn join_last(steps: &mut [Step], operation: &Operation) -> bool {
    steps.last_mut().and_then(|last| join(last, operation)).is_some()
}

fn join(step: &mut Step, operation: &Operation) -> Option<()> {
    let &Following { value, alongside, .. } = open(step)?;
    let row = FOLLOWING.iter().position(|&op| std::ptr::eq(op, operation.op))?;
    let (mut follower, mut operand) = (Follower { row, ..Follower::default() }, None);
    let mut reads_value = false;
    for (i, input) in operation.inputs.iter().enumerate() {
        let origin = match *input {
            Input::Number(number) => {
                follower.numbers[i] = Scalar(number);
                Origin::Number
            }
            Input::Tensor(cells)
                if relation(&step.accesses()[value], cells) == Relation::Identical =>
            {
                reads_value = true;
                Origin::Value
            }
            Input::Tensor(cells) => operand.replace(cells).is_none().then_some(Origin::Operand)?,
        };
        follower.origins |= (origin as usize) << (2 * i);
    }
    let joins = reads_value
        && operation.lane == operation.out.0.dtype()
        && operand.is_none_or(|cells| admits(step, cells, false, alongside))
        && admits(step, operation.out, true, alongside);
    joins.then(|| append(step, follower, operand, operation.out))
}

/// Whether the last step took the normalisation.
pub fn normalise_last(steps: &mut [Step], layer: &Normalisation) -> bool {
    let Some(step) = steps.last_mut() else { return false };
    let Some(following) = open(step) else { return false };
    let out = Access::new(layer.out, Mode::Write);
    let input = (layer.input.buffer, &layer.input.layout.walk());
    let vectors = layer.vectors.map(|vector| vector.map(|array| Access::new(array, Mode::Read)));
    let is_apart = |vector: &Access| {
        let cells = (&vector.buffer, &vector.cells);
        admits(step, cells, false, 0) && relation(&out, cells) == Relation::Disjoint
    };
    // A vector must not share an access with an operand, which a later follower may write.
    let is_new = |vector: &Access| {
        let cells = (&vector.buffer, &vector.cells);
        step.accesses().iter().all(|access| relation(access, cells) != Relation::Identical)
    };
    if following.sequel.planes > 0
        || relation(&step.accesses()[following.value], input) != Relation::Identical
        || !admits(step, (&out.buffer, &out.cells), true, following.alongside)
        || !vectors.iter().flatten().all(|vector| is_apart(vector) && is_new(vector))
    {
        return false;
    }
    for (i, vector) in vectors.iter().enumerate() {
        let Some(Access { buffer, cells, .. }) = vector else { continue };
        let slot = launch_of(step).1.vector_slot(i);
        bind(step, slot, (buffer, cells), Mode::Read);
        let sequel = &mut launch_of(step).1.sequel;
        sequel.vectors[i] = cells.offset;
        sequel.given |= 1 << i;
    }
    let sequel = &mut launch_of(step).1.sequel;
    (sequel.planes, sequel.inner) = (layer.planes, layer.inner);
    sequel.epsilon = Scalar(layer.epsilon);
    let follower = Follower { row: NORMALISE, ..Follower::default() };
    append(step, follower, None, (&out.buffer, &out.cells));
    true
}
