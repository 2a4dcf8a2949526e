//! The devices that one Lua state sees. Each is opened at its first use.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::rc::Rc;

use super::Stream;
use super::settings::{Preferences, Settings, variable};
use crate::cl::{self, DeviceInfo, DeviceType};
use crate::error::{Error, Result, bail};

#[derive(Default)]
pub struct Devices {
    /// Counted from 1. Chosen at first need.
    current: Cell<Option<usize>>,
    allow_non_gpus: Cell<bool>,
    open: RefCell<Vec<Rc<Stream>>>,
    pub preferences: Rc<Preferences>,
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
        self.current.set(Some(number as usize));
        Ok(())
    }

    /// The streams opened so far.
    pub fn opened(&self) -> Vec<Rc<Stream>> {
        self.open.borrow().clone()
    }

    /// Lets go of the streams. Each returns its queue and memory when its last tensor goes.
    pub fn close(&self) {
        self.open.take();
    }

    pub fn current_stream(&self) -> Result<Rc<Stream>> {
        self.stream(self.current()?)
    }

    /// `number` must have passed `info`.
    pub fn stream(&self, number: usize) -> Result<Rc<Stream>> {
        if let Some(stream) = self.open.borrow().iter().find(|stream| stream.number == number) {
            return Ok(Rc::clone(stream));
        }
        let (info, settings) = (&all()?[number - 1], Settings::from_environment()?);
        let stream = Rc::new(Stream::open(number, info, &settings, Rc::clone(&self.preferences))?);
        if !settings.quiet {
            let (kind, name, platform) = (info.kind.name(), &info.name, &info.platform_name);
            // A closed stderr is no reason to fail.
            let _ = writeln!(
                std::io::stderr(),
                "cltorch: device {number} is the {kind} '{name}' ({platform})"
            );
        }
        self.open.borrow_mut().push(Rc::clone(&stream));
        Ok(stream)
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
