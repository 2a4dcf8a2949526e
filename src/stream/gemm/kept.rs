//! Products whose second factor has a packed copy. They are small enough for a launch to cost as
//! much as the arithmetic, so each waits for the next operation, in case that is another such
//! product which can share its launch.
//!
//! While a product is held the open group is empty, and no sum in the backlog depends on it.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::backlog::Sum;
use super::launch::{Sizes, cpu_tile};
use super::tiles::{CpuGemm, Tiles};
use crate::cl::{Arg, Buffer, Range};
use crate::error::Result;
use crate::stream::{Array, Source, Stream, Words};

static SOURCE: Source = Source {
    entry: "gemm_kept",
    text: concat!(
        include_str!("../../../kernels/gemm_registers.cl"),
        include_str!("../../../kernels/gemm_block.cl"),
        include_str!("../../../kernels/gemm_kept.cl"),
    ),
};

pub struct Product {
    out: Rc<Buffer>,
    /// The addend, the first factor, and the panels of the second.
    read: [Rc<Buffer>; 3],
    row: CpuGemm,
    tiles: usize,
    /// The fields of `Product` in the kernel.
    sizes: [usize; 15],
    scale: [f64; 2],
}

impl Product {
    /// None unless the second factor has earned a packed copy. `addend` comes with its beta.
    pub fn new(
        stream: &Stream,
        sum: &Sum<Buffer>,
        addend: Option<(Array, f64)>,
        row: CpuGemm,
    ) -> Result<Option<Self>> {
        let ([out, a, _], term) = (&sum.layouts, &sum.terms[0]);
        if a.strides()[2] != 1 {
            return Ok(None);
        }
        let width = row.nv * stream.tuning.width;
        let Some(panels) = stream.products.panels.find(stream, sum, width)? else {
            return Ok(None);
        };
        let whole @ Sizes { m, n, k, .. } = Sizes::of(sum);
        let tile @ [rows, columns] = cpu_tile(stream, row, whole);
        let (addend, beta) = addend.unwrap_or((Array::new(&term.factors[0], out), 0.0));
        let (tiles, added) = (whole.tiles(tile), addend.layout);
        #[rustfmt::skip]
        let sizes = [
            m, n, k,
            rows, columns, n.div_ceil(columns), tiles,
            out.offset(), out.strides()[1], out.strides()[2],
            added.offset(), added.strides()[1], added.strides()[2],
            term.offsets[0], a.strides()[1],
        ];
        let read = [Rc::clone(addend.buffer), Rc::clone(&term.factors[0]), panels];
        let (out, scale) = (Rc::clone(&sum.out), [term.alpha, beta]);
        Ok(Some(Self { out, read, row, tiles, sizes, scale }))
    }

    /// Whether this must run before `buffer` is read or written.
    pub fn blocks(&self, buffer: &Buffer, writes: bool) -> bool {
        let is_it = |own: &Rc<Buffer>| std::ptr::eq(&**own, buffer);
        is_it(&self.out) || (writes && self.read.iter().any(is_it))
    }
}

impl Stream {
    pub(super) fn hold(&self, product: Product) -> Result<()> {
        self.flush_group()?;
        for buffer in &product.read {
            self.await_products(buffer, false)?;
            buffer.expect_intact()?;
        }
        self.await_products(&product.out, true)?;
        if self.products.held.borrow().as_ref().is_some_and(|held| held.row != product.row) {
            self.flush_held()?;
        }
        product.out.set_mirror(None);
        match self.products.held.take() {
            Some(earlier) => self.run_kept(&[earlier, product]),
            None => {
                self.products.held.replace(Some(product));
                Ok(())
            }
        }
    }

    #[inline]
    pub(in crate::stream) fn flush_held(&self) -> Result<()> {
        if self.products.held.borrow().is_none() {
            return Ok(());
        }
        self.run_kept(self.products.held.take().as_slice())
    }

    fn run_kept(&self, products: &[Product]) -> Result<()> {
        // A failure since they were held has been raised already, and only spreads.
        let doomed = products.iter().flat_map(|product| &product.read).any(|read| read.is_lost());
        let outcome = if doomed { Ok(()) } else { self.launch_kept(products) };
        if doomed || outcome.is_err() {
            products.iter().for_each(|product| product.out.set_lost(true));
        }
        outcome
    }

    fn launch_kept(&self, products: &[Product]) -> Result<()> {
        let tiles = Tiles::Cpu(products[0].row);
        let kernel =
            self.kernel(&SOURCE, tiles.variant(0), || tiles.macros(["IN_PLACE".into()]))?;
        // A lone product fills both places.
        let both = || products.iter().cycle().take(2);
        let mut words = Words::default();
        words.sizes([products.len()]);
        both().for_each(|product| _ = words.sizes(product.sizes).floats(product.scale));
        let mut args: SmallVec<[Arg; 9]> = smallvec![words.arg()];
        for product in both() {
            args.push(Arg::Out(&product.out));
            args.extend(product.read.iter().map(|buffer| Arg::In(buffer)));
        }
        let groups = products.len() * both().map(|product| product.tiles).fold(0, usize::max);
        self.queue.launch(&kernel, Range { groups, group_size: 1 }, &args)
    }
}
