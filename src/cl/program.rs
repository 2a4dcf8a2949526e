//! Builds kernels, from the disk cache when it can.

use std::ffi::CString;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread::{self, JoinHandle};

use opencl3::{kernel, program};

use super::cache::Cache;
use super::owned::Owned;
use super::{Check, DeviceInfo};
use crate::error::{Error, Result};

/// Some compilers count their warnings on the terminal even under `-w`.
const NO_WARNINGS: &str =
    "#ifdef __clang__\n#pragma clang diagnostic ignored \"-Weverything\"\n#endif\n#line 1\n";

/// A source that defines this takes about 128 registers. With one more, an NVIDIA core holds one
/// group of 256 work-items in place of two. Smaller kernels would grow towards such a limit.
pub const FILLS_REGISTERS: &str = "FILLS_REGISTERS";

/// The extension by which NVIDIA's compiler is known.
const NVIDIA_OPTIONS: &str = "cl_nv_compiler_options";

/// Each compile in the background holds a count of this.
static BACKGROUND: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

pub(super) fn is_compiling() -> bool {
    Arc::strong_count(&BACKGROUND) > 1
}

pub struct Kernel {
    pub(super) kernel: Arc<Owned>,
    _program: Owned,
    /// Shown in errors and profiles.
    pub label: Arc<str>,
    /// The largest work-group that this kernel can run in.
    pub max_group_size: usize,
    /// The kernel function's name.
    pub entry: CString,
    /// Set by each launch, so that the self-test can tell which kernels a check ran.
    pub has_run: AtomicBool,
}

pub struct Compiler {
    context: Arc<Owned>,
    info: &'static DeviceInfo,
    options: String,
    cache: Cache,
    compiles: AtomicU64,
}

/// The compiler's first complaint, which is the cause of the others.
fn first_error(log: &str) -> Option<&str> {
    let mut lines = log.lines().map(str::trim).filter(|line| !line.is_empty());
    let with = |word| lines.clone().find(|line| line.to_ascii_lowercase().contains(word));
    with("error:").or_else(|| with("error")).or_else(|| lines.next())
}

/// For every program on the device. The files in `kernels/` say what the macros are for.
fn common_options(info: &DeviceInfo) -> String {
    let rows = [
        // Some drivers print warnings to the terminal.
        ("-w", true),
        ("-cl-fp32-correctly-rounded-divide-sqrt", info.exact_division),
        // PoCL divides with the processor's own instruction, whatever it reports.
        ("-D INEXACT_DIVISION", !info.exact_division && !info.is_pocl_cpu()),
        ("-D LOADS_WHEN_MASKED", info.is_llvmpipe()),
        ("-D IS_NVIDIA", info.has_extension(NVIDIA_OPTIONS)),
    ];
    let chosen: Vec<_> = rows.into_iter().filter(|row| row.1).map(|row| row.0).collect();
    chosen.join(" ")
}

impl Compiler {
    pub(super) fn new(context: Arc<Owned>, info: &'static DeviceInfo) -> Self {
        let (options, cache) = (common_options(info), Cache::open());
        Self { context, info, options, cache, compiles: AtomicU64::new(0) }
    }

    /// Builds from source so far.
    pub fn compiles(&self) -> u64 {
        self.compiles.load(Ordering::Relaxed)
    }

    /// Builds the kernel function `entry`.
    pub fn build(&self, label: &str, entry: &str, source: &str) -> Result<Kernel> {
        let _section = super::profile::Section::open("(building kernels)");
        self.load(label, entry, source).map_or_else(|| self.build_anew(label, entry, source), Ok)
    }

    /// None unless the disk cache has it.
    pub fn load(&self, label: &str, entry: &str, source: &str) -> Option<Kernel> {
        self.load_binary(label, entry, source, &self.cache.load(&self.key(source))?)
    }

    /// None if no thread can be started.
    pub fn build_in_background(
        self: &Arc<Self>,
        label: String,
        entry: &'static str,
        source: String,
    ) -> Option<JoinHandle<Result<Kernel>>> {
        let (compiler, running) = (Arc::clone(self), Arc::clone(&BACKGROUND));
        // Compilers recurse deeply.
        let thread = thread::Builder::new().name("cltorch compiler".into()).stack_size(16 << 20);
        let build = move || {
            let _running = running;
            let kernel = compiler.build_anew(&label, entry, &source);
            drop(compiler);
            kernel
        };
        thread.spawn(build).ok()
    }

