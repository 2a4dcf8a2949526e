//! Copies with zeros around them, so that a contraction's loops need no bounds.

use super::{MAX_DIMS, RANK};
use crate::device::kernel::{In, Out, Tasks, kernel};
use crate::error::Result;
use crate::view::View;

kernel! {
    Kernel<'a>: "pad" in ["convolution/pad.cl"];
    arguments {
        padded: Out<'a>,
        source: In<'a>,
        planes: usize,
        strides: [usize; RANK],
        sizes: [usize; MAX_DIMS],
        padded_sizes: [usize; MAX_DIMS],
        before: [usize; MAX_DIMS],
        /// In one frame.
        bands: usize,
        band_rows: usize,
    }
}

/// The elements in a band of rows, which stays in a CPU's first cache.
const BAND: usize = 4096;

/// The same planes, with zeros added so that they cover `span(dim)`, and start where it does.
pub fn padded(view: &View, span: impl Fn(usize) -> [isize; 2]) -> Result<View> {
    let (&[samples, planes], sizes) = view.sizes().split_first_chunk().expect("a lifted operand");
    let sizes: [usize; MAX_DIMS] = std::array::from_fn(|dim| sizes[dim]);
    let before = std::array::from_fn(|dim| span(dim)[0].min(0).unsigned_abs());
    let padded_sizes @ [frames, height, width] =
        std::array::from_fn(|dim| before[dim] + sizes[dim].max((span(dim)[1] + 1).max(0) as usize));
    if padded_sizes == sizes {
        return Ok(view.clone());
    }
    let whole = View::temporary(&view.place(), &[samples, planes, frames, height, width])?;
    let band_rows = height.min(BAND.div_ceil(width));
    let bands = height.div_ceil(band_rows);
    let spec = Kernel {
        padded: whole.write(),
        source: view.read(),
        planes,
        strides: std::array::from_fn(|dim| view.layout.strides()[dim]),
        sizes,
        padded_sizes,
        before,
        bands,
        band_rows,
    };
    let tasks = Tasks::Groups { count: samples * planes * frames * bands, cost: band_rows * width };
    view.device().expect("a view on a device").launch(view.dtype(), tasks, spec)?;
    Ok(whole)
}
