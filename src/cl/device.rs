//! Lists the devices of all platforms. Missing or absurd properties get safe values.

use std::cmp::Reverse;
use std::sync::OnceLock;

use opencl3::device::{self, Device};
use opencl3::error_codes::ClError;
use opencl3::platform::{Platform, get_platforms};

use super::workers::Census;
use super::{Check, library};
use crate::host::Process;

/// In the order in which devices are listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceType {
    Gpu,
    Accelerator,
    Cpu,
}

impl DeviceType {
    pub fn name(self) -> &'static str {
        ["GPU", "Accelerator", "CPU"][self as usize]
    }
}

#[derive(Debug, Clone)]
pub struct DeviceInfo {
    pub(super) device: Device,
    pub kind: DeviceType,
    pub name: String,
    pub vendor: String,
    pub version: String,
    pub driver_version: String,
    pub opencl_c_version: String,
    pub platform_name: String,
    pub platform_vendor: String,
    pub platform_version: String,
    pub clock_mhz: usize,
    pub compute_units: usize,
    pub max_group_size: usize,
    pub max_allocation: u64,
    pub global_memory: u64,
    pub cache_line: usize,
    pub local_memory: usize,
    pub parameter_bytes: usize,
    /// Floats in a native vector.
    pub vector_width: usize,
    pub exact_division: bool,
    /// It shares the host's memory.
    pub is_integrated: bool,
    cores: usize,
    extensions: String,
}

/// Platforms that reach a GPU through a graphics driver. Its maker's own usually does better.
const GENERAL_PLATFORMS: [&str; 4] = ["rusticl", "Clover", "OpenCLOn12", "clvk"];
/// Intel's drivers count execution units, each of which holds about a hundred work-items. Mesa
/// counts the slices of them that share local memory, as other vendors do.
const EUS_PER_CORE: usize = 8;

impl DeviceInfo {
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.split_whitespace().any(|extension| extension == name)
    }

    /// Compute units of about the size that most makers count in.
    #[inline]
    pub fn cores(&self) -> usize {
        self.cores
    }

    /// The most promising device has the least.
    fn rank(&self) -> impl Ord + use<> {
        let is_general = GENERAL_PLATFORMS.contains(&self.platform_name.as_str());
        // CPUs keep the order of their platforms.
        let merits = (self.is_integrated, is_general, Reverse(self.cores * self.clock_mhz));
        (self.kind, (self.kind != DeviceType::Cpu).then_some(merits))
    }

    /// Why the kernels cannot be built for it.
    fn defect(&self) -> Option<String> {
        let Self { name, opencl_c_version: version, .. } = self;
        let is_old = ["OpenCL C 1.0", "OpenCL C 1.1"].iter().any(|old| version.starts_with(old));
        is_old.then(|| format!("{name} has only {version}, and cltorch needs 1.2"))
    }

    /// Mesa runs a CPU as it runs a GPU, with a work-item in each lane of a vector.
    pub fn is_llvmpipe(&self) -> bool {
        self.kind == DeviceType::Cpu && self.platform_name == "rusticl"
    }

    /// Its buffers are the process's memory, and its kernels run on the process's threads.
    pub(super) fn is_pocl_cpu(&self) -> bool {
        self.kind == DeviceType::Cpu && self.platform_name == "Portable Computing Language"
    }
}

fn text(value: Result<String, ClError>) -> String {
    let value = value.unwrap_or_default();
    let value = value.split('\0').next().unwrap_or_default();
    let value = value.trim_matches(|c: char| c.is_whitespace() || c == char::REPLACEMENT_CHARACTER);
    if value.is_empty() { "unknown" } else { value }.to_owned()
}

/// The reported value if it lies within `1..=most`.
fn sane<T: TryInto<u64>>(value: Result<T, ClError>, most: u64, fallback: u64) -> u64 {
    let value = value.ok().and_then(|value| value.try_into().ok());
    value.filter(|value| (1..=most).contains(value)).unwrap_or(fallback)
}

/// PoCL names a device after the processor that it compiles for, but reports the vectors of the one
/// that it runs on. These are its targets without AVX-512.
const NARROW_TARGETS: [&str; 7] =
    ["-athlon64-", "-core2-", "-penryn-", "-sandybridge-", "-ivybridge-", "-bdver1-", "-haswell-"];

