//! The kernel for small work. It interprets a program of stages, so one compile serves all
//! element-wise operations, small products and their neighbours, and one launch runs many.

mod gpu;
pub mod layers;
pub mod map;
pub mod product;
pub mod total;

use std::sync::Arc;

use smallvec::SmallVec;

use crate::cl::{Buffer, Queue, Range};
use crate::device::kernel::{
    Buffers, Constant, Define, Scratch, Tasks, Types, Value, kernel, macros, record, words_of,
};
use crate::device::tape::{Access, Chain, Cut, Link, MAX_BUFFERS, Stage, Step, TINY, Work};
use crate::device::{Device, Family};
use crate::dtype::DType;
use crate::error::Result;

/// The kinds of stage: the kernel's function, and the struct that it takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Map,
    Product,
    VectorProduct,
    Pack,
    Total,
    Softmax,
    Likelihood,
}

const KINDS: &[(Kind, &str, &str)] = &[
    (Kind::Map, "run_map", "MapStage"),
    (Kind::Product, "run_product", "ProductStage"),
    (Kind::VectorProduct, "run_vector_product", "ProductStage"),
    (Kind::Pack, "run_pack", "ProductStage"),
    (Kind::Total, "run_total", "TotalStage"),
    (Kind::Softmax, "run_softmax", "SoftmaxStage"),
    (Kind::Likelihood, "run_likelihood", "LikelihoodStage"),
];

const MAX_OPERANDS: usize = 6;
/// The words before a stage's struct.
const STAGE_HEAD: usize = 2 + 2 * MAX_OPERANDS;
/// For each work-item.
const SCRATCH_BYTES: usize = 96 << 10;

/// A CPU's two kernels for a lane. The functions of the maths library are slow to compile, so the rarer
/// ones have a kernel apart, which runs only groups.
#[derive(Clone, Copy, Hash)]
struct Variant {
    lane: DType,
    is_common: bool,
    blocks: product::Blocks,
}

fn common_defines(has: impl Fn(Kind) -> bool) -> String {
    let stages = (KINDS.iter().filter(|row| has(row.0)))
        .map(|(kind, function, record)| format!(" X({}, {function}, {record})", *kind as u32));
    macros([("EACH_STAGE(X)", stages.collect::<String>())])
        + &macros([("MAX_BUFFERS", MAX_BUFFERS), ("STAGE_HEAD", STAGE_HEAD), ("ACROSS", 0)])
}

impl Define for Variant {
    fn text(&self, _: &str) -> String {
        common_defines(|kind| self.is_common || kind == Kind::Map)
            + &macros([("SCRATCH_SCALARS", SCRATCH_BYTES / self.lane.bytes())])
            + &map::defines(self.lane, self.is_common)
            + &self.blocks.defines()
            + &total::defines()
    }
}

record! {
    /// The structs that stages take.
    #[derive(Default)]
    Stages {
        map: map::MapStage,
        product: product::ProductStage,
        total: total::TotalStage,
        softmax: layers::SoftmaxStage,
        likelihood: layers::LikelihoodStage,
    }
}

kernel! {
    Kernel<'a>: "chain" in [
        "convert.cl", "copy/transpose8.cl", "chain/common.cl", "chain/product.cl",
        "chain/vector_product.cl", "chain/total.cl", "lines.cl", "softmax/line.cl", "class_nll/common.cl",
        "chain/layers.cl",
        "map/functions.cl", "chain/map.cl", "chain/chain.cl"
    ];
    defines { variant: Variant }
    arguments {
        types: Types<Stages>,
        program: Constant<'a>,
        scratch: Scratch,
        buffer: Buffers<'a, MAX_BUFFERS>,
        words: usize,
        rows: usize,
        rows_each: usize,
        rows_at_once: usize,
    }
}

/// Whether a device runs stages of every kind and size, in this lane.
#[inline]
pub fn serves(device: &Device, lane: DType) -> bool {
    device.tuning(lane).family == Family::Cpu
}

/// Whether a step that both families have as a stage should be one. `work` is that of its link.
#[inline]
pub fn takes(device: &Device, lane: DType, rows: usize, work: usize) -> bool {
    serves(device, lane) || gpu::takes(device, lane, rows, work)
}

/// A launch's stages, and the buffers that they name.
#[derive(Default)]
pub struct Program<'a> {
    /// A list this long would be slow to allocate.
    words: SmallVec<[u32; 2048]>,
    buffers: SmallVec<[&'a Arc<Buffer>; MAX_BUFFERS]>,
}

impl<'a> Program<'a> {
    /// The buffer's place among the arguments, and the first cell.
    fn locate(&mut self, Access { buffer, cells, .. }: &'a Access) -> [u32; 2] {
        let known = self.buffers.iter().rposition(|known| Arc::ptr_eq(known, buffer));
        let slot = known.unwrap_or_else(|| {
            self.buffers.push(buffer);
            self.buffers.len() - 1
        });
        [slot as u32, cells.offset as u32]
    }

