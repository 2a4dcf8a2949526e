//! The functions of the `cltorch` table that deal with devices.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Call, Reply, Row};
use crate::cl::DeviceInfo;
use crate::device::Stats;
use crate::device::settings::PREFERENCES;
use crate::device::tape::PASSES;
use crate::dtype::DType;
use crate::error::{Result, bail};
use crate::ops::matmul;

pub(super) fn properties(info: &DeviceInfo) -> Reply {
    Reply::Record(vec![
        ("deviceType", info.kind.name().into()),
        ("deviceName", info.name.as_str().into()),
        ("deviceVendor", info.vendor.as_str().into()),
        ("deviceVersion", info.version.as_str().into()),
        ("driverVersion", info.driver_version.as_str().into()),
        ("openClCVersion", info.opencl_c_version.as_str().into()),
        ("platformName", info.platform_name.as_str().into()),
        ("platformVendor", info.platform_vendor.as_str().into()),
        ("platformVersion", info.platform_version.as_str().into()),
        ("maxClockFrequency", info.clock_mhz.into()),
        ("maxComputeUnits", info.compute_units.into()),
        ("maxWorkGroupSize", info.max_group_size.into()),
        ("maxMemAllocSizeMB", (info.max_allocation >> 20).into()),
        ("globalMemSizeMB", (info.global_memory >> 20).into()),
        ("globalMemCachelineSizeKB", (info.cache_line as f64 / 1024.0).into()),
        ("localMemSizeKB", (info.local_memory >> 10).into()),
        ("maxParameterSize", info.parameter_bytes.into()),
        ("hasDouble", DType::Double.extension().is_none_or(|name| info.has_extension(name)).into()),
    ])
}

/// Totals over all devices that have been used.
fn stats(call: &Call) -> Result<Reply> {
    let all: Vec<Stats> =
        call.context.devices.used().iter().map(|device| device.stats()).collect::<Result<_>>()?;
    let total = |field: fn(&Stats) -> u64| Reply::from(all.iter().map(field).sum::<u64>());
    Ok(Reply::Record(vec![
        ("launches", total(|stats| stats.queue.launches)),
        ("compiles", total(|stats| stats.compiles)),
        ("waits", total(|stats| stats.queue.waits)),
        ("pauses", total(|stats| stats.queue.pauses)),
        ("bytesInUse", total(|stats| stats.bytes_in_use as u64)),
        ("bytesPooled", total(|stats| stats.bytes_pooled as u64)),
    ]))
}

/// The device at `position`, or the current one.
fn device_number(call: &Call, position: usize) -> Result<i64> {
    if call.has(position) {
        call.integer(position)
    } else {
        Ok(call.context.devices.current()? as i64)
    }
}

/// The free and the total bytes, as far as this process's tensors go.
fn memory_usage(call: &Call) -> Result<Reply> {
    let (devices, number) = (&call.context.devices, device_number(call, 0)?);
    devices.info(number)?;
    let device = devices.device(number as usize)?;
    let total = device.memory_limit();
    Ok(Reply::Many(vec![
        total.saturating_sub(device.stats()?.bytes_in_use as u64).into(),
        total.into(),
    ]))
}

fn set(flag: &AtomicBool, on: bool) -> Result<()> {
    flag.store(on, Relaxed);
    Ok(())
}

fn set_pass(call: &Call) -> Result<()> {
    let name = call.text(0);
    let Some(pass) = PASSES.iter().find(|pass| pass.name == name) else {
        bail!("there is no pass '{name}'; they are {}", PASSES.map(|pass| pass.name).join(", "))
    };
    set(&pass.switch, call.flag(1))
}

fn tuned_tiles(call: &Call) -> Result<Reply> {
    let winners = matmul::winners(&*call.context.devices.current_device()?).into_iter();
    let record = |([m, n, k], orders, tiles): ([usize; 3], String, String)| {
        let sizes = [("m", m), ("n", n), ("k", k)].map(|(name, size)| (name, size.into()));
        Reply::Record(
            sizes.into_iter().chain([("orders", orders.into()), ("tiles", tiles.into())]).collect(),
        )
    };
    Ok(Reply::Array(winners.map(record).collect()))
}

fn set_winograd(is_allowed: bool, is_always: bool) -> Result<()> {
    set(&PREFERENCES.winograd, is_allowed)?;
    set(&PREFERENCES.winograd_always, is_always)
}

fn winograd() -> Reply {
    match PREFERENCES.winograd_always.load(Relaxed) {
        true => "always".into(),
        false => PREFERENCES.winograd.load(Relaxed).into(),
    }
}

pub const ROWS: &[Row] = rows! {
    "getDeviceCount", "", |c| Ok(c.context.devices.count());
    "getDevice", "", |c| c.context.devices.current();
    "setDevice", "n", |c| c.context.devices.set_current(c.integer(0)?);
    "getDeviceProperties", "n?", |c| c.context.devices.info(device_number(c, 0)?).map(properties);
    "setAllowNonGpus", "value", |c| {
        c.context.devices.set_allow_non_gpus(c.flag(0));
        Ok(())
    };
    "setDeviceRandom", "value", |c| set(&PREFERENCES.device_random, c.flag(0));
    "getDeviceRandom", "", |_| Ok(PREFERENCES.device_random.load(Relaxed));
    "setDeterministic", "value", |c| set(&PREFERENCES.deterministic, c.flag(0));
    "getDeterministic", "", |_| Ok(PREFERENCES.deterministic.load(Relaxed));
    "setBenchmark", "value", |c| set(&PREFERENCES.benchmark, c.flag(0));
    "setWinograd", "text", |c| set_winograd(true, c.text(0) == "always");
    "setWinograd", "value", |c| set_winograd(c.flag(0), false);
    "getWinograd", "", |_| Ok(winograd());
    "setPass", "text value", |c| set_pass(c);
    "getPasses", "", |_| Ok(Reply::Record(PASSES.iter().map(|pass| (pass.name, pass.is_on().into())).collect()));
    "getTuning", "", |c| tuned_tiles(c);
    "getBenchmark", "", |_| Ok(PREFERENCES.benchmark.load(Relaxed));
    "synchronize|finish", "", |c| c.context.devices.synchronize();
    "emptyCache", "", |c| c.context.devices.used().iter().try_for_each(|device| device.empty_cache());
    "getStats", "", |c| stats(c);
    "getMemoryUsage", "n?", |c| memory_usage(c);
};
