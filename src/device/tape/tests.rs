//! The passes, without a device. An interpreter runs steps in the least kindly order that a kernel
//! may, on numbers that remember how they were made.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::passes::{chain, dead_stores, fuse, merge_sums};
use super::*;
use crate::cl::Buffer;
use crate::dtype::DType;
use crate::expr::{Input, Op, arithmetic};
use crate::host::{Generator, Memory};
use crate::layout::{Layout, Relation, Walk};

const LEN: usize = 48;
const ROWS: usize = 4;
const ROOM: usize = 1024;
const NO_CHAIN: LowerChain = |_, _, _| unreachable!("nothing is sent");
const NO_KERNEL: Lower = |_, _, _| unreachable!("nothing is sent");

/// Cells of one of a program's buffers.
type Cells = (usize, Layout);

#[derive(Clone)]
enum Statement {
    Map(&'static Op, Cells, Vec<Cells>),
    Sum([Cells; 3]),
    /// Each row of the first follows from that row of the next two, and all of the last.
    Product([Cells; 4]),
    Upload(Cells),
    /// The host reads the cells.
    Read(Cells),
    /// Sends what is due.
    Flush,
}

/// Which passes are on: a bit for each of the first four of `PASSES`.
const ALL: usize = 15;

struct Machine {
    buffers: Vec<Arc<Buffer>>,
    passes: usize,
    tape: Vec<Step>,
    memory: FxHashMap<(*const Buffer, usize), u64>,
    /// What the host has read.
    seen: Vec<u64>,
    launches: usize,
}

fn hash(value: impl std::hash::Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

fn cells_of(walk: &Walk) -> impl Iterator<Item = usize> {
    (0..walk.count()).map(|mut index| {
        walk.axes.iter().fold(walk.offset, |cell, axis| {
            let along = index % axis.size;
            index /= axis.size;
            cell + along * axis.strides[0]
        })
    })
}

impl Machine {
    fn run(program: &[Statement], passes: usize) -> Self {
        let buffers = (0..5).map(|_| Buffer::without_device(DType::Float, LEN)).collect::<Vec<_>>();
        let cells =
            (0..buffers.len() * LEN).map(|i| ((Arc::as_ptr(&buffers[i / LEN]), i % LEN), i as u64));
        let memory = cells.collect();
        let mut machine =
            Self { buffers, passes, tape: Vec::new(), memory, seen: Vec::new(), launches: 0 };
        program.iter().for_each(|statement| machine.record(statement));
        machine.send(Flush::All);
        machine
    }

    fn outcome(&self) -> (Vec<u64>, &[u64]) {
        let cells =
            self.buffers.iter().flat_map(|buffer| (0..LEN).map(|cell| (Arc::as_ptr(buffer), cell)));
        (cells.map(|cell| self.memory[&cell]).collect(), &self.seen)
    }

    /// The first operand has that mode, and the others are read.
    fn push(&mut self, work: Work, mode: Mode, operands: &[Cells]) {
        let access = |(i, (buffer, layout)): (usize, &Cells)| Access {
            buffer: Arc::clone(&self.buffers[*buffer]),
            cells: layout.walk(),
            mode: if i == 0 { mode } else { Mode::Read },
        };
        self.tape.push(Step::new(work, NO_KERNEL, operands.iter().enumerate().map(access)));
    }

    fn record(&mut self, statement: &Statement) {
        let layouts = |operands: &[Cells]| [0, 1, 2].map(|i| operands[i].1.clone());
        match statement {
            Statement::Map(op, out, inputs) => self.record_map(op, out, inputs),
            Statement::Sum(operands) => {
                let [out, a, b] = layouts(operands);
                let layouts = [out, a.at_offset(0), b.at_offset(0)];
                let sum = Sum { layouts, alphas: vec![1.0], link: None };
                self.push(Work::Sum(Box::new(sum)), Mode::Update, operands);
            }
            Statement::Product(operands) => {
                let pitch = |layout: Layout| layout.strides()[0] * (layout.sizes()[0] / ROWS);
                let (cut, pitches) = (Cut::Rows(ROWS), layouts(operands).map(pitch));
                let (lower, rows_at_once, is_product) = (NO_CHAIN, ROWS, true);
                let link = Link { lower, cut, rows_at_once, pitches, work: 2 * TINY, is_product };
                let stage = Stage { link, label: "", kind: 0, words: Default::default() };
                self.push(Work::Stage(Box::new(stage)), Mode::Write, operands);
            }
            Statement::Upload(out) => {
                let memory = Arc::new(Memory::zeroed(DType::Float, 0).unwrap());
                self.push(
                    Work::Upload(Box::new(Upload::new(memory))),
                    Mode::Write,
                    std::slice::from_ref(out),
                );
            }
            Statement::Read(source) => {
                self.push(Work::Transfer, Mode::Read, std::slice::from_ref(source));
                self.send(Flush::Due);
            }
            Statement::Flush => self.send(Flush::Due),
        }
    }

    fn record_map(&mut self, op: &'static Op, out: &Cells, inputs: &[Cells]) {
        let walks: Vec<Walk> = inputs.iter().map(|(_, layout)| layout.walk()).collect();
        let inputs = inputs.iter().zip(&walks);
        let inputs =
            inputs.map(|((buffer, _), walk)| Input::Tensor((&self.buffers[*buffer], walk)));
        let (count, out) = (out.1.count(), (&self.buffers[out.0], &out.1.walk()));
        let (inputs, lower_chain) = (inputs.collect(), Some(NO_CHAIN));
        let operation = Operation { op, lane: DType::Float, count, out, inputs, lower_chain };
        let lone = Step::map(&operation, NO_KERNEL).expect("the cuts share a loop nest");
        let is_joined = self.passes & 1 != 0
            && (fuse::join_last(&mut self.tape, &operation, ROOM)
                || fuse::join_earlier(&mut self.tape, &lone, &operation, ROOM));
        if !is_joined {
            self.tape.push(lone);
        }
    }

    fn send(&mut self, flush: Flush) {
        let mut steps = std::mem::take(&mut self.tape);
        for (bit, pass) in (1..).zip([merge_sums::run, dead_stores::run]) {
            if self.passes >> bit & 1 == 1 {
                steps = pass(steps);
            }
        }
        let flush = if self.passes == 0 { Flush::All } else { flush };
        let (mut due, chains) = (schedule::due(&mut steps, flush, false), self.passes >> 3 == 1);
        if chains {
            chain::hoist_uploads(&mut due);
        }
        let mut rest = &due[..];
        while !rest.is_empty() {
            let alone = Chain { steps: &rest[..1], cut: None };
            let Chain { steps, cut } =
                chain::first(rest, &chain::CPU_LIMITS, |_| chains).unwrap_or(alone);
            // The last row goes through all steps before the others start.
            let share = if cut.is_some() { 1 } else { ROWS };
            for first in (0..ROWS).step_by(share).rev() {
                steps.iter().for_each(|step| self.execute(step, first..first + share));
            }
            self.launches += 1;
            rest = &rest[steps.len()..];
        }
        self.tape = steps;
    }

    fn cell(&mut self, access: &Access, cell: usize) -> &mut u64 {
        self.memory.get_mut(&(Arc::as_ptr(&access.buffer), cell)).expect("inside the buffer")
    }

    fn digest(&mut self, access: &Access) -> u64 {
        cells_of(&access.cells).fold(0, |all, cell| hash((all, *self.cell(access, cell))))
    }

    /// Every result depends on all of every input.
    fn mix(&mut self, out: &Access, inputs: &[Access]) {
        let all = inputs.iter().fold(0, |all, input| hash((all, self.digest(input))));
        for cell in cells_of(&out.cells) {
            let value = self.cell(out, cell);
            *value = hash((all, cell, out.mode.reads().then_some(*value)));
        }
    }

    fn multiply_row(&mut self, accesses: &[Access], row: usize) {
        let [out, addend, a] = [0, 1, 2].map(|i| {
            let length = accesses[i].cells.count() / ROWS;
            cells_of(&accesses[i].cells).skip(row * length).take(length).collect::<Vec<_>>()
        });
        let mut all = self.digest(&accesses[3]);
        for (access, cells) in accesses[1..].iter().zip([addend, a]) {
            all = cells.iter().fold(all, |all, &cell| hash((all, *self.cell(access, cell))));
        }
        out.iter().for_each(|&cell| *self.cell(&accesses[0], cell) = hash((all, cell)));
    }

    fn execute(&mut self, step: &Step, rows: std::ops::Range<usize>) {
        let accesses = step.accesses();
        match &step.work {
            Work::Map(group) => self.execute_group(group, step, rows),
            Work::Sum(_) => {
                accesses[1..].chunks(2).for_each(|factors| self.mix(&accesses[0], factors))
            }
            Work::Stage(_) => rows.for_each(|row| self.multiply_row(accesses, row)),
            Work::Upload(_) | Work::Launch(_) => self.mix(&accesses[0], &[]),
            Work::Transfer => {
                let digest = self.digest(&accesses[0]);
                self.seen.push(digest);
            }
        }
    }

    /// As a fused kernel does, from the last element to the first.
    fn execute_group(&mut self, group: &Group, step: &Step, rows: std::ops::Range<usize>) {
        let (views, length, loops) = (step.accesses(), group.grid.count() / ROWS, step.loops());
        for element in (rows.start * length..rows.end * length).rev() {
            let cell_of = |view: &Access| {
                let along = |(cell, rest), &(size, step): &(usize, usize)| {
                    (cell + rest % size * view.cells.stride_at(step), rest / size)
                };
                loops.iter().fold((view.cells.offset, element), along).0
            };
            let load = |view: &Access| view.mode.reads().then(|| *self.cell(view, cell_of(view)));
            let mut values: Vec<Option<u64>> = views.iter().map(load).collect();
            for Instruction { op, out, inputs } in &group.instructions {
                let operands = inputs.iter().filter_map(Input::tensor).map(|&view| values[view]);
                let operands: Vec<u64> = operands.collect::<Option<_>>().expect("all were loaded");
                values[*out] = Some(hash((op.row, operands)));
            }
            for (view, value) in views.iter().zip(values).filter(|(view, _)| view.mode.writes()) {
                *self.cell(view, cell_of(view)) = value.expect("it was computed");
            }
        }
    }
}

fn matrix() -> Layout {
    Layout::contiguous(&[4, 12], 0).unwrap()
}

fn whole(buffer: usize) -> Cells {
    (buffer, matrix())
}

fn columns(buffer: usize, first: usize) -> Cells {
    (buffer, matrix().narrow(1, first, 4))
}

fn add(out: Cells, a: Cells, b: Cells) -> Statement {
    Statement::Map(&arithmetic::ADD, out, vec![a, b])
}

fn random_program(seed: u64) -> Vec<Statement> {
    let mut generator = Generator::new(seed);
    let mut below = move |limit: usize| generator.word() as usize % limit;
    let mut program = Vec::new();
    while program.len() < 24 {
        let (kind, is_whole) = (below(16), below(3) == 0);
        let [out, a, b, c] = [(); 4].map(|()| match (below(5), below(8)) {
            (buffer, _) if is_whole => whole(buffer),
            (buffer, 0) => (buffer, columns(0, 4).1.transpose(0, 1)),
            (buffer, 1) => (buffer, Layout::run(below(3), 16)),
            (buffer, 2) => columns(buffer, 2),
            (buffer, _) => columns(buffer, 4 * below(3)),
        });
        // What the operations ensure before they record a step.
        let relation = |x: &Cells| {
            if x.0 == out.0 { x.1.walk().relation(&out.1.walk()) } else { Relation::Disjoint }
        };
        let relations = [&a, &b, &c].map(relation);
        program.push(match kind {
            0..=6 if !relations[..2].contains(&Relation::Overlapping) => add(out, a, b),
            7 => Statement::Map(&arithmetic::COPY, out, Vec::new()),
            8..=10 if a.0 > 1 && b.0 > 1 => Statement::Sum([whole(out.0 % 2), a, b]),
            11 | 12 if relations == [Relation::Disjoint; 3] => Statement::Product([out, a, b, c]),
            13 => Statement::Upload(out),
            14 => Statement::Read(out),
            15 => Statement::Flush,
            _ => continue,
        });
    }
    program
}

#[test]
fn no_choice_of_passes_changes_a_result() {
    let mut launches = [0; ALL + 1];
    for seed in 0..2000 {
        let program = random_program(seed);
        let plain = Machine::run(&program, 0);
        // Each program meets all passes at once, and one other choice.
        for passes in [1 + seed as usize % (ALL - 1), ALL] {
            let machine = Machine::run(&program, passes);
            assert!(machine.outcome() == plain.outcome(), "seed {seed}, passes {passes:04b}");
            launches[passes] += plain.launches - machine.launches;
        }
    }
    assert!(launches[1..].iter().all(|&saved| saved > 0), "a pass saved nothing: {launches:?}");
}

/// Without products, tiny steps would all be one chain, so that pass is then off.
fn launches(program: &[Statement]) -> usize {
    let has_products = program.iter().any(|step| matches!(step, Statement::Product(_)));
    let machine = Machine::run(program, if has_products { ALL } else { ALL / 2 });
    assert!(machine.outcome() == Machine::run(program, 0).outcome());
    machine.launches
}

#[test]
fn operations_fuse_unless_their_views_overlap() {
    let first = add(columns(0, 0), columns(1, 0), columns(2, 0));
    let reading = |start| add(columns(3, 0), columns(0, start), columns(3, 0));
    assert_eq!([0, 4, 2].map(|start| launches(&[first.clone(), reading(start)])), [1, 1, 2]);
}

#[test]
fn a_group_is_cut_for_an_operation_on_its_columns() {
    let gates = add(whole(0), whole(1), whole(2));
    assert_eq!(launches(&[gates, add(columns(3, 0), columns(0, 4), columns(0, 8))]), 1);
}

#[test]
fn sums_merge_until_a_factor_is_written() {
    let sum = Statement::Sum([0, 1, 2].map(whole));
    let around =
        |written| [sum.clone(), Statement::Upload(whole(written)), Statement::Flush, sum.clone()];
    assert_eq!([launches(&around(3)), launches(&around(1))], [2, 3]);
    assert_eq!(launches(&vec![sum; MAX_TERMS + 1]), 2);
}

#[test]
fn a_store_is_dead_only_if_all_of_it_is_replaced_unread() {
    let store = add(whole(0), whole(1), whole(2));
    let upload = Statement::Upload(whole(0));
    assert_eq!(launches(&[store.clone(), upload.clone()]), 1);
    assert_eq!(launches(&[store.clone(), Statement::Upload(columns(0, 0))]), 2);
    assert_eq!(launches(&[store, Statement::Sum([1, 0, 2].map(whole)), upload]), 3);
}

#[test]
fn products_share_a_launch_unless_a_row_needs_other_rows() {
    let product = |out, a, b| Statement::Product([out, 4, a, b].map(whole));
    let after_first = |[a, b]: [usize; 2]| launches(&[product(0, 2, 3), product(1, a, b)]);
    assert_eq!([[2, 3], [0, 3], [2, 0]].map(after_first), [1, 1, 2]);
}

#[test]
fn a_chain_takes_the_columns_of_its_rows_but_not_their_transpose() {
    let product = Statement::Product([0, 1, 2, 3].map(whole));
    let then =
        |input: Cells| launches(&[product.clone(), add(columns(4, 0), input.clone(), input)]);
    assert_eq!([then(columns(0, 4)), then((0, columns(0, 4).1.transpose(0, 1)))], [1, 2]);
}
