//! Finds a tile that the driver accepts. A GPU's compiler may give up on a large one, or its kernel
//! may want more registers or local memory than a launch can have.

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::Launch;
use crate::cl::{DeviceType, Queue};
use crate::device::tiles::Tiles;
use crate::device::{Device, State};
use crate::dtype::DType;
use crate::error::{Error, Result};

#[derive(Default)]
struct Verdicts {
    /// By the kernel's address.
    launched: Mutex<FxHashSet<usize>>,
    refused: Mutex<FxHashSet<(DType, Tiles)>>,
}

impl State for Verdicts {}

impl Device {
    /// Whether the kernel can run in groups of the launch's size. The launch must have nothing to
    /// do: a GPU gets it once, because a refusal of the real one would lose its results. A caller
    /// that holds the queue passes it.
    pub fn accepts(&self, launch: &Launch, queue: Option<&mut Queue>) -> Result<bool> {
        if !launch.fits() || self.info.kind == DeviceType::Cpu {
            return Ok(launch.fits());
        }
        let verdicts = self.state::<Verdicts>();
        if !verdicts.launched.lock().contains(&launch.kernel_address()) {
            match queue {
                Some(queue) => launch.send_idle(queue)?,
                None => launch.send_idle(&mut self.stream()?.queue)?,
            }
            verdicts.launched.lock().insert(launch.kernel_address());
        }
        Ok(true)
    }

    /// What `attempt` makes of the first tiles for which it gives anything. Tiles that fail to build
    /// or launch are not offered again, unless all failed: then the cause is not their size, and the
    /// first failure is raised.
    pub fn first_accepted<T>(
        &self,
        dtype: DType,
        candidates: impl Iterator<Item = Tiles>,
        mut attempt: impl FnMut(Tiles) -> Result<Option<T>>,
    ) -> Result<T> {
        let (verdicts, mut failures) = (self.state::<Verdicts>(), Vec::new());
        for tiles in candidates.filter(|&tiles| !verdicts.refused.lock().contains(&(dtype, tiles)))
        {
            match attempt(tiles) {
                Ok(None) => {}
                Ok(Some(accepted)) => {
                    verdicts
                        .refused
                        .lock()
                        .extend(failures.iter().map(|&(tiles, _)| (dtype, tiles)));
                    return Ok(accepted);
                }
                Err(error @ (Error::Build { .. } | Error::OpenCl { .. }))
                    if tiles.gpu().is_some() =>
                {
                    failures.push((tiles, error));
                }
                Err(error) => return Err(error),
            }
        }
        Err(failures.into_iter().next().expect("the smallest tile fits any device").1)
    }
}
