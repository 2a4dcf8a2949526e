//! The devices that one Lua state sees. Each is opened at its first use by any state, and
//! closed when no state or tensor is left that uses it.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Device;
use super::settings::{Settings, variable};
use crate::cl::{self, DeviceInfo, DeviceType};
use crate::error::{Error, Result, bail};
use crate::host::exit;

#[derive(Default)]
pub struct Devices {
    /// Counted from 1. Chosen at first need.
    current: Cell<Option<usize>>,
    allow_non_gpus: Cell<bool>,
    used: RefCell<Vec<Arc<Device>>>,
}

static OPEN: Mutex<Vec<Weak<Device>>> = Mutex::new(Vec::new());

fn open(number: usize) -> Result<Arc<Device>> {
    super::expect_own_process()?;
    let mut open = OPEN.lock();
    open.retain(|device| device.strong_count() > 0);
    if let Some(device) = open.iter().filter_map(Weak::upgrade).find(|open| open.number == number) {
        return Ok(device);
    }
    let (info, settings) = (&all()?[number - 1], Settings::from_environment()?);
    let device = Arc::new(Device::open(number, info, &settings)?);
    if !settings.quiet {
        let (kind, name, platform) = (info.kind.name(), &info.name, &info.platform_name);
        let line = format!("cltorch: device {number} is the {kind} '{name}' ({platform})");
        // A closed stderr is no reason to fail.
        let _ = writeln!(std::io::stderr(), "{line}");
    }
    open.push(Arc::downgrade(&device));
    Ok(device)
}

impl Device {
    /// Call before a wait, so that no other device idles through it with commands unflushed.
    pub(super) fn start_others(&self) {
        let is_other = |other: &&Weak<Self>| !std::ptr::eq(other.as_ptr(), self);
        let Some(open) = OPEN.try_lock().filter(|_| !cl::is_forked()) else { return };
        let others: Vec<_> = open.iter().filter(is_other).filter_map(Weak::upgrade).collect();
        drop(open);
        // One that is locked has a thread to look after it. A failure marks its values as lost.
        for mut stream in others.iter().filter_map(|other| other.stream.try_lock()) {
            let _ = stream.queue.flush();
        }
    }
}

fn all() -> Result<&'static [DeviceInfo]> {
    cl::devices().map_err(|why| Error::NoDevice(why.into()))
}

impl Devices {
    /// GPUs come first, so listing CPUs or not leaves the other numbers unchanged.
    pub fn count(&self) -> usize {
        let devices = all().unwrap_or_default();
        let gpus = devices.iter().filter(|info| info.kind != DeviceType::Cpu).count();
        // A bad CLTORCH_DEVICE is reported when a device is needed.
        let current = self.current().unwrap_or(0);
        if gpus == 0 || current > gpus || self.allow_non_gpus.get() { devices.len() } else { gpus }
    }

    pub fn set_allow_non_gpus(&self, allow: bool) {
        self.allow_non_gpus.set(allow);
    }

    pub fn info(&self, number: i64) -> Result<&'static DeviceInfo> {
        let (devices, count) = (all()?, self.count());
        if number < 1 || number > count as i64 {
            let hint =
                if devices.len() > count { "; setAllowNonGpus(1) lists CPUs too" } else { "" };
            bail!("device {number} out of range 1 to {count}{hint}");
        }
        Ok(&devices[number as usize - 1])
    }

    pub fn current(&self) -> Result<usize> {
        let number = match self.current.get() {
            Some(number) => number,
            None => initial_device()?,
        };
        self.current.set(Some(number));
        Ok(number)
    }

    pub fn set_current(&self, number: i64) -> Result<()> {
        self.info(number)?;
        let before = self.current.replace(Some(number as usize));
        // The device that the script turns from should work meanwhile.
        let is_left = |device: &&Arc<Device>| {
            Some(device.number) == before && device.number != number as usize && !cl::is_forked()
        };
        self.used().iter().find(is_left).map_or(Ok(()), |device| device.flush())
    }

    /// Waits for those that this state has used, which all work meanwhile.
    pub fn synchronize(&self) -> Result<()> {
        self.used().iter().try_for_each(|device| device.flush())?;
        self.used().iter().try_for_each(|device| device.synchronize())
    }

    /// Those that this state has used.
    pub fn used(&self) -> Vec<Arc<Device>> {
        self.used.borrow().clone()
    }

    /// Lets go of the devices.
    pub fn close(&self) {
        self.used.take();
    }

    pub fn current_device(&self) -> Result<Arc<Device>> {
        self.device(self.current()?)
    }

    /// `number` must be that of a device.
    pub fn device(&self, number: usize) -> Result<Arc<Device>> {
        exit::guard();
        if let Some(device) = self.used.borrow().iter().find(|device| device.number == number) {
            return Ok(Arc::clone(device));
        }
        open(number).inspect(|device| self.used.borrow_mut().push(Arc::clone(device)))
    }
}

/// The first device, unless CLTORCH_DEVICE gives a number or part of a name.
fn initial_device() -> Result<usize> {
    let devices = all()?;
    let Some(wanted) = variable("CLTORCH_DEVICE") else { return Ok(1) };
    let label =
        |info: &DeviceInfo| format!("{} ({}, {})", info.name, info.kind.name(), info.platform_name);
    let named = |info: &DeviceInfo| label(info).to_lowercase().contains(&wanted.to_lowercase());
    match wanted.parse::<usize>() {
        Ok(number) if (1..=devices.len()).contains(&number) => return Ok(number),
        // A longer number can be part of a model's name.
        Ok(number) if number < 100 => {}
        _ => {
            if let Some(index) = devices.iter().position(named) {
                return Ok(index + 1);
            }
        }
    }
    let list: String =
        (1..).zip(devices).map(|(i, info)| format!("\n  {i}: {}", label(info))).collect();
    bail!("CLTORCH_DEVICE is '{wanted}', which matches none of the devices:{list}")
}
