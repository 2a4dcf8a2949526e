//! Plans a contraction in the CPU family: which factor gives the vectors, whether it is packed, and
//! the register block. Costs are in cycles of a core with two vector multipliers.

use super::device::Plan;
use super::{B, Contract, Nest, OUT};
use crate::device::Tuning;
use crate::device::kernel::{Define, macros, record};
use crate::device::tiles::{CpuGemm, Cutting, Sizes, Tiles};

/// The longest table of cells, and the sums that wait to be stored. Both lie on a work-item's stack.
const MOST_STEPS: usize = 1024;
const MOST_SUMS: usize = 6144;
/// Rows that make whole register blocks, and whole squares to transpose.
const TURNED_ROWS: usize = 48;
/// Long sums are cut into parts until they have about this many results. The number of cores plays no
/// part in that, or the results would depend on it.
const ENOUGH_RESULTS: usize = 1 << 17;
const MOST_PARTS: usize = 32;

#[derive(Clone, Copy, Hash)]
pub struct Block {
    rows: usize,
    vectors: usize,
    /// Whether it reads the second factor where that lies, and not from packed panels.
    in_place: bool,
}

const fn packed(rows: usize, vectors: usize) -> Block {
    Block { rows, vectors, in_place: false }
}

const fn in_place(rows: usize, vectors: usize) -> Block {
    Block { rows, vectors, in_place: true }
}

