//! The GEMM kernels' parameters, as data.

use super::Array;
use super::kernel::{Define, macros};
use crate::cl::{DeviceInfo, FILLS_REGISTERS};

/// See `kernels/matmul/block.cl` and `kernels/matmul/cpu_strided.cl`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CpuGemm {
    pub mr: usize,
    pub nv: usize,
    pub kc: usize,
    pub mc: usize,
    /// The most columns in a tile.
    pub nc: usize,
}

/// See `kernels/matmul/common.cl`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct GpuGemm {
    pub items_m: usize,
    pub items_n: usize,
    pub rm: usize,
    pub rn: usize,
    pub tk: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tiles {
    Cpu(CpuGemm),
    Gpu(GpuGemm),
}

const fn cpu([mr, nv, kc, mc, nc]: [usize; 5]) -> CpuGemm {
    CpuGemm { mr, nv, kc, mc, nc }
}

pub const fn gpu([items_m, items_n, rm, rn, tk]: [usize; 5]) -> GpuGemm {
    GpuGemm { items_m, items_n, rm, rn, tk }
}

/// By the bytes in a scalar, and the floats in a register. The first of a row is its default, and a
/// search tries all. A register block must fit the vector registers, beside one row of `b` and one
/// value of `a`.
#[rustfmt::skip]
const CPU_ROWS: &[([usize; 2], &[CpuGemm])] = &[
    // AVX-512: 32 registers of 16 floats.
    ([4, 16], &[cpu([6, 4, 256, 24, 384]), cpu([6, 4, 128, 24, 768]), cpu([8, 3, 256, 24, 384]), cpu([12, 2, 256, 24, 384])]),
    ([8, 16], &[cpu([6, 4, 256, 24, 192])]),
    // AVX2: 16 registers of 8 floats. NEON's 32 of 4 floats hold the same.
    ([4, 8], &[cpu([6, 2, 256, 24, 320]), cpu([6, 2, 128, 24, 512]), cpu([6, 2, 384, 48, 192]), cpu([4, 3, 256, 24, 264])]),
    ([8, 8], &[cpu([6, 1, 256, 24, 128])]),
];

/// By a word in the vendor's name: the tiles for large results, largest first. They follow each
/// maker's registers and local memory for a work-group.
#[rustfmt::skip]
const GPU_ROWS: &[(&str, &[GpuGemm])] = &[
    ("nvidia", &[gpu([16, 16, 8, 8, 8]), gpu([16, 16, 4, 4, 16])]),
    ("advanced micro devices", &[gpu([16, 16, 8, 8, 8]), gpu([16, 16, 4, 4, 16])]),
    ("amd", &[gpu([16, 16, 8, 8, 8]), gpu([16, 16, 4, 4, 16])]),
    ("intel", &[gpu([16, 16, 8, 8, 8]), gpu([16, 16, 4, 8, 16]), gpu([16, 16, 8, 4, 16])]),
    ("apple", &[gpu([8, 16, 8, 4, 16])]),
    ("arm", &[gpu([16, 16, 4, 4, 16])]),
    ("qualcomm", &[gpu([16, 16, 4, 4, 16])]),
    ("mesa", &[gpu([16, 16, 4, 4, 16])]),
    ("", &[gpu([16, 16, 8, 8, 8]), gpu([16, 16, 4, 4, 16])]),
];

/// The results that a GPU's work-item can keep in registers.
const MAX_BLOCK_BYTES: usize = 256;

/// For small results, and for devices that run none of the above. The last runs anywhere.
const SMALL_GPU_TILES: [GpuGemm; 3] =
    [gpu([8, 8, 4, 4, 16]), gpu([4, 4, 4, 4, 4]), gpu([1, 1, 4, 4, 4])];

/// What a search tries besides the vendor's row.
const MORE_GPU_TILES: [GpuGemm; 6] = [
    gpu([16, 16, 8, 8, 8]),
    gpu([16, 16, 8, 8, 16]),
    gpu([16, 16, 8, 4, 16]),
    gpu([16, 16, 4, 4, 16]),
    gpu([8, 16, 8, 4, 16]),
    gpu([8, 8, 8, 8, 8]),
];

impl CpuGemm {
    /// The rows for vectors of `width` scalars, shrunk to fit the local memory.
    pub fn candidates(
        info: &DeviceInfo,
        width: usize,
        scalar_bytes: usize,
    ) -> impl Iterator<Item = Self> {
        let key = [scalar_bytes, if info.vector_width >= 16 { 16 } else { 8 }];
        let rows =
            CPU_ROWS.iter().filter(move |row| width > 1 && row.0 == key).flat_map(|row| row.1);
        rows.filter_map(move |row| row.fitted(width, info.local_memory / scalar_bytes))
    }

