//! Pooling, upsampling and padding over the last dimensions, and their gradients. Each result
//! gathers through one table of taps for each dimension.

mod device;
mod host;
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
    /// The sum of the taps whose index names this result.
    Route(&'a View),
}

pub struct Resampling {
    out: View,
    source: View,
    /// Of a plane of `out`, and of `source`.
    sizes: [[usize; MAX_DIMS]; 2],
    taps: Vec<Taps>,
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
        let unused = MAX_DIMS - windows.len();
        let sizes = [&out, &source].map(|view| {
            std::array::from_fn(|dim| {
                dim.checked_sub(unused).map_or(1, |i| view.sizes()[outer + i])
            })
        });
        let table = |dim: usize| {
            let window = dim.checked_sub(unused).map_or(Window::UNIT, |i| windows[i]);
            let [results, places] = sizes.map(|plane| plane[dim]);
            let ends = if transposed { [results, places] } else { [places, results] };
            Taps::new(rule, window, ends, transposed)
        };
        let taps = (0..MAX_DIMS).map(table).collect::<Result<_>>()?;
        Ok(Self { out, source: source.packed()?, sizes, taps })
    }

    pub fn blend(&self) -> Result<()> {
        Resample(self, Mode::Blend).run()
    }

    /// The sizes of the results.
    pub fn sizes(&self) -> &[usize] {
        self.out.sizes()
    }

    /// `indices` has those sizes, and may be of any type and side.
    pub fn largest(&self, indices: &View) -> Result<()> {
        let place = self.index_place(self.sizes[1])?;
        index::expect_exact(&indices.place(), self.sizes[1].iter().product())?;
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
        let place = self.index_place(self.sizes[0])?;
        let indices = match indices.place().expect(&place) {
            Ok(()) => indices.contiguous()?.apart_from(&self.out)?,
            Err(_) => indices.copy_to(&place)?,
        };
        Resample(self, Mode::Route(&indices)).run()
    }

    /// A kernel keeps indices beside the values, in vectors of one type.
    fn index_place(&self, plane: [usize; MAX_DIMS]) -> Result<Place> {
        let place = match self.source.place() {
            Place::Host(_) => Place::Host(DType::Long),
            on_device => on_device,
        };
        index::expect_exact(&place, plane.iter().product()).map(|()| place)
    }
}

struct Resample<'a>(&'a Resampling, Mode<'a>);

impl<'a> Primitive<'a> for Resample<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [&self.0.out, &self.0.source].into_iter()
    }

    fn on_host(self) -> Result<()> {
        self.0.out.write_packed(&[&self.0.source], |out| {
            host::run(self.0, out, self.1);
            Ok(())
        })
    }

    fn on_device(self, device: &Device) -> Result<()> {
        self.0.out.write_packed(&[&self.0.source], |out| device::run(self.0, out, self.1, device))
    }
}
