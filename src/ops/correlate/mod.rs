//! Convolution and cross-correlation of plain volumes.

mod device;
mod host;

use super::Primitive;
use crate::device::Device;
use crate::error::Result;
use crate::view::View;

/// `outputs` volumes, each the sum over `planes` of an image correlated with a filter. Sizes are
/// depth, height, width.
#[derive(Debug, Clone, Copy)]
pub struct Correlation {
    pub outputs: usize,
    pub planes: usize,
    /// Whether each output has planes of its own in the image.
    pub separate: bool,
    pub image: [usize; 3],
    pub filter: [usize; 3],
    /// How far the filter may reach beyond each side of the image.
    pub padding: [usize; 3],
    /// Whether the filter is read backwards, which makes a convolution.
    pub flipped: bool,
}

impl Correlation {
    pub fn out(&self) -> [usize; 3] {
        [0, 1, 2].map(|i| self.image[i] + 2 * self.padding[i] + 1 - self.filter[i])
    }

    /// The image's elements from one output's planes to the next's.
    fn image_step(&self) -> usize {
        if self.separate { self.planes * self.image.iter().product::<usize>() } else { 0 }
    }
}

pub struct Correlate<'a> {
    pub plan: Correlation,
    pub out: &'a View,
    pub image: &'a View,
    pub filters: &'a View,
}

impl<'a> Primitive<'a> for Correlate<'a> {
    type Output = ();

    fn operands(&self) -> impl Iterator<Item = &'a View> {
        [self.out, self.image, self.filters].into_iter()
    }

    fn on_host(self) -> Result<()> {
        host::run(&self)
    }

    fn on_device(self, device: &Device) -> Result<()> {
        let (image, filters) = (&self.image.packed()?, &self.filters.packed()?);
        self.out.write_packed(&[image, filters], |out| {
            device::run(&Correlate { out, image, filters, ..self }, device)
        })
    }
}
