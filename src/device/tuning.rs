//! How work is cut up in each kernel family.

use super::tiles::{CpuGemm, GpuGemm, Tiles};
use crate::cl::{DeviceInfo, DeviceType, Kernel};
use crate::error::{Result, ensure};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// Few work-items, each with a long run of explicit vectors.
    Cpu,
    /// Many work-items in groups that share local memory.
    Gpu,
}

/// Elements of simple work that repay handing a work-item to another CPU thread.
const CPU_GRAIN: usize = 16 << 10;
/// Work-items for each CPU core, so that a delayed core holds up little.
const CPU_ITEMS_PER_UNIT: usize = 4;
const GPU_GROUP_SIZE: usize = 256;
/// Work-items that keep one GPU compute unit busy.
const GPU_ITEMS_PER_UNIT: usize = 1024;

/// For kernels whose scalars have one size.
pub struct Tuning {
    pub family: Family,
    pub scalar_bytes: usize,
    /// Scalars in a kernel's `vector`.
    pub width: usize,
    /// The most work-items in a group; a power of two.
    pub max_team: usize,
    /// A CPU's cores, or the parts of a GPU that each run whole work-groups.
    pub units: usize,
    /// None when local memory is too small, or in the GPU family.
    pub cpu_gemm: Option<CpuGemm>,
    /// In order of preference, for when there is no `cpu_gemm`.
    pub gpu_gemms: Vec<GpuGemm>,
    /// The user's choice for all products.
    pub forced_tiles: Option<Tiles>,
}

fn power_of_two_at_most(limit: usize) -> usize {
    1 << limit.max(1).ilog2()
}

impl Tuning {
    pub fn new(info: &DeviceInfo, forced: Option<Family>, scalar_bytes: usize) -> Self {
        let is_cpu = info.kind == DeviceType::Cpu && !info.is_llvmpipe();
        let natural = if is_cpu { Family::Cpu } else { Family::Gpu };
        let (family, units) = (forced.unwrap_or(natural), info.cores());
        let (width, max_team) = match family {
            Family::Cpu => (if info.vector_width >= 16 && scalar_bytes == 4 { 16 } else { 8 }, 1),
            Family::Gpu => {
                let limit = GPU_GROUP_SIZE
                    .min(info.max_group_size)
                    .min(info.local_memory / (4 * scalar_bytes));
                (1, power_of_two_at_most(limit))
            }
        };
        let cpu_gemm = CpuGemm::candidates(info, width, scalar_bytes).next();
        let gpu_gemms = GpuGemm::defaults(info, scalar_bytes);
        Self {
            family,
            scalar_bytes,
            width,
            max_team,
            units,
            cpu_gemm,
            gpu_gemms,
            forced_tiles: None,
        }
    }

    /// All the tiles that a product could use.
    pub fn candidate_tiles(&self, info: &DeviceInfo) -> Vec<Tiles> {
        if self.cpu_gemm.is_some() {
            return CpuGemm::candidates(info, self.width, self.scalar_bytes)
                .map(Tiles::Cpu)
                .collect();
        }
        let common: Vec<_> = GpuGemm::candidates().collect();
        let others = self.gpu_gemms.iter().filter(|row| !common.contains(row));
        common.iter().chain(others).copied().map(Tiles::Gpu).collect()
    }

    pub(super) fn force_tiles(&mut self, info: &DeviceInfo, name: &str) -> Result<()> {
        let candidates = self.candidate_tiles(info);
        self.forced_tiles =
            candidates.iter().copied().find(|tiles| tiles.describe() == name.trim());
        let list: String =
            candidates.iter().map(|tiles| format!("\n  {}", tiles.describe())).collect();
        ensure!(
            self.forced_tiles.is_some(),
            "CLTORCH_GEMM_TILES is '{name}', expected one of:{list}"
        );
        Ok(())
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
    pub(super) fn team(&self, kernel: &Kernel) -> usize {
        power_of_two_at_most(self.max_team.min(kernel.max_group_size))
    }

    /// Tasks of `cost` elements for each work-item or group.
    pub(super) fn share(&self, tasks: usize, cost: usize) -> usize {
        match self.family {
            Family::Cpu => {
                let items = (tasks.saturating_mul(cost) / CPU_GRAIN).clamp(1, self.busy_items());
                tasks.div_ceil(items)
            }
            Family::Gpu => 1,
        }
    }
}