/// The register blocks of one kernel.
#[derive(Clone, Copy, Hash)]
pub struct Blocks(pub &'static [Block]);

impl Blocks {
    /// GEMM's own block tells how many vectors the registers hold: 32, 16 or 8.
    #[rustfmt::skip]
    fn beside(row: CpuGemm) -> Self {
        const WIDE: &[Block] =
            &[packed(6, 4), packed(8, 2), packed(8, 1), in_place(6, 4), in_place(8, 2), in_place(3, 4), in_place(1, 4)];
        const NARROW: &[Block] =
            &[packed(6, 2), packed(8, 1), in_place(6, 2), in_place(4, 3), in_place(3, 3), in_place(1, 4)];
        const PAIRED: &[Block] = &[packed(6, 1), in_place(6, 1), in_place(1, 4)];
        Self(match row.nv { 4 => WIDE, 2 => NARROW, _ => PAIRED })
    }
}

impl Define for Blocks {
    fn text(&self, _: &str) -> String {
        let entry = |(i, block): (usize, &Block)| {
            format!(" X({i}, {}, {}, {})", block.rows, block.vectors, block.in_place)
        };
        let most = |side: fn(&Block) -> usize| self.0.iter().map(side).max().unwrap_or(0);
        macros([("EACH_BLOCK(X)", self.0.iter().enumerate().map(entry).collect::<String>())])
            + &macros([
                ("MOST_ROWS", most(|block| block.rows)),
                ("MOST_VECTORS", most(|block| block.vectors)),
                ("MOST_STEPS", MOST_STEPS),
                ("MOST_SUMS", MOST_SUMS),
            ])
    }
}

record! {
    CpuBlocks {
        /// The register block's number, and its shape.
        block: usize,
        height: usize,
        vectors: usize,
        in_place: bool,
        /// The columns are runs of this length, and no vector spans two.
        run: usize,
        block_rows: usize,
        block_depth: usize,
        /// Whether results are stored along the rows.
        turned: bool,
    }
}

impl CpuBlocks {
    pub const UNUSED: Self = Self {
        block: 0,
        height: 0,
        vectors: 0,
        in_place: false,
        run: 0,
        block_rows: 0,
        block_depth: 0,
        turned: false,
    };
}

/// The cycles to move one vector of an operand along `nest`.
fn moving_cost(nest: &Nest, operand: usize, width: usize, is_turned: bool) -> f64 {
    let (run, scattered) = (nest.run(operand), width as f64);
    let moving = if run >= width { 1.0 + scattered / run as f64 } else { scattered };
    moving + if is_turned { 4.0 } else { 0.5 }
}

/// One way to run a contraction.
struct Choice<'c, 'a> {
    contract: &'c Contract<'a>,
    number: usize,
    block: Block,
    run: usize,
    /// With each run rounded up to whole vectors.
    n: usize,
    turned: bool,
    /// For one vector of the second factor.
    packing: f64,
    cost: f64,
}

impl<'c, 'a> Choice<'c, 'a> {
    fn new(
        contract: &'c Contract<'a>,
        width: usize,
        (number, &block): (usize, &Block),
    ) -> Option<Self> {
        let (loops, Sizes { m, n, k, .. }) = (&contract.loops, contract.sizes());
        let turned = loops.rows.step(OUT) < loops.columns.step(OUT);
        let run = if block.in_place { loops.columns.run(B) } else { n };
        if block.in_place && (run < width || turned) {
            return None;
        }
        let packing = match loops.b_is_along_depth() {
            _ if block.in_place => 0.0,
            true => moving_cost(&loops.depth, B, width, true),
            false => moving_cost(&loops.columns, B, width, false),
        };
        let storing =
            moving_cost(if turned { &loops.rows } else { &loops.columns }, OUT, width, turned);

        // A vector in place seldom starts a cache line, and so takes two loads.
        let loads = (1 + block.rows + block.vectors * (1 + usize::from(block.in_place))) as f64;
        let multiplies = (block.rows * block.vectors).max(8) as f64;
        let step = (multiplies.max(loads) + 0.2 * loads) / 2.0;
        let vectors = n / run * run.div_ceil(width);
        let blocks = m.div_ceil(block.rows) * vectors.div_ceil(block.vectors);
        let cost = k as f64 * (blocks as f64 * step + vectors as f64 * packing)
            + (m * vectors) as f64 * storing;
        Some(Self { contract, number, block, run, n: vectors * width, turned, packing, cost })
    }

    fn plan(&self, tuning: &Tuning, row: CpuGemm) -> Plan {
        let (contract, Block { rows, vectors, in_place }) = (self.contract, self.block);
        let wanted = (ENOUGH_RESULTS / contract.loops.results()).clamp(1, MOST_PARTS);
        let parts = 1 << wanted.min(contract.most_parts()).ilog2();
        let (depth, panel) = (contract.part_depth(parts), vectors * tuning.width);

        let room = if in_place { usize::MAX } else { row.kc * row.nc };
        let deepest = (room / panel / 16 * 16).min(MOST_STEPS);
        let block_depth = depth.div_ceil(depth.div_ceil(deepest)).next_multiple_of(16);
        let unit = if self.turned { TURNED_ROWS } else { rows };
        let cutting = Cutting {
            unit: [unit, panel],
            most_columns: (room / block_depth).min(MOST_SUMS / unit).min(MOST_STEPS),
            overheads: [2 * self.packing as usize + 1, 4],
        };
        let whole = contract.sizes();
        let sizes = Sizes { batches: whole.batches * parts, n: self.n, k: depth, ..whole };
        let tile = cutting.tile(sizes, tuning.units);
        let cpu = CpuBlocks {
            block: self.number,
            height: rows,
            vectors,
            in_place,
            run: self.run,
            block_rows: MOST_SUMS / tile[1] / unit * unit,
            block_depth,
            turned: self.turned,
        };
        Plan {
            tiles: Tiles::Cpu(row),
            n: self.n,
            tile,
            parts,
            local_bytes: row.kc * row.nc * tuning.scalar_bytes,
            blocks: Blocks::beside(row),
            cpu,
        }
    }
}

/// The contraction, perhaps with its factors exchanged, and its plan.
pub fn plan<'a>(contract: Contract<'a>, tuning: &Tuning, row: CpuGemm) -> (Contract<'a>, Plan) {
    let both = &[contract.clone().transposed(), contract];
    let blocks = Blocks::beside(row).0.iter().enumerate();
    let choices = blocks.flat_map(|block| both.iter().map(move |contract| (contract, block)));
    let choices =
        choices.filter_map(|(contract, block)| Choice::new(contract, tuning.width, block));
    let best = choices.min_by(|a, b| a.cost.total_cmp(&b.cost)).expect("any factor can be packed");
    (best.contract.clone(), best.plan(tuning, row))
}
