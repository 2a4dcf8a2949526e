//! The backend for one device: its open group of fused operations, kernels and transfers.

mod chunks;
mod convolve;
mod custom;
mod devices;
mod elementwise;
mod fault;
mod gemm;
mod generate;
mod histogram;
mod indexing;
mod kernels;
mod masked;
pub mod profile;
mod reduce;
mod sampling;
mod scan;
mod scatter_sorted;
mod settings;
mod sort;
mod transfer;
mod transpose;
mod tuning;

use std::cell::RefCell;
use std::rc::Rc;

use crate::backend::{self, Backend, Indices, Scale, Scatter};
use crate::cl::{Arg, Buffer, Compiler, DeviceInfo, Kernel, Pool, Queue, Range};
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::arithmetic::COPY;
use crate::expr::{Input, Op, Reduction};
use crate::usage;
pub use devices::Devices;
pub use kernels::{Source, Words};
pub use masked::CountedMask;
use settings::{Preferences, Settings};
pub use sort::Rows;
pub use tuning::{Family, Tuning};

pub type Array<'a> = backend::Array<'a, Buffer>;

pub struct Stream {
    /// Counted from 1, as in Lua.
    pub number: usize,
    pub info: &'static DeviceInfo,
    pub tuning: Tuning,
    preferences: Rc<Preferences>,
    queue: Rc<Queue>,
    pool: Rc<Pool>,
    compiler: Compiler,
    kernels: kernels::Built,
    fuser: RefCell<elementwise::Fuser>,
    products: gemm::State,
    faults: fault::Faults,
    user_kernels: custom::Built,
}

#[derive(Debug, Default, Clone, Copy)]
pub struct Stats {
    pub launches: u64,
    pub compiles: u64,
    pub waits: u64,
    pub bytes_in_use: usize,
    pub bytes_pooled: usize,
}

impl Stream {
    fn open(
        number: usize,
        info: &'static DeviceInfo,
        settings: &Settings,
        preferences: Rc<Preferences>,
    ) -> Result<Self> {
        let (queue, pool, compiler) = Queue::open(info, settings.memory_limit)?;
        let tuning = Tuning::new(info, settings.family);
        let products = gemm::State::new(&tuning, info, settings.gemm_tiles.as_deref())?;
        Ok(Self {
            number,
            info,
            tuning,
            preferences,
            queue,
            pool,
            compiler,
            kernels: kernels::Built::default(),
            fuser: RefCell::new(elementwise::Fuser::new(settings.fusion, info.parameter_bytes)),
            products,
            faults: fault::Faults::default(),
            user_kernels: custom::Built::default(),
        })
    }

    /// May run Lua's collector. The contents are undefined.
    pub fn allocate(&self, dtype: DType, len: usize) -> Result<Rc<Buffer>> {
        usage::collect_if_due();
        let buffer = self.pool.allocate(dtype, len).or_else(|_| {
            self.empty_cache()?;
            self.pool.allocate(dtype, len)
        });
        buffer.map(Rc::new)
    }

    /// Gives back to the driver all memory that no reachable tensor holds.
    pub fn empty_cache(&self) -> Result<()> {
        // Deferred work holds buffers too.
        self.flush()?;
        self.products.panels.clear();
        usage::collect();
        self.queue.finish()?;
        self.pool.empty();
        Ok(())
    }

    pub fn memory_limit(&self) -> u64 {
        self.pool.limit()
    }

    /// Launches all deferred work.
    pub fn flush(&self) -> Result<()> {
        self.flush_held()?;
        self.flush_group()?;
        self.flush_sums()
    }

    /// Launches a kernel, after the open group and any sums that it depends on.
    pub fn launch(&self, kernel: &Kernel, range: Range, args: &[Arg]) -> Result<()> {
        self.flush_held()?;
        self.flush_group()?;
        for arg in args {
            if let Arg::In(buffer) | Arg::Out(buffer) = arg {
                self.await_products(buffer, matches!(arg, Arg::Out(_)))?;
            }
        }
        self.queue.launch(kernel, range, args)
    }

    pub fn synchronize(&self) -> Result<()> {
        self.flush()?;
        self.queue.finish()?;
        self.report_faults()
    }

    pub fn stats(&self) -> Stats {
        Stats {
            launches: self.queue.launches(),
            compiles: self.compiler.compiles(),
            waits: self.queue.waits(),
            bytes_in_use: self.pool.bytes_in_use(),
            bytes_pooled: self.pool.bytes_pooled(),
        }
    }
}

impl Backend for Stream {
    type Buffer = Buffer;

    fn map(&self, op: &'static Op, out: Array, inputs: &[Input<Array>]) -> Result<()> {
        match inputs {
            &[Input::Tensor(source)] if op == &COPY && transpose::try_copy(self, out, source)? => {
                Ok(())
            }
            _ => self.defer(op, out, inputs),
        }
    }

    fn reduce(&self, kind: Reduction, out: Array, inputs: [Array; 2], scale: Scale) -> Result<()> {
        reduce::reduce(self, kind, out, inputs, scale)
    }

    fn total(&self, reduction: Reduction, operands: [Array; 2]) -> Result<f64> {
        reduce::total(self, reduction, operands)
    }

    fn matmul(&self, out: Array, addend: Array, factors: [Array; 2], scale: Scale) -> Result<()> {
        gemm::matmul(self, out, addend, factors, scale)
    }

    fn gather(&self, out: Array, source: Array, indices: Indices<Buffer>) -> Result<()> {
        indexing::move_indexed(self, None, source, out, &indices)
    }

    fn scatter(&self, mode: Scatter, out: Array, from: Array, at: Indices<Buffer>) -> Result<()> {
        indexing::move_indexed(self, Some(mode), out, from, &at)
    }

    fn sequence(&self, out: Array, start: f64, step: f64) -> Result<()> {
        generate::sequence(self, out, start, step)
    }
}
