//! Transformed filters. Those of weights that are used again unchanged are kept until the weights
//! are next written.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{Images, POINTS};
use crate::cl::Buffer;
use crate::device::kernel::{In, Out, Tasks, kernel};
use crate::device::{Device, Family, State};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Layout;
use crate::view::View;

kernel! {
    Kernel<'a>: "winograd_filters" in [
        "convolution/winograd/transforms.cl", "convolution/winograd/filters.cl"
    ];
    defines { taps: usize }
    arguments {
        points: Out<'a>,
        weights: In<'a>,
        filters: Images,
        /// The cell of a filter's first tap.
        origin: usize,
        panel_vectors: usize,
        point_stride: usize,
    }
}

/// All kept points together stay under a sixteenth of the device's memory, and on a CPU under this.
const MAX_CPU_BYTES: usize = 96 << 20;
const MAX_ENTRIES: usize = 512;

#[derive(Clone, Copy)]
pub struct Filters<'a> {
    /// Outputs x inputs x taps.
    pub weights: &'a View,
    /// Whether each is turned by half a circle.
    pub turned: bool,
}

struct Entry {
    weights: Weak<Buffer>,
    version: u64,
    layout: Layout,
    turned: bool,
    /// None after one use, which is all that training makes of them.
    points: Option<View>,
}

#[derive(Default)]
struct Kept(Mutex<Vec<Entry>>);

impl State for Kept {
    fn release_memory(&self) {
        self.0.lock().clear();
    }
}

impl Entry {
    fn is_current(&self) -> bool {
        let is_intact = |points: &View| !points.array().buffer.is_lost();
        let is_same =
            |weights: Arc<Buffer>| weights.version() == self.version && !weights.is_lost();
        self.weights.upgrade().is_some_and(is_same) && self.points.as_ref().is_none_or(is_intact)
    }

    fn is_of(&self, filters: Filters) -> bool {
        std::ptr::eq(self.weights.as_ptr(), &**filters.weights.array().buffer)
            && (&self.layout, self.turned) == (&filters.weights.layout, filters.turned)
    }

    fn bytes(&self) -> usize {
        self.points.as_ref().map_or(0, |points| 4 * points.count())
    }
}

impl Filters<'_> {
    /// For a CPU: a row for each point, of panels x inputs x `panel` outputs.
    pub fn points(self, device: &Device, panel: usize) -> Result<View> {
        self.kept_or(device, || self.transformed(device, panel))
    }

    /// The points that were kept, or else those that `transform` makes.
    pub fn kept_or(
        self,
        device: &Device,
        transform: impl FnOnce() -> Result<View>,
    ) -> Result<View> {
        let (kept, weights) = (device.state::<Kept>(), self.weights.array().buffer);
        let mut entries = kept.0.lock();
        entries.retain(Entry::is_current);
        let earlier = entries.iter().find(|entry| entry.is_of(self));
        if let Some(points) = earlier.and_then(|entry| entry.points.clone()) {
            return Ok(points);
        }
        let (is_reused, version) = (earlier.is_some(), weights.version());
        // An allocation may release this memory.
        drop(entries);
        let points = transform()?;

        let mut entries = kept.0.lock();
        entries.retain(|entry| !entry.is_of(self));
        // Newcomers are turned away when it is full, because layers come round in a cycle.
        let bytes = entries.iter().map(Entry::bytes).sum::<usize>() + 4 * points.count();
        let is_gpu = device.tuning(DType::Float).family == Family::Gpu;
        let has_room =
            (is_gpu || bytes <= MAX_CPU_BYTES) && bytes as u64 <= device.memory_limit() / 16;
        if entries.len() < MAX_ENTRIES {
            entries.push(Entry {
                weights: Arc::downgrade(weights),
                version,
                layout: self.weights.layout.clone(),
                turned: self.turned,
                points: (is_reused && has_room).then(|| points.clone()),
            });
        }
        Ok(points)
    }

    fn transformed(self, device: &Device, panel: usize) -> Result<View> {
        let (mut filters, width) = (Images::of(self.weights), device.tuning(DType::Float).width);
        let cells = filters.samples.next_multiple_of(panel) * filters.frames * filters.planes;
        // Each point starts in another cache set.
        let point_stride = cells.next_multiple_of(32) + 16;
        let points = self.weights.beside(DType::Float, &[POINTS, point_stride])?;
        let origin = if self.turned { filters.turn() } else { 0 };
        let spec = Kernel {
            taps: filters.width,
            points: points.write(),
            weights: self.weights.read(),
            filters,
            origin,
            panel_vectors: panel / width,
            point_stride,
        };
        let tasks = Tasks::Items { count: cells / width, cost: POINTS * width };
        device.launch(DType::Float, tasks, spec)?;
        Ok(points)
    }
}
