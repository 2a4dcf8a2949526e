//! Tile sizes and grains, as data, and how work is cut up in each kernel family.

use crate::cl::{DeviceInfo, DeviceType, Kernel, Range};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// Few work-items, each with a long run of explicit vectors.
    Cpu,
    /// Many work-items in groups that share local memory.
    Gpu,
}

/// See `kernels/gemm_cpu.cl`.
#[derive(Debug, Clone, Copy)]
pub struct CpuGemm {
    pub mr: usize,
    pub nv: usize,
    pub kc: usize,
    pub mc: usize,
    pub nc: usize,
}

struct CpuRow {
    /// The least native vector width that the row suits.
    native_width: usize,
    width: usize,
    gemm: CpuGemm,
}

/// The register block must fit the vector registers, beside one row of `b` and one of `a`.
#[rustfmt::skip]
const CPU_ROWS: &[CpuRow] = &[
    // AVX-512: 32 registers of 16 floats.
    CpuRow { native_width: 16, width: 16, gemm: CpuGemm { mr: 6, nv: 4, kc: 256, mc: 24, nc: 384 } },
    // AVX2: 16 registers of 8 floats. NEON's 32 of 4 floats hold the same.
    CpuRow { native_width: 0, width: 8, gemm: CpuGemm { mr: 6, nv: 2, kc: 256, mc: 24, nc: 256 } },
];

/// See `kernels/gemm_gpu.cl`.
#[derive(Debug, Clone, Copy)]
pub struct GpuGemm {
    pub items_m: usize,
    pub items_n: usize,
    pub rm: usize,
    pub rn: usize,
    pub tk: usize,
}

/// Largest first. The last runs on any device.
#[rustfmt::skip]
pub const GPU_GEMMS: &[GpuGemm] = &[
    GpuGemm { items_m: 16, items_n: 16, rm: 8, rn: 8, tk: 8 },
    GpuGemm { items_m: 16, items_n: 16, rm: 4, rn: 4, tk: 16 },
    GpuGemm { items_m: 8, items_n: 8, rm: 4, rn: 4, tk: 16 },
    GpuGemm { items_m: 4, items_n: 4, rm: 4, rn: 4, tk: 4 },
    GpuGemm { items_m: 1, items_n: 1, rm: 4, rn: 4, tk: 4 },
];

/// Elements of simple work that repay handing a work-item to another CPU thread.
const CPU_GRAIN: usize = 16 << 10;
/// Work-items for each CPU core, so that a delayed core holds up little.
const CPU_ITEMS_PER_UNIT: usize = 4;
const GPU_GROUP_SIZE: usize = 256;
/// Work-items that keep one GPU compute unit busy.
const GPU_ITEMS_PER_UNIT: usize = 1024;

impl CpuGemm {
    pub fn local_bytes(&self) -> usize {
        4 * (self.mc * (self.kc + 16) + self.kc * self.nc)
    }

    /// Shrinks the packed blocks until they fit in `bytes` of local memory.
    fn fitted(mut self, width: usize, bytes: usize) -> Option<Self> {
        let nr = self.nv * width;
        while self.local_bytes() > bytes {
            if self.nc > nr && self.nc >= self.kc {
                self.nc = (self.nc / 2).next_multiple_of(nr);
            } else if self.kc > 16 {
                self.kc /= 2;
            } else {
                return None;
            }
        }
        Some(self)
    }
}

impl GpuGemm {
    pub fn items(&self) -> usize {
        self.items_m * self.items_n
    }

    pub fn tile(&self) -> [usize; 2] {
        [self.items_m * self.rm, self.items_n * self.rn]
    }

    pub fn local_bytes(&self) -> usize {
        4 * self.tk * self.tile().iter().map(|width| width + 4).sum::<usize>()
    }
}

