//! Pooling, upsampling and padding over the last dimensions, and their gradients. Each result
//! gathers through one table of taps for each dimension.

mod device;
mod host;
mod pool;
mod tables;
mod taps;

use super::{Primitive, index};
use crate::device::Device;
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::layout::{MAX_WINDOW_DIMS as MAX_DIMS, Window};
use crate::view::{Place, View};
pub use taps::Rule;
use taps::Taps;

/// An index counts from 1 through a plane of the pooled input.
#[derive(Clone, Copy)]
enum Mode<'a> {
    /// The weighted sum of the taps.
    Blend,
    /// The first of the largest taps. Writes its index. As in Torch7, taps that are all NaN or
    /// -inf give the lowest finite number, and index 0.
    Largest(&'a View),
    /// The sum of the gradients whose index names this result.
    Route(&'a View),
}

#[derive(Clone)]
pub struct Resampling {
    out: View,
    source: View,
    /// Their dimensions outside a plane.
    outer: usize,
    /// Of a plane of `out`, and of `source`.
    sizes: [[usize; MAX_DIMS]; 2],
    rule: Rule,
    windows: [Window; MAX_DIMS],
    transposed: bool,
    /// In fractional pooling, the random shifts of each plane's windows.
    samples: Option<View>,
}

impl Resampling {
    /// If `transposed`, `out` is the gradient of an input, and `source` that of the output.
    pub fn new(
        [out, source]: [View; 2],
        rule: Rule,
        windows: &[Window],
        transposed: bool,
    ) -> Result<Self> {
        source.expect_floats()?;
        let outer = source.rank().wrapping_sub(windows.len());
        ensure!(
            outer < source.rank()
                && out.rank() == source.rank()
                && out.sizes()[..outer] == source.sizes()[..outer],
            "cannot resample {} to {} in {} dimensions",
            source.layout.shape(),
            out.layout.shape(),
            windows.len()
        );
        // A last dimension of one place would leave all lanes but one idle.
        let is_idle = |&i: &usize| {
            [out.sizes()[outer + i], source.sizes()[outer + i]] == [1; 2]
                && windows[i] == Window::UNIT
                && rule != Rule::Fractional
        };
        let idle = (0..windows.len()).rev().take_while(is_idle).count();
        let used = |dim: usize| (dim + windows.len() - idle).checked_sub(MAX_DIMS);
        let sizes = [&out, &source].map(|view| {
            std::array::from_fn(|dim| used(dim).map_or(1, |i| view.sizes()[outer + i]))
        });
        let windows = std::array::from_fn(|dim| used(dim).map_or(Window::UNIT, |i| windows[i]));
        Ok(Self { out, source, outer, sizes, rule, windows, transposed, samples: None })
    }

    /// Makes `largest` a fractional pooling. A row of `samples` has a number in [0, 1) for each of
    /// a plane's dimensions, starting with the last.
    pub fn shifted(self, samples: &View) -> Result<Self> {
        let samples = samples.packed()?.apart_from(&self.out)?;
        samples.place().expect(&self.source.place().with(self.source.dtype().lane()))?;
        let planes = self.out.count() / self.plane_sizes()[0];
        let fits = (0..MAX_DIMS).all(|dim| self.windows[dim].size <= self.sizes[1][dim]);
        ensure!(fits, "the windows are larger than an input of {}", self.source.layout.shape());
        ensure!(
            matches!(samples.sizes(), &[rows, 1..=MAX_DIMS] if rows == planes),
            "the random samples need a row for each of {planes} planes, not {}",
            samples.layout.shape()
        );
        Ok(Self { samples: Some(samples), ..self })
    }

    /// The elements in a plane of `out`, and of `source`.
    fn plane_sizes(&self) -> [usize; 2] {
        self.sizes.map(|plane| plane.iter().product())
    }

    /// The mean distance between fractional windows.
    fn pace(&self, dim: usize) -> f64 {
        let [results, places] = self.sizes.map(|plane| plane[dim]);
        places.saturating_sub(self.windows[dim].size) as f64 / (results - 1).max(1) as f64
    }

    fn taps(&self) -> Result<[Taps; MAX_DIMS]> {
        let table = |dim: usize| {
            let [results, places] = self.sizes.map(|plane| plane[dim]);
            let ends = if self.transposed { [results, places] } else { [places, results] };
            Taps::new(self.rule, self.windows[dim], ends, self.transposed)
        };
        Ok([table(0)?, table(1)?, table(2)?])
    }

    /// The weight of all taps, where a whole plane goes into one element, or comes from one.
    fn global_weight(&self) -> Result<Option<f64>> {
        if !self.plane_sizes().contains(&1) {
            return Ok(None);
        }
        let (taps, sizes) = (self.taps()?, |dim: usize| self.sizes.map(|plane| plane[dim]));
        Ok((0..MAX_DIMS).map(|dim| taps[dim].common_weight(sizes(dim))).product())
    }

    /// Calls `run` with a packed source, and the indices that go with it: for all planes, or for
    /// halves of them until the device can allocate each one's copies.
    fn packed(
        &self,
        indices: Option<&View>,
        run: &impl Fn(&Self, Option<&View>) -> Result<()>,
    ) -> Result<()> {
        let count = self.out.count().max(self.source.count());
        let is_large = |device: &Device| count > device.most_elements(self.source.dtype().lane());
        let dim = (0..self.outer).find(|&dim| self.out.sizes()[dim] > 1);
        let Some(dim) = dim.filter(|_| self.source.device().is_some_and(is_large)) else {
            return run(&Self { source: self.source.packed()?, ..self.clone() }, indices);
        };
        let (size, source) = (self.out.sizes()[dim], self.source.apart_from(&self.out)?);
        [(0, size / 2), (size / 2, size - size / 2)].into_iter().try_for_each(|(first, length)| {
            let cut = |view: &View, dim: usize| {
                let unit = view.sizes()[dim] / size;
                view.map_layout(|layout| layout.narrow(dim, first * unit, length * unit))
            };
            let (out, source) = (cut(&self.out, dim), cut(&source, dim));
            let samples = self.samples.as_ref().map(|samples| cut(samples, 0));
            let half = Self { out, source, samples, ..*self };
            half.packed(indices.map(|indices| cut(indices, dim)).as_ref(), run)
        })
    }

    pub fn blend(&self) -> Result<()> {
        self.packed(None, &|op, _| Resample(op, Mode::Blend).run())
    }

    /// The sizes of the results.
    pub fn sizes(&self) -> &[usize] {
        self.out.sizes()
    }

    /// `indices` has those sizes, and may be of any type and side.
    pub fn largest(&self, indices: &View) -> Result<()> {
        self.packed(Some(indices), &|op, indices| op.find_largest(indices.expect("given")))
    }

    fn find_largest(&self, indices: &View) -> Result<()> {
        let place = self.index_place(self.plane_sizes()[1])?;
        index::expect_exact(&indices.place(), self.plane_sizes()[1])?;
        if indices.place().expect(&place).is_ok() {
            let others = [&self.source, &self.out];
            return indices
                .write_contiguous(&others, |indices| Resample(self, Mode::Largest(indices)).run());
        }
        let found = View::temporary(&place, indices.sizes())?;
        Resample(self, Mode::Largest(&found)).run()?;
        indices.copy_from(&found)
    }

    /// The gradient of `largest`.
    pub fn route(&self, indices: &View) -> Result<()> {
        ensure!(
            indices.count() == self.source.count(),
            "the indices do not fit the gradient; run the forward pass on this input first"
        );
        let indices = indices.reshaped(self.source.sizes())?;
        self.packed(Some(&indices), &|op, indices| op.follow_indices(indices.expect("given")))
    }

    fn follow_indices(&self, indices: &View) -> Result<()> {
        let place = self.index_place(self.plane_sizes()[0])?;
        let indices = match indices.place().expect(&place) {
            Ok(()) => indices.contiguous()?.apart_from(&self.out)?,
            Err(_) => indices.copy_to(&place)?,
        };
        Resample(self, Mode::Route(&indices)).run()
    }

    /// A kernel keeps indices beside the values, in vectors of one type.
    fn index_place(&self, plane: usize) -> Result<Place> {
        ensure!(u32::try_from(plane).is_ok(), "a plane of {plane} elements is too large to pool");
        let place = match self.source.place() {
            Place::Host(_) => Place::Host(DType::Long),
            on_device => on_device,
        };
        index::expect_exact(&place, plane).map(|()| place)
    }
}

struct Resample<'a>(&'a Resampling, Mode<'a>);

impl<'a> Primitive<'a> for Resample<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [&self.0.out, &self.0.source].into_iter()
    }

    fn on_host(self) -> Result<()> {
        self.0.out.write_packed(&[&self.0.source], |out| host::run(self.0, out, self.1))
    }

    fn on_device(self, device: &Device) -> Result<()> {
        self.0.out.write_packed(&[&self.0.source], |out| device::run(self.0, out, self.1, device))
    }
}
