//! Builds kernels, from the disk cache when it can.

use std::cell::Cell;
use std::rc::Rc;

use opencl3::context::Context;
use opencl3::program::Program;

use super::cache::Cache;
use super::{Check, DeviceInfo};
use crate::error::{Error, Result};

pub struct Kernel {
    pub(super) kernel: opencl3::kernel::Kernel,
    _program: Program,
    /// Shown in errors and profiles.
    pub label: Rc<str>,
    /// The largest work-group that this kernel can run in.
    pub max_group_size: usize,
}

pub struct Compiler {
    context: Rc<Context>,
    info: &'static DeviceInfo,
    options: String,
    cache: Cache,
    compiles: Cell<u64>,
}

/// The compiler's first complaint, which is the cause of the others.
fn first_error(log: &str) -> &str {
    let mut lines = log.lines().map(str::trim).filter(|line| !line.is_empty());
    let error = lines.clone().find(|line| line.to_ascii_lowercase().contains("error"));
    error.or(lines.next()).unwrap_or("the compiler gave no reason")
}

impl Compiler {
    pub(super) fn new(context: Rc<Context>, info: &'static DeviceInfo) -> Self {
        // Some drivers print warnings to the terminal.
        let mut options = String::from("-w");
        if info.exact_division {
            options += " -cl-fp32-correctly-rounded-divide-sqrt";
        }
        Self { context, info, options, cache: Cache::open(), compiles: Cell::new(0) }
    }

    /// Builds from source so far.
    pub fn compiles(&self) -> u64 {
        self.compiles.get()
    }

    /// Builds the kernel function `entry`.
    pub fn build(&self, label: &str, entry: &str, source: &str) -> Result<Kernel> {
        let _section = super::profile::Section::open("(building kernels)");
        let DeviceInfo { name, version, driver_version, platform_version, .. } = self.info;
        let options = &self.options;
        let key = format!(
            "{name}\n{version}\n{driver_version}\n{platform_version}\n{options}\n{source}\0"
        );
        if let Some(kernel) = self.cache.load(&key).and_then(|code| self.load(label, entry, &code))
        {
            return Ok(kernel);
        }
        let program = self.compile(label, source)?;
        self.cache
            .store(&key, || program.get_binaries().ok()?.pop().filter(|code| !code.is_empty()));
        self.kernel(label, entry, program)
    }

    fn load(&self, label: &str, entry: &str, binary: &[u8]) -> Option<Kernel> {
        let devices = self.context.devices();
        // SAFETY: the devices are the context's own, and this driver wrote the binary, whose
        // digest was checked.
        let mut program =
            unsafe { Program::create_from_binary(&self.context, devices, &[binary]) }.ok()?;
        program.build(devices, &self.options).ok()?;
        self.kernel(label, entry, program).ok()
    }

    fn compile(&self, label: &str, source: &str) -> Result<Program> {
        self.compiles.set(self.compiles.get() + 1);
        let mut program = Program::create_from_source(&self.context, source)
            .check("clCreateProgramWithSource")?;
        if let Err(error) =
            program.build(self.context.devices(), &self.options).check("clBuildProgram")
        {
            let log = program.get_build_log(self.info.device.id()).unwrap_or_default();
            return Err(Error::Build {
                kernel: label.into(),
                device: self.info.name.clone(),
                log: if log.trim().is_empty() {
                    error.to_string()
                } else {
                    first_error(&log).into()
                },
            });
        }
        Ok(program)
    }

    fn kernel(&self, label: &str, entry: &str, program: Program) -> Result<Kernel> {
        let kernel = opencl3::kernel::Kernel::create(&program, entry).check("clCreateKernel")?;
        let limit = kernel.get_work_group_size(self.info.device.id()).unwrap_or(1);
        let max_group_size = limit.clamp(1, self.info.max_group_size);
        Ok(Kernel { kernel, _program: program, label: label.into(), max_group_size })
    }
}
