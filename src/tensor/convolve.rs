//! `conv2`, `xcorr2`, `conv3` and `xcorr3`.

use super::Tensor;
use crate::error::{Result, ensure};
use crate::ops::Primitive;
use crate::ops::correlate::{Correlate, Correlation};
use crate::view::View;

pub struct Mode {
    /// The last dimensions, along which the kernel slides: 2 or 3.
    pub rank: usize,
    /// Whether every overlap gives an output, or only whole ones.
    pub full: bool,
    /// Convolution, as opposed to cross-correlation.
    pub flipped: bool,
}

/// The last `rank` sizes, as depth, height and width.
fn volume(view: &View, rank: usize) -> [usize; 3] {
    let mut sizes = [1; 3];
    sizes[3 - rank..].copy_from_slice(&view.sizes()[view.rank() - rank..]);
    sizes
}

/// Before the sliding dimensions, the image and the kernel have none, or one each for planes, or
/// the kernel has one for outputs and one for planes.
pub fn convolve(result: &Tensor, image: &View, kernel: &View, mode: Mode) -> Result<()> {
    let mismatch = |cause| {
        format!(
            "size mismatch: {cause}: image {}, kernel {}",
            image.layout.shape(),
            kernel.layout.shape()
        )
    };
    let (own_planes, leading) =
        (&image.sizes()[..image.rank() - mode.rank], &kernel.sizes()[..kernel.rank() - mode.rank]);
    ensure!(own_planes.last() == leading.last(), "{}", mismatch("the numbers of planes differ"));

    let filter = volume(kernel, mode.rank);
    let plan = Correlation {
        outputs: leading.first().copied().unwrap_or(1),
        planes: leading.get(1).copied().unwrap_or(1),
        separate: leading.len() == 1,
        image: volume(image, mode.rank),
        filter,
        padding: filter.map(|size| if mode.full { size - 1 } else { 0 }),
        flipped: mode.flipped,
    };
    let fits = mode.full || (0..3).all(|i| plan.image[i] >= filter[i]);
    ensure!(fits, "{}", mismatch("the image is smaller than the kernel"));

    let sizes = [&leading[..own_planes.len()], &plan.out()[3 - mode.rank..]].concat();
    Correlate { plan, out: &result.resized(&sizes)?, image, filters: kernel }.run()
}
