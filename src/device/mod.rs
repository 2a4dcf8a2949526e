//! One device: its tape, its kernels and its memory. No operation lives here.

mod bundle;
mod chunks;
mod devices;
mod fault;
pub mod kernel;
mod memory;
pub mod profile;
mod scratch;
pub mod settings;
pub mod tape;
pub mod tiles;
mod transfer;
mod tuning;
mod upload;

use std::any::Any;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use crate::cl::{self, Buffer, Compiler, DeviceInfo, DeviceType, Options, Pool, Queue};
use crate::dtype::DType;
use crate::error::{Result, bail, ensure};
use crate::layout::Layout;
pub use chunks::Chunks;
pub use devices::Devices;
pub use fault::Fault;
use settings::{Fusion, Settings};
use tape::Tape;
pub use transfer::MAX_MIRRORED;
pub use tuning::{Family, Tuning};

/// Cells of a buffer. The layout lies inside it.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    pub buffer: &'a Arc<Buffer>,
    pub layout: &'a Layout,
}

impl<'a> Array<'a> {
    pub fn new(buffer: &'a Arc<Buffer>, layout: &'a Layout) -> Self {
        Self { buffer, layout }
    }
}

/// What an operation remembers about a device.
pub trait State: Any + Send + Sync {
    /// Lets go of the device memory that it can do without.
    fn release_memory(&self) {}
}

/// The order of a device's work. One thread at a time may change it, and that thread must not run
/// Lua's collector, whose finalizers may use the device.
struct Stream {
    tape: Tape,
    queue: Queue,
}

/// All threads and Lua states of a process share one of these for each device.
pub struct Device {
    /// Counted from 1, as in Lua.
    pub number: usize,
    pub info: &'static DeviceInfo,
    pub fusion: Fusion,
    /// For elements of up to four bytes, and of eight.
    tunings: [Tuning; 2],
    stream: Mutex<Stream>,
    pool: Arc<Pool>,
    pub compiler: Arc<Compiler>,
    kernels: kernel::Cache,
    faults: Mutex<fault::Faults>,
    states: Mutex<Vec<Arc<dyn State>>>,
}

#[derive(Debug, Default, Clone, Copy)]
pub struct Stats {
    pub queue: cl::Stats,
    pub compiles: u64,
    pub bytes_in_use: usize,
    pub bytes_pooled: usize,
}

fn expect_own_process() -> Result<()> {
    ensure!(
        !cl::is_forked(),
        "this process was forked after OpenCL was loaded, and a driver does not survive that; \
         fork before the first use of a device, or start a new process"
    );
    Ok(())
}

impl Device {
    fn open(number: usize, info: &'static DeviceInfo, settings: &Settings) -> Result<Self> {
        let mut tunings = [4, 8].map(|bytes| Tuning::new(info, settings.family, bytes));
        if let Some(name) = &settings.gemm_tiles {
            tunings[0].force_tiles(info, name)?;
        }
        let Settings { memory_limit, launch_limit, .. } = *settings;
        let stages = info.kind != DeviceType::Cpu || tunings[0].family == Family::Gpu;
        let (queue, pool, compiler) =
            Queue::open(info, Options { memory_limit, launch_limit, stages })?;
        // Mesa inlines every call, and its compiler then crashes on the CPU family's interpreter.
        let can_interpret = info.platform_name != "rusticl" || tunings[0].family == Family::Gpu;
        Ok(Self {
            number,
            info,
            fusion: if can_interpret { settings.fusion } else { Fusion::Always },
            tunings,
            stream: Mutex::new(Stream { tape: Tape::default(), queue }),
            pool,
            compiler: Arc::new(compiler),
            kernels: kernel::Cache::default(),
            faults: Mutex::default(),
            states: Mutex::default(),
        })
    }

    #[inline]
    fn stream(&self) -> Result<MutexGuard<'_, Stream>> {
        expect_own_process().map(|()| self.stream.lock())
    }

    /// For kernels whose `scalar` is of this type.
    #[inline]
    pub fn tuning(&self, dtype: DType) -> &Tuning {
        &self.tunings[usize::from(dtype.bytes() > 4)]
    }

    pub fn state<T: State + Default>(&self) -> Arc<T> {
        let mut states = self.states.lock();
        let known = states.iter().find(|state| (&***state as &dyn Any).is::<T>());
        let state: Arc<dyn Any + Send + Sync> = known.cloned().unwrap_or_else(|| {
            states.push(Arc::new(T::default()));
            Arc::clone(&states[states.len() - 1])
        });
        state.downcast().expect("found by its type")
    }

    pub fn expect_support(&self, dtype: DType) -> Result<()> {
        match dtype.extension() {
            Some(extension) if !self.info.has_extension(extension) => bail!(
                "device {} ({}) cannot hold a torch.Cl{}Tensor, because it lacks {extension}; \
                 use a torch.ClTensor, or keep these values on the host",
                self.number,
                self.info.name,
                dtype.name()
            ),
            _ => Ok(()),
        }
    }

    /// Sends the whole tape, and waits for it.
    pub fn finish(&self) -> Result<()> {
        self.flush()?;
        self.start_others();
        self.stream()?.queue.finish()
    }

    /// As `finish`, and raises what the kernels found.
    fn drain(&self) -> Result<()> {
        self.flush()?;
        let Some(inquiry) = self.inquiry()? else { return self.finish() };
        self.transferring(|stream| inquiry.send(self, stream))?;
        self.finish().and_then(|()| self.conclude(inquiry))
    }

    /// As `drain`. It also waits for compiles, so that what is timed or counted afterwards does not
    /// depend on them.
    pub fn synchronize(&self) -> Result<()> {
        self.drain()?;
        self.kernels.wait_for_builds()
    }

    pub fn stats(&self) -> Result<Stats> {
        Ok(Stats {
            queue: self.stream()?.queue.stats,
            compiles: self.compiler.compiles(),
            bytes_in_use: self.pool.bytes_in_use(),
            bytes_pooled: self.pool.bytes_pooled(),
        })
    }
}
