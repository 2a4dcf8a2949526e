//! Geometry, and views that share a tensor's storage.

use super::{Call, Reply, Row};
use crate::error::{Result, Shape, ensure};
use crate::layout::{Dims, Layout};
use crate::lua::call::{integer, size};
use crate::tensor::{Tensor, assemble};

fn layout_of(call: &Call, position: usize) -> Layout {
    call.tensor(position).layout().clone()
}

/// A view of `tensor`, or its element when no dimension is left.
pub fn view_or_element(tensor: &Tensor, layout: Layout) -> Result<Reply> {
    match layout.is_empty() {
        true => tensor.view_of(&Layout::run(layout.offset(), 1))?.first().map(Reply::from),
        false => Ok(tensor.sharing(layout).into()),
    }
}

/// Checks bounds counted from 1, where negative ones count from the end, and narrows to them.
pub fn narrow_between(layout: Layout, dim: usize, first: i64, last: i64) -> Result<Layout> {
    let (start, end) =
        (index_from_either_end(&layout, dim, first)?, index_from_either_end(&layout, dim, last)?);
    ensure!(start <= end, "the range {first} to {last} ends before it starts");
    Ok(layout.narrow(dim, start, end - start + 1))
}

pub fn index_from_either_end(layout: &Layout, dim: usize, index: i64) -> Result<usize> {
    let size = layout.sizes()[dim] as i64;
    layout.index(dim, if (-size..0).contains(&index) { size + index + 1 } else { index })
}

fn narrow(call: &Call) -> Result<Tensor> {
    let (layout, dim, len) = (layout_of(call, 0), call.dim(1, 0)?, call.integer(3)?);
    let (start, size) = (layout.index(dim, call.integer(2)?)?, layout.sizes()[dim]);
    ensure!(
        len > 0 && len as usize <= size - start,
        "{len} elements from index {} are out of range 1 to {size}",
        start + 1
    );
    Ok(call.tensor(0).sharing(layout.narrow(dim, start, len as usize)))
}

fn sub(call: &Call) -> Result<Tensor> {
    let (mut layout, bounds) = (layout_of(call, 0), call.numbers(1)?);
    ensure!(bounds.len() % 2 == 0, "each dimension needs a first and a last index");
    for (dim, pair) in (1..).zip(bounds.chunks(2)) {
        let dim = layout.dim(dim)?;
        layout = narrow_between(layout, dim, integer(pair[0])?, integer(pair[1])?)?;
    }
    Ok(call.tensor(0).sharing(layout))
}

fn permute(call: &Call) -> Result<Tensor> {
    let layout = layout_of(call, 0);
    let order: Dims =
        call.numbers(1)?.into_iter().map(|dim| layout.dim(integer(dim)?)).collect::<Result<_>>()?;
    let complete =
        order.len() == layout.rank() && (0..layout.rank()).all(|dim| order.contains(&dim));
    ensure!(complete, "each of the {} dimensions must be named once", layout.rank());
    Ok(call.tensor(0).sharing(layout.permute(order)))
}

/// Sets the result, at position 0, to the storage of the tensor after it.
fn share(call: &Call, layout: Layout) -> Result<()> {
    call.tensor(0).set(call.tensor(1).storage(), layout)
}

/// One of `wanted` may be -1, and takes up the remaining elements.
fn view(call: &Call, wanted: &[f64]) -> Result<()> {
    let layout = layout_of(call, 1);
    ensure!(layout.is_contiguous(), "expecting a contiguous tensor; call contiguous() first");
    let mut sizes: Dims =
        wanted.iter().map(|&n| if n == -1.0 { Ok(1) } else { size(n) }).collect::<Result<_>>()?;
    let mut inferred = (0..wanted.len()).filter(|&dim| wanted[dim] == -1.0);
    if let Some(dim) = inferred.next() {
        ensure!(inferred.next().is_none(), "only one size can be -1");
        let known = sizes.iter().fold(1usize, |count, &size| count.saturating_mul(size));
        sizes[dim] =
            layout.count().checked_div(known).unwrap_or(0).max(usize::from(!layout.is_empty()));
    }
    let viewed = Layout::contiguous(&sizes, layout.offset())?;
    layout.expect_count_of(&viewed)?;
    share(call, viewed)
}

/// A result of one element comes back as a number, unless it began as more than a vector and one
/// dimension was named.
fn squeeze(call: &Call) -> Result<Reply> {
    let layout = layout_of(call, 1);
    let only = call.has(2).then(|| call.dim(2, 1)).transpose()?;
    let stays = |&dim: &usize| layout.sizes()[dim] > 1 || only.is_some_and(|only| only != dim);
    let squeezed = layout.permute((0..layout.rank()).filter(stays));
    if squeezed.is_empty() && !layout.is_empty() {
        share(call, Layout::run(layout.offset(), 1))?;
        return view_or_element(call.tensor(1), squeezed);
    }
    share(call, squeezed).map(Reply::from)
}

