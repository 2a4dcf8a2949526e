//! The routes of a matrix product on a device: a stage of a chain, a term of a sum, a reduction,
//! pieces along its depth, or one launch.

use std::sync::Arc;

use super::launch::{self, Product};
use super::{Matmul, panels, search};
use crate::device::settings::PREFERENCES;
use crate::device::tape::{Access, Link, Lower, Mode, Step, Sum, Work};
use crate::device::{Array, Device};
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::reductions;
use crate::layout::Layout;
use crate::ops::chain::{self, product::Shapes};
use crate::ops::reduce::Reduce;
use crate::ops::{Primitive, Scale};
use crate::view::View;

/// Multiply-adds from which a product is worth a launch of its own.
const MAX_TERM_WORK: usize = 1 << 25;
/// The depth up to which a vector is summed faster as one of many terms than as a reduction.
const MAX_TERM_VECTOR_DEPTH: usize = 256;

/// With no more rows than this, packing the first factor never repays.
const FEW_ROWS: usize = 64;
/// A stage's work is shared by rows or by columns, so each result may have only so many terms.
const MAX_STAGE_DEPTH: usize = 1 << 14;

/// A reduction adds to its own output, so the addend goes there first.
fn load_addend(&Matmul { out, addend, scale, .. }: &Matmul) -> Result<()> {
    if scale.beta == 0.0 { Ok(()) } else { out.copy_from(addend) }
}

/// The product as a reduction over batch x m x n x k, which suits a single row or column.
pub fn by_reduction(product @ &Matmul { out, factors: [a, b], scale, .. }: &Matmul) -> Result<()> {
    load_addend(product)?;
    let results = out.map_layout(|layout| layout.unsqueeze(3));
    let sizes = results.layout.sizes_with(3, a.sizes()[2]);
    let rows = a.with_layout(a.layout.clone().unsqueeze(2).expand(&sizes)?);
    let columns = b.with_layout(b.layout.clone().transpose(1, 2).unsqueeze(1).expand(&sizes)?);
    // The first operand decides the loop order, so it is the matrix.
    let inputs = if sizes[2] == 1 { [&rows, &columns] } else { [&columns, &rows] };
    Reduce { scale, ..Reduce::of(&reductions::DOT, &results, inputs) }.run()
}

pub fn run(
    product @ &Matmul { out, addend, factors, scale }: &Matmul,
    device: &Device,
) -> Result<()> {
    let dtype = out.dtype();
    if dtype.is_integer() {
        let [alpha, beta] = [scale.alpha, scale.beta].map(|factor| dtype.rounded(factor));
        return by_reduction(&Matmul { scale: Scale { alpha, beta }, ..*product });
    }
    if dtype != dtype.lane() {
        let [a, b] = factors.map(View::widened);
        return out.write_widened(false, |out| {
            let addend = if scale.beta == 0.0 { out.clone() } else { addend.widened()? };
            Matmul { out, addend: &addend, factors: [&a?, &b?], scale }.run()
        });
    }
    // The kernels want a result with dense rows.
    let (sizes, strides) = (out.sizes(), out.layout.strides());
    if sizes[2] == 1 || (sizes[1] > 1 && strides[1] < strides[2]) {
        let turned = |view: &View| view.map_layout(|layout| layout.transpose(1, 2));
        let [out, addend, a, b] = &[out, addend, factors[1], factors[0]].map(turned);
        return route(&Matmul { out, addend, factors: [a, b], scale }, device);
    }
    route(product, device)
}