    pub fn local_scalars(&self) -> usize {
        self.mc * (self.kc + 16) + self.kc * self.nc
    }

    fn fitted(mut self, width: usize, scalars: usize) -> Option<Self> {
        let nr = self.nv * width;
        while self.local_scalars() > scalars {
            if self.nc > nr && self.nc >= self.kc {
                self.nc = (self.nc / 2).next_multiple_of(nr);
            } else if self.kc > 16 {
                self.kc = (self.kc / 2).next_multiple_of(16);
            } else {
                return None;
            }
        }
        Some(self)
    }
}

impl GpuGemm {
    /// In order of preference.
    pub fn defaults(info: &DeviceInfo, scalar_bytes: usize) -> Vec<Self> {
        let vendor = info.vendor.to_lowercase();
        let (_, large) =
            GPU_ROWS.iter().find(|(word, _)| vendor.contains(word)).expect("the last row fits all");
        let large = large.iter().filter(|row| row.fits_registers(scalar_bytes));
        // A tile on its way to local memory waits in registers, so doubles go half as deep.
        let shallower = |row: &Self| Self { tk: (row.tk * 4 / scalar_bytes.max(4)).max(4), ..*row };
        large.chain(&SMALL_GPU_TILES).map(shallower).collect()
    }

    pub fn fits_registers(&self, scalar_bytes: usize) -> bool {
        self.rm * self.rn * scalar_bytes <= MAX_BLOCK_BYTES
    }

    pub fn candidates() -> impl Iterator<Item = Self> {
        MORE_GPU_TILES.into_iter().chain([SMALL_GPU_TILES[0]])
    }

    pub fn items(&self) -> usize {
        self.items_m * self.items_n
    }

    /// Rows and columns.
    pub fn tile(&self) -> [usize; 2] {
        [self.items_m * self.rm, self.items_n * self.rn]
    }

    pub fn local_scalars(&self) -> usize {
        2 * self.tk * self.tile().iter().map(|width| width + 4).sum::<usize>()
    }

    /// The depth that a contraction's tables cover. The smallest tile must fit 1 KB.
    pub fn depth_chunk(&self) -> usize {
        match self.items() {
            1 => 2 * self.tk,
            ..64 => 4 * self.tk,
            _ => 256,
        }
    }
}

impl Tiles {
    /// The kernel's macros.
    fn defines(self) -> [(&'static str, usize); 5] {
        match self {
            Self::Cpu(CpuGemm { mr, nv, kc, mc, nc }) => {
                [("MR", mr), ("NV", nv), ("KC", kc), ("MC", mc), ("NC", nc)]
            }
            Self::Gpu(GpuGemm { items_m, items_n, rm, rn, tk }) => {
                [("ITEMS_M", items_m), ("ITEMS_N", items_n), ("RM", rm), ("RN", rn), ("TK", tk)]
            }
        }
    }

    pub fn gpu(self) -> Option<GpuGemm> {
        if let Self::Gpu(row) = self { Some(row) } else { None }
    }

    pub fn describe(self) -> String {
        self.defines().map(|(name, value)| format!("{name}={value}")).join(" ")
    }

    pub fn local_scalars(self) -> usize {
        match self {
            Self::Cpu(row) => row.local_scalars(),
            Self::Gpu(row) => row.local_scalars(),
        }
    }

    pub fn items(self) -> usize {
        match self {
            Self::Cpu(_) => 1,
            Self::Gpu(row) => row.items(),
        }
    }
}

impl Define for Tiles {
    fn text(&self, _: &str) -> String {
        let family = ("CPU_TILES", matches!(self, Self::Cpu(_)).into());
        let chunk = self.gpu().map(|row| ("DEPTH_CHUNK", row.depth_chunk()));
        let full = self.gpu().filter(|row| row.rm * row.rn == 64).map(|_| (FILLS_REGISTERS, 1));
        macros(self.defines().into_iter().chain([family]).chain(chunk).chain(full))
    }
}

/// How a GPU's work-item loads the four cells of a factor that it fetches together.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Piece {
    /// One by one, which serves any layout.
    #[default]
    Cell,
    Four,
    /// At a multiple of four in the buffer.
    AlignedFour,
}

/// How a GPU's work-group reads a factor. The CPU family has the default.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Fetch {
    /// Whether neighbouring work-items read neighbours in depth. For cells, either is right.
    pub along_depth: bool,
    pub piece: Piece,
    /// Whether the factor has too many bytes to count in 32 bits.
    pub is_huge: bool,
}