    fn build_anew(&self, label: &str, entry: &str, source: &str) -> Result<Kernel> {
        let program = self.compile(label, source)?;
        self.cache.store(&self.key(source), || {
            let binaries = program::get_program_info(program.get(), program::CL_PROGRAM_BINARIES);
            Vec::<Vec<u8>>::from(binaries.ok()?).pop().filter(|code| !code.is_empty())
        });
        self.kernel(label, entry, program)
    }

    /// What `remember` stored for this device and driver.
    pub fn recall(&self, topic: &str) -> Option<Vec<u8>> {
        self.cache.load(&self.key(topic))
    }

    pub fn remember(&self, topic: &str, bytes: Vec<u8>) {
        self.cache.store(&self.key(topic), || Some(bytes));
    }

    /// Everything that a binary depends on.
    fn key(&self, source: &str) -> String {
        let DeviceInfo { name, version, driver_version, platform_name, platform_version, .. } =
            self.info;
        let options = self.options(source);
        format!(
            "{name}\n{version}\n{driver_version}\n{platform_name}\n{platform_version}\n\
             {options}\n{source}\0"
        )
    }

    fn options(&self, source: &str) -> String {
        let is_limited =
            self.info.has_extension(NVIDIA_OPTIONS) && source.contains(FILLS_REGISTERS);
        format!("{}{}", self.options, if is_limited { " -cl-nv-maxrregcount=128" } else { "" })
    }

    fn link(&self, program: &Owned, source: &str) -> Result<()> {
        let devices = [self.info.device.id()];
        let options = CString::new(self.options(source)).unwrap_or_default();
        program::build_program(program.get(), &devices, &options, None, ptr::null_mut())
            .check("clBuildProgram")
    }

    fn load_binary(&self, label: &str, entry: &str, source: &str, binary: &[u8]) -> Option<Kernel> {
        let (context, devices) = (self.context.get(), [self.info.device.id()]);
        // SAFETY: the device is the context's own, this driver wrote the binary, whose digest was
        // checked, and the new object is ours.
        let program = unsafe {
            let raw = program::create_program_with_binary(context, &devices, &[binary]).ok()?;
            Owned::new(raw, program::release_program)
        };
        self.link(&program, source).ok()?;
        self.kernel(label, entry, program).ok()
    }

    fn compile(&self, label: &str, source: &str) -> Result<Owned> {
        self.compiles.fetch_add(1, Ordering::Relaxed);
        // Some drivers read to a zero byte whatever length they are given, and a length of zero
        // means just that.
        let terminated = format!("{NO_WARNINGS}{source}\n\0");
        let text = &terminated[..terminated.len() - 1];
        let raw = program::create_program_with_source(self.context.get(), &[text])
            .check("clCreateProgramWithSource")?;
        // SAFETY: the new object is ours.
        let program = unsafe { Owned::new(raw, program::release_program) };
        let Err(error) = self.link(&program, source) else { return Ok(program) };

        let (device, wanted) = (self.info.device.id(), program::CL_PROGRAM_BUILD_LOG);
        let log = program::get_program_build_info(raw, device, wanted).map(String::from);
        let log = first_error(&log.unwrap_or_default()).map_or(error.to_string(), String::from);
        Err(Error::Build { kernel: label.into(), device: self.info.name.clone(), log })
    }

    fn kernel(&self, label: &str, entry: &str, program: Owned) -> Result<Kernel> {
        let entry = CString::new(entry).unwrap_or_default();
        let raw = kernel::create_kernel(program.get(), &entry).check("clCreateKernel")?;
        // SAFETY: the new object is ours.
        let kernel = Arc::new(unsafe { Owned::new(raw, kernel::release_kernel) });
        let (device, wanted) = (self.info.device.id(), kernel::CL_KERNEL_WORK_GROUP_SIZE);
        let limit = kernel::get_kernel_work_group_info(raw, device, wanted).map_or(1, usize::from);
        let max_group_size = limit.clamp(1, self.info.max_group_size);
        let (label, has_run) = (label.into(), false.into());
        Ok(Kernel { kernel, _program: program, label, max_group_size, entry, has_run })
    }
}

#[cfg(test)]
mod tests {
    use super::first_error;

    #[test]
    fn the_first_error_is_picked_from_a_log() {
        let log =
            "\nwarning: unused 'max_error'\n<kernel>:3:1: error: first\n  x = error;\nerror: b";
        assert_eq!(first_error(log), Some("<kernel>:3:1: error: first"));
        assert_eq!(first_error("Compiling\nFatal Error 7"), Some("Fatal Error 7"));
        assert_eq!(first_error(" \nout of registers\nsorry"), Some("out of registers"));
        assert_eq!(first_error("\n"), None);
    }
}