fn describe(platform: &Platform, device: Device) -> DeviceInfo {
    let kind = match device.dev_type().unwrap_or(0) {
        bits if bits & device::CL_DEVICE_TYPE_GPU != 0 => DeviceType::Gpu,
        bits if bits & device::CL_DEVICE_TYPE_ACCELERATOR != 0 => DeviceType::Accelerator,
        _ => DeviceType::Cpu,
    };
    let global_memory = sane(device.global_mem_size(), 1 << 50, 1 << 30);
    let max_group_size = sane(device.max_work_group_size(), 1 << 20, 1);
    let first_dimension = device.max_work_item_sizes().map(|sizes| sizes.first().map_or(0, |n| *n));
    let name = text(device.name());
    let is_narrow = NARROW_TARGETS.iter().any(|target| name.contains(target));
    let vector_width = sane(device.native_vector_width_float(), 64, 4) as usize;
    let rounding = sane(device.single_fp_config(), 0xFF, 0);
    let (vendor, platform_name) = (text(device.vendor()), text(platform.name()));
    let compute_units = sane(device.max_compute_units(), 1 << 14, 1) as usize;
    let counts_eus = kind == DeviceType::Gpu
        && vendor.to_lowercase().contains("intel")
        && platform_name != "rusticl";
    DeviceInfo {
        kind,
        name,
        vendor,
        version: text(device.version()),
        driver_version: text(device.driver_version()),
        opencl_c_version: text(device.opencl_c_version()),
        platform_name,
        platform_vendor: text(platform.vendor()),
        platform_version: text(platform.version()),
        clock_mhz: sane(device.max_clock_frequency(), 1 << 20, 0) as usize,
        compute_units,
        max_group_size: sane(first_dimension, max_group_size, max_group_size) as usize,
        max_allocation: sane(device.max_mem_alloc_size(), global_memory, global_memory / 4),
        global_memory,
        cache_line: sane(device.global_mem_cacheline_size(), 1 << 16, 0) as usize,
        local_memory: sane(device.local_mem_size(), 1 << 30, 1024) as usize,
        parameter_bytes: sane(device.max_parameter_size(), 1 << 24, 1024).max(256) as usize,
        vector_width: if is_narrow { vector_width.min(8) } else { vector_width },
        exact_division: rounding & device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        is_integrated: device.host_unified_memory().unwrap_or(false),
        cores: if counts_eus { compute_units.div_ceil(EUS_PER_CORE) } else { compute_units },
        extensions: text(device.extensions()),
        device,
    }
}

pub struct PlatformInfo {
    pub name: String,
    pub version: String,
    /// The number of its usable devices, or why it has none.
    pub devices: Result<usize, String>,
}

/// What the search for devices met.
#[derive(Default)]
pub struct Survey {
    /// Each library that was tried in vain, with the reason.
    pub rejected: Vec<String>,
    pub library: Option<String>,
    pub platforms: Vec<PlatformInfo>,
    /// GPUs first, and the most promising of those first.
    pub devices: Vec<DeviceInfo>,
    /// Why there is no device, and the cure.
    pub problem: Option<String>,
}

impl Survey {
    fn add(&mut self, platform: &Platform) {
        let ids = platform.get_devices(device::CL_DEVICE_TYPE_ALL).check("clGetDeviceIDs");
        let devices = ids.map_err(|error| error.to_string()).and_then(|ids| {
            let present =
                ids.into_iter().map(Device::new).filter(|d| d.available().unwrap_or(true));
            let (usable, unusable): (Vec<_>, Vec<_>) = present
                .map(|device| describe(platform, device))
                .partition(|info| info.defect().is_none());
            let count = usable.len();
            self.devices.extend(usable);
            unusable
                .iter()
                .find_map(DeviceInfo::defect)
                .filter(|_| count == 0)
                .map_or(Ok(count), Err)
        });
        let (name, version) = (text(platform.name()), text(platform.version()));
        self.platforms.push(PlatformInfo { name, version, devices });
    }

    fn search(&mut self) -> Result<(), String> {
        let library = library::load(&mut self.rejected)?;
        self.library = Some(library.clone());
        let without = |cause: &str| format!("{library} loaded, but {cause}. {}", library::CURE);
        let platforms = get_platforms()
            .check("clGetPlatformIDs")
            .map_err(|error| without(&format!("it has no platform: {error}")))?;
        // A broken or empty platform must not hide the others.
        platforms.iter().for_each(|platform| self.add(platform));
        self.devices.sort_by_key(DeviceInfo::rank);
        if !self.devices.is_empty() {
            return Ok(());
        }
        let reasons = self.platforms.iter().map(|PlatformInfo { name, devices, .. }| {
            format!("; {name}: {}", devices.as_ref().err().map_or("none", String::as_str))
        });
        Err(without(&format!("no platform offers a device{}", reasons.collect::<String>())))
    }
}

/// The process that loaded the drivers.
static LOADER: OnceLock<Process> = OnceLock::new();

/// Whether this is a child of the process that loaded the drivers. Their threads did not come
/// along, so any call to one could wait for ever.
#[inline]
pub fn is_forked() -> bool {
    LOADER.get().is_some_and(|loader| !loader.is_current())
}

/// The first call loads the drivers. Some cannot list their devices from two threads at once, which
/// the lock prevents.
pub fn survey() -> &'static Survey {
    static SURVEY: OnceLock<Survey> = OnceLock::new();
    SURVEY.get_or_init(|| {
        LOADER.get_or_init(Process::current);
        let (mut survey, threads) = (Survey::default(), Census::take());
        survey.problem = survey.search().err();
        threads.pin_newcomers(&survey.devices);
        survey
    })
}

/// All devices, GPUs first; or why there are none.
pub fn devices() -> Result<&'static [DeviceInfo], &'static str> {
    let Survey { devices, problem, .. } = survey();
    problem.as_deref().map_or(Ok(devices), Err)
}