impl Fetch {
    pub fn is_huge(factor: Array) -> bool {
        let cells = factor.layout.extent() - factor.layout.offset();
        cells > u32::MAX as usize / factor.buffer.dtype().bytes()
    }
}

/// Of the two factors.
impl Define for [Fetch; 2] {
    fn text(&self, _: &str) -> String {
        let [a, b] = self.map(|fetch| ["CELLS", "FOURS", "ALIGNED_FOURS"][fetch.piece as usize]);
        let ways = self.map(|fetch| u8::from(fetch.along_depth));
        let is_huge = u8::from(self.iter().any(|fetch| fetch.is_huge));
        macros([("A_FETCH", a), ("B_FETCH", b)])
            + &macros([("A_ALONG_K", ways[0]), ("B_ALONG_K", ways[1]), ("IS_HUGE", is_huge)])
    }
}

/// Multiply-adds below which a product does not repay a kernel for its own layout.
pub const MIN_SPECIAL_WORK: usize = 1 << 18;
/// What such a product gets.
pub const PLAIN_FETCHES: [Fetch; 2] = [
    Fetch { along_depth: true, piece: Piece::Cell, is_huge: false },
    Fetch { along_depth: false, piece: Piece::Cell, is_huge: false },
];

/// Of a batch of products.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub batches: usize,
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

impl Sizes {
    /// Multiply-adds.
    pub fn work(self) -> usize {
        (self.batches * self.m * self.n).saturating_mul(self.k)
    }

    pub fn tiles(self, [rows, columns]: [usize; 2]) -> usize {
        self.batches * self.m.div_ceil(rows) * self.n.div_ceil(columns)
    }
}

/// Multiply-adds that repay handing a tile to another CPU thread.
const CPU_MIN_TILE_WORK: usize = 1 << 18;

/// How a product may be cut into tiles for a CPU's cores.
pub struct Cutting {
    /// A tile's rows and columns are multiples of these.
    pub unit: [usize; 2],
    pub most_columns: usize,
    /// Loading a tile's factors takes as long as multiplying this many more rows, and columns.
    pub overheads: [usize; 2],
}

impl Cutting {
    /// The tile with which the busiest core finishes first.
    pub fn tile(&self, sizes: Sizes, units: usize) -> [usize; 2] {
        let Self { unit, most_columns, overheads } = *self;
        let cores = (sizes.work() / CPU_MIN_TILE_WORK).clamp(1, units);
        let tile = |[down, across]: [usize; 2]| {
            [
                sizes.m.div_ceil(down).next_multiple_of(unit[0]),
                sizes.n.div_ceil(across).next_multiple_of(unit[1]),
            ]
        };
        let time = |&[rows, columns]: &[usize; 2]| {
            let each = rows * columns + overheads[0] * columns + overheads[1] * rows;
            // A core that starts late or is interrupted keeps the others waiting for part of a tile.
            each * (8 * sizes.tiles([rows, columns]).div_ceil(cores) + usize::from(cores > 1))
        };
        let least = sizes.n.div_ceil(most_columns / unit[1] * unit[1]);
        // For each cut across: none down, the one that fills the cores, and some finer ones.
        let cuts = (least..least + cores).flat_map(|across| {
            let filling = cores.div_ceil(across * sizes.batches);
            [1, filling, cores, 2 * cores, 4 * cores].map(|down| [down, across])
        });
        cuts.map(tile).min_by_key(time).expect("there is one cut at least")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpu_blocks_shrink_to_the_local_memory() {
        for &([scalar_bytes, floats], rows) in CPU_ROWS {
            let width = if scalar_bytes == 4 { floats } else { 8 };
            for row in rows {
                for scalars in [4 << 10, 8 << 10, 64 << 10, 128 << 10] {
                    let fitted @ CpuGemm { mr, nv, kc, mc, nc } =
                        row.fitted(width, scalars).unwrap();
                    assert!(fitted.local_scalars() <= scalars);
                    assert_eq!((nc % (nv * width), kc % 16, mc % mr), (0, 0, 0));
                }
                assert_eq!(row.fitted(width, 256), None);
            }
        }
    }

    #[test]
    fn gpu_tiles_divide_among_their_work_items_in_fours() {
        let vendors = GPU_ROWS.iter().flat_map(|row| row.1);
        for row in vendors.chain(&SMALL_GPU_TILES).chain(&MORE_GPU_TILES) {
            assert!(
                row.tile().iter().all(|width| (width * row.tk).is_multiple_of(4 * row.items()))
            );
            assert!([row.rm, row.rn].iter().all(|side| [4, 8].contains(side)));
            assert!([row.items_m, row.items_n, row.tk / 4].into_iter().all(usize::is_power_of_two));
        }
    }
}
