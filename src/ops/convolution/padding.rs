//! Zeros around an operand. A GPU's loads make them, and otherwise the operand is copied.

use super::{Convolution, MAX_DIMS, RANK};
use crate::device::kernel::{In, Out, Tasks, kernel};
use crate::error::Result;
use crate::ops::contract::{Bounds, Contraction};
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

/// A factor of a contraction, whose loops start in the padding.
pub struct Padded {
    pub view: View,
    /// From the view's first cell to where they start, as a wrapped number.
    start: usize,
    /// What a step along each dimension adds to a cell's place: see `Bounds`.
    pub steps: [usize; MAX_DIMS],
    bounds: Option<Bounds>,
}

impl Padded {
    /// Loops that start at its first cell, with it as that operand.
    pub fn loops(&self, operand: usize) -> Contraction {
        let mut loops = Contraction::default();
        loops.offsets[operand] = self.start;
        loops.bounds = self.bounds.map(|bounds| Bounds { operand, ..bounds });
        loops
    }
}

impl Convolution {
    /// The bits for each dimension of a cell's place, if the loads can make the padding.
    pub(super) fn place_bits(&self) -> Option<[u32; MAX_DIMS]> {
        let bits: [u32; MAX_DIMS] = std::array::from_fn(|dim| {
            let (window, [length, steps]) = (self.windows[dim], self.lengths(dim));
            // Further than any pass gets from either end of its operand.
            let far = length.max(steps * window.stride) + window.reach() + window.pad as usize;
            if far == 1 { 0 } else { far.ilog2() + 2 }
        });
        (!self.is_on_cpu() && bits.iter().sum::<u32>() <= 32).then_some(bits)
    }

    /// The same planes, with zeros added so that they cover `span(dim)`, and start where it does.
    pub(super) fn padded(&self, view: &View, span: impl Fn(usize) -> [isize; 2]) -> Result<Padded> {
        let sizes: [usize; MAX_DIMS] = std::array::from_fn(|dim| view.sizes()[dim + 2]);
        let before = std::array::from_fn(|dim| span(dim)[0].min(0).unsigned_abs());
        let padded_sizes = std::array::from_fn(|dim| {
            before[dim] + sizes[dim].max((span(dim)[1] + 1).max(0) as usize)
        });
        let mut padded =
            Padded { view: view.clone(), start: 0, steps: [0; MAX_DIMS], bounds: None };
        if padded_sizes == sizes {
            return Ok(padded);
        }
        let Some(bits) = self.place_bits() else {
            return Ok(Padded { view: copied(view, before, padded_sizes)?, ..padded });
        };
        let (mut bounds, mut shift) = (Bounds::default(), 0);
        for dim in (0..MAX_DIMS).rev().filter(|&dim| padded_sizes[dim] > sizes[dim]) {
            padded.steps[dim] = 1 << shift;
            padded.start = padded.start.wrapping_sub(before[dim] * view.layout.strides()[dim + 2]);
            bounds.first = bounds.first.wrapping_sub(before[dim] << shift);
            bounds.last += (sizes[dim] - 1) << shift;
            bounds.signs += 1 << (shift + bits[dim] - 1);
            shift += bits[dim];
        }
        Ok(Padded { bounds: Some(bounds), ..padded })
    }
}

fn copied(view: &View, before: [usize; MAX_DIMS], padded_sizes: [usize; MAX_DIMS]) -> Result<View> {
    let (&[samples, planes], sizes) = view.sizes().split_first_chunk().expect("a lifted operand");
    let sizes: [usize; MAX_DIMS] = std::array::from_fn(|dim| sizes[dim]);
    let [frames, height, width] = padded_sizes;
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