pub struct Tuning {
    pub family: Family,
    /// Floats in a kernel's `real`.
    pub width: usize,
    /// The most work-items in a group; a power of two.
    pub max_team: usize,
    pub units: usize,
    /// None when local memory is too small, or in the GPU family.
    pub cpu_gemm: Option<CpuGemm>,
}

fn power_of_two_at_most(limit: usize) -> usize {
    1 << limit.max(1).ilog2()
}

impl Tuning {
    pub fn new(info: &DeviceInfo, forced: Option<Family>) -> Self {
        let natural = if info.kind == DeviceType::Cpu { Family::Cpu } else { Family::Gpu };
        let (family, units) = (forced.unwrap_or(natural), info.compute_units);
        if family == Family::Gpu {
            let limit = GPU_GROUP_SIZE.min(info.max_group_size).min(info.local_memory / 16);
            return Self {
                family,
                width: 1,
                max_team: power_of_two_at_most(limit),
                units,
                cpu_gemm: None,
            };
        }
        let row = CPU_ROWS.iter().find(|row| info.vector_width >= row.native_width);
        let CpuRow { width, gemm, .. } = *row.expect("the last row suits any width");
        Self { family, width, max_team: 1, units, cpu_gemm: gemm.fitted(width, info.local_memory) }
    }

    /// The work-items that fill the device.
    pub fn busy_items(&self) -> usize {
        self.units
            * if self.family == Family::Cpu { CPU_ITEMS_PER_UNIT } else { GPU_ITEMS_PER_UNIT }
    }

    /// The work-items that run at the same moment.
    pub fn parallel_items(&self) -> usize {
        if self.family == Family::Cpu { self.units } else { self.busy_items() }
    }

    /// The size of a full work-group for `kernel`; a power of two.
    pub fn team(&self, kernel: &Kernel) -> usize {
        power_of_two_at_most(self.max_team.min(kernel.max_group_size))
    }

    /// Tasks of `cost` elements for each work-item or group.
    fn share(&self, tasks: usize, cost: usize) -> usize {
        match self.family {
            Family::Cpu => {
                let items = (tasks.saturating_mul(cost) / CPU_GRAIN).clamp(1, self.busy_items());
                tasks.div_ceil(items)
            }
            Family::Gpu => 1,
        }
    }

    /// The range and share for `FOR_ITEM_TASKS`.
    pub fn item_tasks(&self, kernel: &Kernel, tasks: usize, cost: usize) -> (Range, usize) {
        let (share, group_size) = (self.share(tasks, cost), self.team(kernel));
        (Range { groups: tasks.div_ceil(share * group_size), group_size }, share)
    }

    /// The range and share for `FOR_GROUP_TASKS`. Short tasks get smaller groups, in few sizes,
    /// because some drivers compile a kernel again for each size.
    pub fn group_tasks(&self, kernel: &Kernel, tasks: usize, cost: usize) -> (Range, usize) {
        let share = self.share(tasks, cost);
        let group_size = self.team(kernel).min(if cost <= 512 { 64 } else { usize::MAX });
        (Range { groups: tasks.div_ceil(share), group_size }, share)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpu_blocks_shrink_to_the_local_memory() {
        for row in CPU_ROWS {
            for bytes in [16 << 10, 32 << 10, 256 << 10, 512 << 10] {
                let CpuGemm { nv, kc, mc, nc, mr } = row.gemm.fitted(row.width, bytes).unwrap();
                assert!(4 * (mc * (kc + 16) + kc * nc) <= bytes);
                assert!(
                    nc.is_multiple_of(nv * row.width)
                        && kc.is_multiple_of(16)
                        && mc.is_multiple_of(mr)
                );
            }
            assert!(row.gemm.fitted(row.width, 1024).is_none());
        }
    }

    #[test]
    fn gpu_tiles_divide_among_their_work_items() {
        for row in GPU_GEMMS {
            assert!(row.tile().iter().all(|width| (width * row.tk).is_multiple_of(row.items())));
        }
    }
}
