//! The kernels that a device has built, and those that it is building in the background.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::cl::Kernel;
use crate::device::{Device, expect_own_process};
use crate::error::Result;
use crate::interrupt;

/// A program that writes changing numbers into its own code must not fill memory with kernels.
const MAX_KERNELS: usize = 2048;

type Key = Box<[u8]>;

#[derive(Default)]
pub struct Cache {
    built: Mutex<FxHashMap<Key, Arc<Kernel>>>,
    building: Mutex<Vec<(Key, JoinHandle<Result<Kernel>>)>>,
}

/// How far to go for a kernel that has not been built.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub enum Effort {
    None,
    /// Look in the cache on disk.
    Load,
    /// If it is not there, start to compile it.
    Compile,
}

impl Cache {
    #[inline]
    fn find(&self, key: &[u8]) -> Option<Arc<Kernel>> {
        self.built.lock().get(key).cloned()
    }

    fn keep(&self, key: Key, kernel: Kernel) -> Arc<Kernel> {
        let (kernel, mut built) = (Arc::new(kernel), self.built.lock());
        if built.len() >= MAX_KERNELS {
            built.clear();
        }
        built.insert(key, Arc::clone(&kernel));
        kernel
    }

    /// Keeps what the background has finished, and says whether that was all. Nobody needs these
    /// kernels, so one that failed is dropped.
    fn gather(&self) -> bool {
        let mut building = self.building.lock();
        for (key, build) in building.extract_if(.., |(_, build)| build.is_finished()) {
            if let Ok(Ok(kernel)) = build.join() {
                self.keep(key, kernel);
            }
        }
        building.is_empty()
    }

    pub fn wait_for_builds(&self) -> Result<()> {
        while !self.gather() {
            interrupt::check()?;
            std::thread::sleep(interrupt::PERIOD / 8);
        }
        Ok(())
    }
}

impl Device {
    /// The kernel that has this key, built at first use.
    #[inline]
    pub fn kernel(
        &self,
        key: &[u8],
        build: impl FnOnce() -> Result<Kernel>,
    ) -> Result<Arc<Kernel>> {
        if let Some(kernel) = self.kernels.find(key) {
            return Ok(kernel);
        }
        expect_own_process()?;
        Ok(self.kernels.keep(key.into(), build()?))
    }

    /// The kernels that have been launched since the last call.
    pub fn take_launched(&self) -> Vec<Arc<Kernel>> {
        let built = self.kernels.built.lock();
        let has_run = |kernel: &&Arc<Kernel>| kernel.has_run.swap(false, Ordering::Relaxed);
        built.values().filter(has_run).cloned().collect()
    }

    /// `describe` gives the kernel's label, its entry and its source.
    pub(super) fn kernel_if_built(
        &self,
        key: &[u8],
        effort: Effort,
        describe: impl FnOnce() -> (String, &'static str, String),
    ) -> Option<Arc<Kernel>> {
        let cache = &self.kernels;
        cache.gather();
        let is_building = || cache.building.lock().iter().any(|(own, _)| **own == *key);
        let known = cache.find(key);
        if known.is_some() || effort == Effort::None || is_building() {
            return known;
        }
        let (label, entry, source) = describe();
        if let Some(kernel) = self.compiler.load(&label, entry, &source) {
            return Some(cache.keep(key.into(), kernel));
        }
        if effort == Effort::Compile {
            let build = self.compiler.build_in_background(label, entry, source)?;
            cache.building.lock().push((key.into(), build));
        }
        None
    }
}
