//! Places PoCL's threads. Each gets a core of its own: Linux otherwise often wakes two of them on
//! one core, and a kernel of a few milliseconds ends before it has moved one. And they are marked
//! as batch work: every launch wakes them all, and one would otherwise interrupt the script.
//!
//! PoCL's own `POCL_AFFINITY` ignores the cores that the process may use, and aborts outside them.

use super::DeviceInfo;

/// The threads that exist before the drivers start theirs.
pub struct Census(Vec<i32>);

impl Census {
    pub fn take() -> Self {
        let tasks = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
        Self(tasks.filter_map(|task| task.file_name().to_str()?.parse().ok()).collect())
    }

    /// Does nothing unless the new threads are plainly one device's, with one for each core.
    pub fn pin_newcomers(&self, devices: &[DeviceInfo]) {
        let mut workers = Self::take().0;
        workers.retain(|thread| !self.0.contains(thread));
        let owns_them =
            |info: &DeviceInfo| info.is_pocl_cpu() && info.compute_units == workers.len();
        if devices.iter().any(owns_them) && std::env::var_os("POCL_AFFINITY").is_none() {
            pin(&workers);
        }
    }
}

#[cfg(target_os = "linux")]
fn pin(workers: &[i32]) {
    let bytes = size_of::<libc::cpu_set_t>();
    // SAFETY: all zeros make an empty set and the default parameters, each call gets the size of its
    // set, and core numbers stay below the set's capacity.
    unsafe {
        let mut allowed = std::mem::zeroed();
        libc::sched_getaffinity(0, bytes, &mut allowed);
        let cores: Vec<_> =
            (0..8 * bytes).filter(|&core| libc::CPU_ISSET(core, &allowed)).collect();
        if cores.len() != workers.len() {
            return;
        }
        for (&worker, core) in workers.iter().zip(cores) {
            let mut own = std::mem::zeroed();
            libc::CPU_SET(core, &mut own);
            libc::sched_setaffinity(worker, bytes, &own);
            if libc::sched_getscheduler(worker) == libc::SCHED_OTHER {
                libc::sched_setscheduler(worker, libc::SCHED_BATCH, &std::mem::zeroed());
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn pin(_: &[i32]) {}
