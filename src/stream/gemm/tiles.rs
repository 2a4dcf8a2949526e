//! The GEMM kernels' parameters, as data.

use crate::cl::DeviceInfo;

/// See `kernels/gemm_registers.cl` and `kernels/gemm_cpu.cl`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CpuGemm {
    pub mr: usize,
    pub nv: usize,
    pub kc: usize,
    pub mc: usize,
    /// The most columns in a tile.
    pub nc: usize,
}

/// See `kernels/gemm_gpu.cl`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct GpuGemm {
    pub items_m: usize,
    pub items_n: usize,
    pub rm: usize,
    pub rn: usize,
    pub tk: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tiles {
    Cpu(CpuGemm),
    Gpu(GpuGemm),
}

const fn cpu([mr, nv, kc, mc, nc]: [usize; 5]) -> CpuGemm {
    CpuGemm { mr, nv, kc, mc, nc }
}

const fn gpu([items_m, items_n, rm, rn, tk]: [usize; 5]) -> GpuGemm {
    GpuGemm { items_m, items_n, rm, rn, tk }
}

/// By the floats in a kernel's vector. The first of a row is its default, and a search tries all.
/// A register block must fit the vector registers, beside one row of `b` and one value of `a`.
#[rustfmt::skip]
const CPU_ROWS: &[(usize, &[CpuGemm])] = &[
    // AVX-512: 32 registers of 16 floats.
    (16, &[cpu([6, 4, 256, 24, 384]), cpu([6, 4, 128, 24, 768]), cpu([8, 3, 256, 24, 384]), cpu([12, 2, 256, 24, 384])]),
    // AVX2: 16 registers of 8 floats. NEON's 32 of 4 floats hold the same.
    (8, &[cpu([6, 2, 256, 24, 256]), cpu([6, 2, 128, 24, 512]), cpu([6, 2, 384, 48, 192]), cpu([4, 3, 256, 24, 264])]),
];

/// By a word in the vendor's name: the tiles for large results, largest first. They follow each
/// maker's registers and local memory for a work-group.
#[rustfmt::skip]
const GPU_ROWS: &[(&str, &[GpuGemm])] = &[
    ("nvidia", &[gpu([16, 16, 8, 8, 8]), gpu([16, 16, 4, 4, 16])]),
    ("advanced micro devices", &[gpu([16, 16, 8, 8, 16]), gpu([16, 16, 4, 4, 16])]),
    ("amd", &[gpu([16, 16, 8, 8, 16]), gpu([16, 16, 4, 4, 16])]),
    ("intel", &[gpu([8, 16, 8, 4, 16])]),
    ("apple", &[gpu([8, 16, 8, 4, 16])]),
    ("", &[gpu([16, 16, 4, 4, 16])]),
];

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
    /// The rows for vectors of `width` floats, shrunk to fit `local_memory` bytes.
    pub fn candidates(width: usize, local_memory: usize) -> impl Iterator<Item = Self> {
        let rows = CPU_ROWS.iter().filter(move |row| row.0 == width).flat_map(|row| row.1);
        rows.filter_map(move |row| row.fitted(width, local_memory))
    }

    pub fn local_bytes(&self) -> usize {
        4 * (self.mc * (self.kc + 16) + self.kc * self.nc)
    }

    fn fitted(mut self, width: usize, bytes: usize) -> Option<Self> {
        let nr = self.nv * width;
        while self.local_bytes() > bytes {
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
    pub fn defaults(info: &DeviceInfo) -> Vec<Self> {
        let vendor = info.vendor.to_lowercase();
        let (_, large) =
            GPU_ROWS.iter().find(|(word, _)| vendor.contains(word)).expect("the last row fits all");
        [large, &SMALL_GPU_TILES[..]].concat()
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

    pub fn local_bytes(&self) -> usize {
        4 * self.tk * self.tile().iter().map(|width| width + 4).sum::<usize>()
    }
}

impl Tiles {
    /// The kernel's macros. All values are below 1,024.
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

    /// The lines for `Stream::kernel`.
    pub fn macros(self, more: impl IntoIterator<Item = String>) -> Vec<String> {
        self.defines().iter().map(|(name, value)| format!("{name} {value}")).chain(more).collect()
    }

    /// A key for a kernel with these tiles.
    pub fn variant(self, seed: usize) -> usize {
        self.defines().iter().fold(seed, |key, (_, value)| key.wrapping_mul(1031) + value)
    }

    pub fn describe(self) -> String {
        self.defines().map(|(name, value)| format!("{name}={value}")).join(" ")
    }

    pub fn local_bytes(self) -> usize {
        match self {
            Self::Cpu(row) => row.local_bytes(),
            Self::Gpu(row) => row.local_bytes(),
        }
    }

    pub fn items(self) -> usize {
        match self {
            Self::Cpu(_) => 1,
            Self::Gpu(row) => row.items(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpu_blocks_shrink_to_the_local_memory() {
        for &(width, rows) in CPU_ROWS {
            for bytes in [16 << 10, 32 << 10, 256 << 10, 512 << 10] {
                assert_eq!(CpuGemm::candidates(width, bytes).count(), rows.len());
                for row @ CpuGemm { mr, nv, kc, mc, nc } in CpuGemm::candidates(width, bytes) {
                    assert!(row.local_bytes() <= bytes);
                    assert_eq!((nc % (nv * width), kc % 16, mc % mr), (0, 0, 0));
                }
            }
            assert_eq!(CpuGemm::candidates(width, 1024).count(), 0);
        }
    }

    #[test]
    fn gpu_tiles_divide_among_their_work_items_in_fours() {
        let vendors = GPU_ROWS.iter().flat_map(|row| row.1);
        for row in vendors.chain(&SMALL_GPU_TILES).chain(&MORE_GPU_TILES) {
            assert!(
                row.tile().iter().all(|width| (width * row.tk).is_multiple_of(4 * row.items()))
            );
            assert_eq!((row.rm % 4, row.rn % 4, row.tk % 4), (0, 0, 0));
        }
    }
}