fn reshape(call: &Call) -> Result<()> {
    let (source, sizes) = (call.view(1)?, call.sizes(2)?);
    source.layout.expect_count_of(&Layout::contiguous(&sizes, 0)?)?;
    call.tensor(0).resized(&sizes)?.copy_from(&source)
}

fn expand(call: &Call, sizes: &[usize]) -> Result<()> {
    share(call, layout_of(call, 1).expand(sizes)?)
}

fn sizes_as_numbers(call: &Call, position: usize) -> Vec<f64> {
    call.tensor(position).layout().sizes().iter().map(|&size| size as f64).collect()
}

pub const ROWS: &[Row] = rows! {
    "view", "out? T sizes", |c| view(c, &c.numbers(2)?);
    "view", "out? T longs ...", |c| view(c, &c.numbers(2)?);
    "viewAs", "out? T any ...", |c| view(c, &sizes_as_numbers(c, 2));
    "expand", "out? T sizes", |c| expand(c, &c.sizes(2)?);
    "expand", "out? T longs ...", |c| expand(c, &c.sizes(2)?);
    "expandAs", "out? T any ...", |c| expand(c, layout_of(c, 2).sizes());
    "squeeze", "out? T n?", |c| squeeze(c);
    "permute", "T sizes", |c| permute(c);
    "reshape", "out? T sizes", |c| reshape(c);
    "repeatTensor", "out? T sizes", |c| assemble::repeat(c.tensor(0), &c.view(1)?, &c.sizes(2)?);
    "repeatTensor", "out? T longs ...", |c| assemble::repeat(c.tensor(0), &c.view(1)?, &c.sizes(2)?);
    "numel", "T", |c| Ok(c.tensor(0).layout().count());
    "fill", "self n", |c| c.view(0)?.fill(c.number(1));
    "fill", "self x", |c| {
        let out = c.view(0)?;
        out.copy_from(&c.tensor(1).point()?.map_layout(|layout| layout.broadcast_first(out.sizes())))
    };
    "zero", "self", |c| c.view(0)?.fill(0.0);
};

fn transpose_matrix(call: &Call) -> Result<Tensor> {
    let layout = layout_of(call, 0);
    ensure!(layout.rank() == 2, "expected a matrix, got {}", Shape::from(layout.sizes()));
    Ok(call.tensor(0).sharing(layout.transpose(0, 1)))
}

fn is_set_to(a: &Tensor, b: &Tensor) -> bool {
    let identity = |tensor: &Tensor| tensor.storage().map(|storage| storage.identity());
    identity(a).is_some() && identity(a) == identity(b) && *a.layout() == *b.layout()
}

/// As in Torch7, most of these ignore surplus arguments.
pub const METHOD_ROWS: &[Row] = rows! {
    "dim|nDimension", "T ...", |c| Ok(c.tensor(0).layout().rank());
    "nElement", "T ...", |c| Ok(c.tensor(0).layout().count());
    "size", "T n ...", |c| c.dim(1, 0).map(|dim| c.tensor(0).layout().sizes()[dim]);
    "size", "T ...", |c| Reply::longs(layout_of(c, 0).sizes());
    "stride", "T n ...", |c| c.dim(1, 0).map(|dim| c.tensor(0).layout().strides()[dim]);
    "stride", "T ...", |c| Reply::longs(layout_of(c, 0).strides());
    "storage", "T ...", |c| Ok(c.tensor(0).storage());
    "storageOffset", "T ...", |c| Ok(c.tensor(0).layout().offset() + 1);
    "isContiguous", "T ...", |c| Ok(c.tensor(0).layout().is_contiguous());
    "isSize", "T longs ...", |c| Ok(c.numbers(1)?[..] == sizes_as_numbers(c, 0));
    "isSameSizeAs", "T any ...", |c| Ok(c.tensor(0).layout().sizes() == c.tensor(1).layout().sizes());
    "isSetTo", "T T ...", |c| Ok(is_set_to(c.tensor(0), c.tensor(1)));

    "narrow", "T n n n ...", |c| narrow(c);
    "select", "T n n ...", |c| {
        // Torch7 ignores the dimension for a vector, and its own tests count on that.
        let layout = layout_of(c, 0);
        let dim = if layout.rank() == 1 { 0 } else { c.dim(1, 0)? };
        let index = layout.index(dim, c.integer(2)?)?;
        view_or_element(c.tensor(0), layout.select(dim, index))
    };
    "sub", "T sizes", |c| sub(c);
    "t", "T ...", |c| transpose_matrix(c);
    "transpose", "T n n ...", |c| Ok(c.tensor(0).sharing(layout_of(c, 0).transpose(c.dim(1, 0)?, c.dim(2, 0)?)));
    "unfold", "T n n n ...", |c| Ok(c.tensor(0).sharing(layout_of(c, 0).unfold(c.dim(1, 0)?, c.size(2)?, c.size(3)?)?));
};
