//! The functions of the `cltorch` table that deal with devices.

use std::cell::Cell;

use super::{Call, Reply, Row};
use crate::cl::DeviceInfo;
use crate::error::Result;
use crate::stream::Stats;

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
    ])
}

/// Totals over all devices that have been used.
fn stats(call: &Call) -> Reply {
    let all: Vec<Stats> =
        call.context.devices.opened().iter().map(|stream| stream.stats()).collect();
    let total = |field: fn(&Stats) -> u64| Reply::from(all.iter().map(field).sum::<u64>());
    Reply::Record(vec![
        ("launches", total(|stats| stats.launches)),
        ("compiles", total(|stats| stats.compiles)),
        ("waits", total(|stats| stats.waits)),
        ("bytesInUse", total(|stats| stats.bytes_in_use as u64)),
        ("bytesPooled", total(|stats| stats.bytes_pooled as u64)),
    ])
}

/// The device at `position`, or the current one.
fn device_number(call: &Call, position: usize) -> Result<i64> {
    if call.has(position) {
        call.integer(position)
    } else {
        Ok(call.context.devices.current()? as i64)
    }
}

/// The free and the total bytes, as far as this Lua state's tensors go.
fn memory_usage(call: &Call) -> Result<Reply> {
    let (devices, number) = (&call.context.devices, device_number(call, 0)?);
    devices.info(number)?;
    let stream = devices.stream(number as usize)?;
    let total = stream.memory_limit();
    Ok(Reply::Many(vec![
        total.saturating_sub(stream.stats().bytes_in_use as u64).into(),
        total.into(),
    ]))
}

fn set(flag: &Cell<bool>, call: &Call) -> Result<()> {
    flag.set(call.flag(0));
    Ok(())
}

fn tuned_tiles(call: &Call) -> Result<Reply> {
    let winners = call.context.devices.current_stream()?.gemm_winners().into_iter();
    let record = |([m, n, k], orders, tiles): ([usize; 3], String, String)| {
        let sizes = [("m", m), ("n", n), ("k", k)].map(|(name, size)| (name, size.into()));
        Reply::Record(
            sizes.into_iter().chain([("orders", orders.into()), ("tiles", tiles.into())]).collect(),
        )
    };
    Ok(Reply::Array(winners.map(record).collect()))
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
    "setDeterministic", "value", |c| set(&c.context.devices.preferences.deterministic, c);
    "getDeterministic", "", |c| Ok(c.context.devices.preferences.deterministic.get());
    "setBenchmark", "value", |c| set(&c.context.devices.preferences.benchmark, c);
    "getTuning", "", |c| tuned_tiles(c);
    "getBenchmark", "", |c| Ok(c.context.devices.preferences.benchmark.get());
    "synchronize|finish", "", |c| c.context.devices.opened().iter().try_for_each(|stream| stream.synchronize());
    "emptyCache", "", |c| c.context.devices.opened().iter().try_for_each(|stream| stream.empty_cache());
    "getStats", "", |c| Ok(stats(c));
    "getMemoryUsage", "n?", |c| memory_usage(c);
};
