//! Element-wise groups as stages. `kernels/chain/common.cl` gives the order of their words.

use std::sync::LazyLock;

use smallvec::SmallVec;

use super::{Kind, Program, rows_each};
use crate::cl::Queue;
use crate::device::Device;
use crate::device::kernel::{Scalar, macros, record, words_of};
use crate::device::settings::Fusion;
use crate::device::tape::{Cut, Instruction, LowerChain, MAX_VIEWS, PIECE, Step};
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::{Input, Op, arithmetic, layers, math};

record! {
    #[derive(Default)]
    MapStage {
        count: usize,
        per_row: usize,
        /// The most elements that go through the instructions together.
        segment: usize,
        loops: usize,
        views: usize,
        numbers: usize,
        instructions: usize,
        /// Makes the size a multiple of a double's.
        padding: usize,
    }
}

/// Elements of each view that stay in the cache while all instructions run.
const SEGMENT: usize = 256;

static COMMON_MATH: [&Op; 5] = [&math::EXP, &math::LOG, &math::LOG1P, &math::SIGMOID, &math::TANH];

#[inline]
fn is_common(op: &Op, lane: DType) -> bool {
    !lane.is_integer() && (op.table != &math::TABLE || COMMON_MATH.contains(&op))
}

/// What lets a group that holds this operation join a chain.
#[inline]
pub fn lower_chain(device: &Device, op: &Op, lane: DType) -> Option<LowerChain> {
    let is_interpreted =
        super::takes(device, lane, 1, 0) && device.fusion.current() != Fusion::Always;
    (is_interpreted && is_common(op, lane)).then_some(super::lower)
}

/// The operation's place in `Op::all`.
fn code(op: &Op) -> u8 {
    static STARTS: LazyLock<[(usize, usize); 3]> = LazyLock::new(|| {
        [&arithmetic::TABLE, &layers::TABLE, &math::TABLE].map(|table| {
            let start = Op::all().position(|op| op.table == table).expect("a table has rows");
            (std::ptr::from_ref(table).addr(), start)
        })
    });
    let table = std::ptr::from_ref(op.table).addr();
    let (_, start) = STARTS.iter().find(|row| row.0 == table).expect("one of the tables");
    u8::try_from(start + op.row).expect("a code fits a byte")
}

pub fn defines(lane: DType, only_common: bool) -> String {
    let ops = Op::all().filter(|op| !only_common || is_common(op, lane));
    let cases =
        ops.filter_map(|op| Some(format!(" \\\n  CASE({}, ({}))", code(op), op.source(lane)?)));
    macros([("OPERATIONS", cases.collect::<String>())])
        + &macros([("SEGMENT", SEGMENT), ("MAX_VIEWS", MAX_VIEWS)])
}

/// Adds a group.
pub(super) fn add<'a>(program: &mut Program<'a>, step: &'a Step, cut: Cut) {
    let (group, views, loops) = (step.group().expect("a group"), step.accesses(), step.loops());
    let (lane, count, instructions) = (group.lane, group.grid.count(), &group.instructions);
    let numbers: SmallVec<[Scalar; 64]> = (instructions.iter())
        .flat_map(|instruction| instruction.inputs.iter().filter_map(Input::number).map(Scalar))
        .collect();
    let is_dense = || {
        views
            .iter()
            .all(|view| view.buffer.dtype() == lane && view.cells.stride_at(loops[0].1) <= 1)
    };
    let stage = MapStage {
        count,
        per_row: if let Cut::Rows(rows) = cut { count / rows } else { PIECE },
        segment: if instructions.len() == 1 && is_dense() { count } else { SEGMENT },
        loops: loops.len(),
        views: views.len(),
        numbers: numbers.len(),
        instructions: instructions.len(),
        padding: 0,
    };
    program.add(Kind::Map as u32, &[], |program| {
        words_of(&stage, lane, &mut program.words);
        words_of(&&numbers[..], lane, &mut program.words);
        program.words.extend(loops.iter().map(|&(size, _)| size as u32));
        for view in views {
            let [slot, offset] = program.locate(view);
            let is_read = view.mode.reads();
            program.words.extend([slot, offset, view.buffer.dtype() as u32, is_read.into()]);
            program.words.extend(loops.iter().map(|&(_, step)| view.cells.stride_at(step) as u32));
        }
        let mut next_number = views.len()..;
        for Instruction { op, out, inputs } in instructions {
            let mut bytes = [*out as u8; 8];
            bytes[0] = code(op);
            for (byte, input) in bytes[2..].iter_mut().zip(inputs) {
                let run = input.tensor().copied().or_else(|| next_number.next());
                *byte = run.and_then(|run| u8::try_from(run).ok()).expect("a run fits a byte");
            }
            program.words.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)));
        }
    });
}

/// Launches a group, on all cores if there is work for them.
pub fn send(device: &Device, step: &Step, queue: &mut Queue) -> Result<()> {
    let (group, work) = (step.group().expect("a group"), step.stage_work());
    let (lane, rows, mut program) =
        (group.lane, group.grid.count().div_ceil(PIECE), Program::default());
    add(&mut program, step, Cut::Pieces(rows));
    let is_common = group.instructions.iter().all(|instruction| is_common(instruction.op, lane));
    let cut = [rows, rows_each(device, lane, rows, 2 * work, false), rows];
    program.send((device, queue), (lane, is_common), cut, work, || group.label())
}