/// No choice here depends on the passes, or the results would.
fn route(matmul @ &Matmul { out, addend, factors, scale }: &Matmul, device: &Device) -> Result<()> {
    let alphas = &[scale.alpha];
    let product = Product::new(out, addend, factors, alphas, scale.beta);
    let sizes = product.sizes();
    let apart =
        factors.iter().all(|factor| !Arc::ptr_eq(factor.array().buffer, out.array().buffer));
    let is_term =
        scale.beta == 1.0 && sizes.work() <= MAX_TERM_WORK && apart && matmul.adds_in_place();

    let shapes = Shapes([out, addend, factors[0], factors[1]].map(|view| &view.layout));
    let is_small = sizes.batches == 1 && (sizes.work() <= MAX_TERM_WORK || sizes.m <= FEW_ROWS);
    let suits_stage = match chain::serves(device, out.dtype()) {
        true => {
            (is_small || shapes.is_of_vector())
                && (sizes.k <= MAX_STAGE_DEPTH || sizes.n >= sizes.k / 16)
        }
        false => shapes.suits_gpu(device, out.dtype()),
    };
    if suits_stage
        && device.tuning(out.dtype()).forced_tiles.is_none()
        && record_stage(matmul, device, shapes, is_term)?
    {
        return Ok(());
    }

    let along_rows = sizes.n > 1 && factors[1].layout.strides()[2] == 1;
    if sizes.m == 1 && !(is_term && along_rows && sizes.k <= MAX_TERM_VECTOR_DEPTH) {
        return by_reduction(matmul);
    }
    search::ensure_searched(device, out, &product)?;
    let tiles = product.tiles(device, None)?;
    let splits = product.splits(device, tiles);
    if splits > 1 {
        return in_pieces(matmul, device, splits);
    }
    // A sum of doubles would outgrow a GPU's registers.
    if is_term && !chain::serves(device, out.dtype()) && out.dtype() == DType::Float {
        return record_term(matmul, device, (launch::lower_sum, None), sizes.work());
    }
    product.prepared(device, tiles, |launch| launch.record(device))
}

/// False if the user would rather have the kernel that a search finds, or a GPU's tiles suit better.
fn record_stage(
    matmul @ &Matmul { out, addend, factors: [a, b], scale }: &Matmul,
    device: &Device,
    shapes: Shapes,
    is_term: bool,
) -> Result<bool> {
    let (&[_, rows, depth], &[_, row, column]) = (a.sizes(), a.layout.strides()) else {
        unreachable!("a batch of matrices")
    };
    let is_cpu = chain::serves(device, out.dtype());
    // A weight's gradient sums over the batch, which lies along the depth of both factors.
    if is_term && b.layout.strides()[2] == 1 && (rows == 1 || row <= column) {
        if !is_cpu && depth > 1 {
            return Ok(false);
        }
        let link = shapes.link_of_term(device, out.dtype());
        return record_term(matmul, device, (chain::lower_alone, Some(link)), 0).map(|()| true);
    }
    let packed =
        if shapes.is_of_vector() || !is_cpu { None } else { panels::find(device, b.array())? };
    if packed.is_none() && !shapes.is_of_vector() && PREFERENCES.allows_timing() {
        return Ok(false);
    }
    let all = Layout::run(0, packed.as_ref().map_or(0, |packed| packed.len()));
    let packed = packed.as_ref().map(|packed| Array::new(packed, &all));
    chain::product::multiply(device, [out, addend, a, b].map(View::array), packed, scale)
        .map(|()| true)
}

fn record_term(
    &Matmul { out, factors, scale, .. }: &Matmul,
    device: &Device,
    (lower, link): (Lower, Option<Link>),
    work: usize,
) -> Result<()> {
    let [a, b] = factors.map(|factor| factor.layout.clone().at_offset(0));
    let sum = Sum { layouts: [out.layout.clone(), a, b], alphas: vec![scale.alpha], link };
    let operands = [(out, Mode::Update), (factors[0], Mode::Read), (factors[1], Mode::Read)];
    let accesses = operands.map(|(view, mode)| Access::new(view.array(), mode));
    device.record(Step::new(Work::Sum(Box::new(sum)), lower, accesses), work as u64)
}

/// A small result of a deep product would leave most of the device idle, so pieces of the depth
/// are multiplied side by side, and then added.
fn in_pieces(
    matmul @ &Matmul { out, factors, scale, .. }: &Matmul,
    device: &Device,
    splits: usize,
) -> Result<()> {
    load_addend(matmul)?;
    let &[batches, m, n] = out.sizes() else { unreachable!("a batch of matrices") };
    let pieces = View::temporary(&out.place(), &[batches, splits, m, n])?;
    let slabs = pieces.with_layout(Layout::contiguous(&[batches * splits, m, n], 0)?);
    let alphas = &[scale.alpha];
    let product = Product { splits, ..Product::new(&slabs, &slabs, factors, alphas, 0.0) };
    product.prepared(device, product.tiles(device, None)?, |launch| launch.record(device))?;
    let (sums, scale) =
        (out.map_layout(|layout| layout.unsqueeze(1)), Scale { alpha: 1.0, ..scale });
    Reduce { scale, ..Reduce::of(&reductions::SUM, &sums, [&pieces; 2]) }.run()
}