    /// `fill` adds what follows the operands. Each stage starts where a double may.
    fn add(&mut self, kind: u32, operands: &[&'a Access], fill: impl FnOnce(&mut Self)) {
        let start = self.words.len();
        self.words.extend([kind, 0]);
        for operand in operands {
            let place = self.locate(operand);
            self.words.extend(place);
        }
        self.words.resize(start + STAGE_HEAD, 0);
        fill(self);
        self.words.resize(self.words.len().next_multiple_of(2), 0);
        self.words[start + 1] = (self.words.len() - start) as u32;
    }

    fn add_step(&mut self, device: &Device, step: &'a Step, cut: Cut) {
        match &step.work {
            Work::Map(_) => map::add(self, step, cut),
            Work::Sum(sum) => product::add_terms(self, device, sum, step.accesses()),
            Work::Stage(stage) => {
                let operands: SmallVec<[_; MAX_OPERANDS]> = step.accesses().iter().collect();
                self.add(stage.kind, &operands, |program| {
                    program.words.extend_from_slice(&stage.words)
                });
            }
            _ => unreachable!("not a stage"),
        }
    }

    /// Shares `rows` among work-items, which take up to `rows_at_once` through all stages together.
    fn send(
        &self,
        (device, queue): (&Device, &mut Queue),
        (lane, is_common): (DType, bool),
        [rows, rows_each, rows_at_once]: [usize; 3],
        work: u64,
        label: impl FnOnce() -> String,
    ) -> Result<()> {
        let groups = rows.div_ceil(rows_each);
        let spec = Kernel {
            variant: Variant { lane, is_common, blocks: product::Blocks::of(device, lane) },
            types: Types::default(),
            program: Constant(&self.words),
            scratch: Scratch(groups * SCRATCH_BYTES),
            buffer: Buffers(&self.buffers),
            words: self.words.len(),
            rows,
            rows_each,
            rows_at_once: rows_at_once.min(rows),
        };
        let tasks = Tasks::Tiles { range: Range { groups, group_size: 1 }, work: work as usize };
        let label = queue.shows_labels().then(label);
        device.prepare(lane, tasks, &spec)?.send(queue, label.as_deref())
    }
}

/// The rows for each work-item. Products want long runs of rows; other work is cut finer, so that a
/// delayed core holds up little.
fn rows_each(device: &Device, lane: DType, rows: usize, work: u64, is_product: bool) -> usize {
    let tuning = device.tuning(lane);
    let most = if is_product { tuning.units } else { tuning.busy_items() };
    rows.div_ceil((work / TINY).clamp(1, most as u64) as usize)
}

fn label_of(step: &Step) -> String {
    match &step.work {
        Work::Map(group) => group.label(),
        Work::Stage(stage) => stage.label.into(),
        _ => "gemm".into(),
    }
}

fn lower(device: &Device, Chain { steps, cut }: Chain, queue: &mut Queue) -> Result<()> {
    let (lane, work) = (steps[0].lane(), steps.iter().map(Step::stage_work).sum());
    let mut program = Program::default();
    steps.iter().for_each(|step| program.add_step(device, step, cut.unwrap_or(Cut::Rows(1))));
    let label = || {
        let mut labels: Vec<String> = steps.iter().map(label_of).collect();
        labels.dedup();
        labels.join(", ")
    };
    if !serves(device, lane) {
        return gpu::send(&program, (device, queue), cut, label);
    }
    let links = || steps.iter().filter_map(Step::link);
    let shares = cut.map(Cut::rows).map_or([i32::MAX as usize; 3], |rows| {
        let each = rows_each(device, lane, rows, work, links().any(|link| link.is_product));
        [rows, each, links().map(|link| link.rows_at_once).max().unwrap_or(rows)]
    });
    program.send((device, queue), (lane, true), shares, work, label)
}

/// For a step with a link.
pub fn lower_alone(device: &Device, step: &Step, queue: &mut Queue) -> Result<()> {
    let cut = step.link().map(|link| link.cut);
    lower(device, Chain { steps: std::slice::from_ref(step), cut }, queue)
}

/// Rows that share only the accesses whose pitch is zero.
pub fn link(rows: usize, pitches: [usize; 3], work: usize) -> Link {
    Link {
        lower,
        cut: Cut::Rows(rows),
        rows_at_once: rows,
        pitches,
        work: work as u64,
        is_product: false,
    }
}

/// Records a stage, whose first operand is of the lane's type.
pub fn record_stage<const N: usize>(
    device: &Device,
    (kind, label): (Kind, &'static str),
    link: Link,
    accesses: [Access; N],
    fields: &impl Value,
) -> Result<()> {
    const { assert!(N <= MAX_OPERANDS) };
    let mut words = SmallVec::new();
    words_of(fields, accesses[0].buffer.dtype(), &mut words);
    let stage = Stage { link, label, kind: kind as u32, words };
    device.record(Step::new(Work::Stage(Box::new(stage)), lower_alone, accesses), link.work)
}
