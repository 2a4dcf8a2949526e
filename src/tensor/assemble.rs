//! Operations that put a tensor together: ranges, joins, repeats and parts of matrices.

use super::elementwise::map;
use super::{Tensor, reduce};
use crate::dtype::DType;
use crate::error::{Result, bail, ensure};
use crate::expr::Input::{Number, Tensor as Operand};
use crate::expr::{arithmetic, math, reductions};
use crate::layout::{Dims, Layout};
use crate::ops::Primitive;
use crate::ops::map::{apply, compute};
use crate::ops::sequence::Sequence;
use crate::view::View;

/// A result that already has `count` elements keeps its shape.
fn sequence(result: &Tensor, count: usize, start: f64, step: f64) -> Result<View> {
    if result.layout().count() != count {
        result.resize(&[count])?;
    }
    let out = result.view()?;
    Sequence { out: &out, start, step }.run()?;
    Ok(out)
}

pub fn range(result: &Tensor, start: f64, end: f64, step: f64) -> Result<()> {
    let whole = |x: f64| if result.place().dtype().is_integer() { x.trunc() } else { x };
    let (start, end, step) = (whole(start), whole(end), whole(step));
    ensure!(step != 0.0, "the step must not be zero");
    let steps = (end - start) / step;
    ensure!(steps >= 0.0 && steps.is_finite(), "steps of {step} do not lead from {start} to {end}");
    sequence(result, (steps + 1.0) as usize, start, step).map(drop)
}

/// With `logarithmic`, the points are exponents of 10.
pub fn spaced(
    result: &Tensor,
    start: f64,
    end: f64,
    count: usize,
    logarithmic: bool,
) -> Result<()> {
    ensure!(
        count > 1 || (count == 1 && start == end),
        "{count} points cannot span {start} to {end}"
    );
    let step = if count == 1 { 0.0 } else { (end - start) / (count - 1) as f64 };
    let out = sequence(result, count, start, step)?;
    if logarithmic { apply(&math::POW, &out, &[Number(10.0), Operand(&out)]) } else { Ok(()) }
}

/// Diagonal `k` of a matrix, counted upwards from the main one.
fn diagonal(matrix: &View, k: i64) -> Result<View> {
    let (&[rows, columns], &[down, across]) = (matrix.sizes(), matrix.layout.strides()) else {
        bail!("expected a matrix, got {}", matrix.layout.shape());
    };
    let (row, column) = (k.min(0).unsigned_abs() as usize, k.max(0) as usize);
    ensure!(row < rows && column < columns, "{} has no diagonal {k}", matrix.layout.shape());
    let offset = matrix.layout.offset() + row * down + column * across;
    Ok(matrix.with_layout(Layout::strided(
        &[(rows - row).min(columns - column)],
        |_| Some(down + across),
        offset,
    )?))
}

pub fn eye(result: &Tensor, rows: usize, columns: usize) -> Result<()> {
    ensure!(rows > 0, "the size must be positive");
    let out = result.resized(&[rows, if columns == 0 { rows } else { columns }])?;
    out.fill(0.0)?;
    diagonal(&out, 0)?.fill(1.0)
}

/// A matrix's diagonal, or a matrix with a vector on its diagonal.
pub fn diag(result: &Tensor, x: &View, k: i64) -> Result<()> {
    if x.rank() != 1 {
        return result.assign(&diagonal(x, k)?);
    }
    let size = x.count() + k.unsigned_abs() as usize;
    result.resized(&[size, size])?.write_apart(&[x], |out| {
        out.fill(0.0)?;
        diagonal(out, k)?.copy_from(x)
    })
}

pub fn trace(x: &View) -> Result<f64> {
    reduce::total(&reductions::SUM, &diagonal(x, 0)?)
}

/// Keeps what lies on or below diagonal `k`, or on or above it.
pub fn triangle(result: &Tensor, x: &View, k: i64, upper: bool) -> Result<()> {
    let &[rows, columns] = x.sizes() else { bail!("expected a matrix, got {}", x.layout.shape()) };
    // Rows and columns are compared in the type of the elements, if that holds them all.
    let fits = (rows + columns) as u64 <= x.dtype().lane().largest_exact();
    let counting = x.place().with(if fits { x.dtype().lane() } else { DType::Long });
    let ramp = |dim: usize, start: f64| {
        sequence(&Tensor::empty(counting.clone()), x.sizes()[dim], start, 1.0)?
            .spread(dim, x.sizes())
    };
    let k = k.clamp(-(rows as i64), columns as i64) as f64;
    let (row, column) = (ramp(0, k)?, ramp(1, 0.0)?);
    let [low, high] = if upper { [&row, &column] } else { [&column, &row] }.map(Operand);
    if fits {
        return map(&arithmetic::KEEP_IF_LE, result, &[Operand(x), low, high]);
    }
    let dropped = x.beside(DType::Byte, x.sizes())?;
    apply(&arithmetic::GT, &dropped, &[low, high])?;
    map(&arithmetic::MASKED_FILL, result, &[Operand(x), Operand(&dropped), Number(0.0)])
}

/// Joins along `dim`, by default the last. Empty pieces are skipped, and missing dimensions count
/// as size 1. With no other pieces the result stays as it was, as in Torch7.
pub fn cat(result: &Tensor, pieces: &[View], dim: Option<i64>) -> Result<()> {
    let pieces: Vec<&View> = pieces.iter().filter(|piece| !piece.is_empty()).collect();
    let Some(rank) = pieces.iter().map(|piece| piece.rank()).max() else { return Ok(()) };
    let dim = match dim {
        None | Some(-1) => rank - 1,
        Some(dim @ 1..=64) => dim as usize - 1,
        Some(dim) => bail!("cannot join along dimension {dim}"),
    };
    let padded = |piece: &View| -> Dims {
        (0..rank.max(dim + 1)).map(|d| *piece.sizes().get(d).unwrap_or(&1)).collect()
    };
    let mut sizes = padded(pieces[0]);
    sizes[dim] = 0;
    for piece in &pieces {
        let own = padded(piece);
        let fits = (0..sizes.len()).all(|d| d == dim || own[d] == sizes[d]);
        ensure!(
            fits,
            "size mismatch: cannot join {} and {} along dimension {}",
            pieces[0].layout.shape(),
            piece.layout.shape(),
            dim + 1
        );
        sizes[dim] = sizes[dim].saturating_add(own[dim]);
    }
    result.resized(&sizes)?.write_apart(&pieces, |out| {
        let mut start = 0;
        pieces.iter().try_for_each(|piece| {
            let len = padded(piece)[dim];
            start += len;
            out.map_layout(|layout| layout.narrow(dim, start - len, len)).copy_from(piece)
        })
    })
}

/// Tiles `x`, `counts[d]` times along each dimension.
pub fn repeat(result: &Tensor, x: &View, counts: &[usize]) -> Result<()> {
    ensure!(!x.is_empty(), "the tensor is empty");
    ensure!(
        counts.len() >= x.rank(),
        "{} counts are too few for a {}D tensor",
        counts.len(),
        x.rank()
    );
    ensure!(!counts.contains(&0), "the counts must be positive");
    let own = std::iter::repeat_n((1, 0), counts.len() - x.rank()).chain(x.layout.dims());
    let tiled: Vec<(usize, usize)> =
        counts.iter().zip(own).flat_map(|(&count, dim)| [(count, 0), dim]).collect();
    let tiled_sizes: Dims = tiled.iter().map(|&(size, _)| size).collect();
    let source =
        x.with_layout(Layout::strided(&tiled_sizes, |d| Some(tiled[d].1), x.layout.offset())?);
    let sizes: Dims = tiled_sizes.chunks(2).map(|pair| pair[0] * pair[1]).collect();
    result.resized(&sizes)?.copy_from(&source)
}

/// Cross products along `dim`, by default the first of size 3.
pub fn cross(result: &Tensor, a: &View, b: &View, dim: Option<usize>) -> Result<()> {
    b.layout.expect_sizes("the second tensor", a.sizes())?;
    let Some(dim) = dim.or_else(|| a.sizes().iter().position(|&size| size == 3)) else {
        bail!("{} has no dimension of size 3", a.layout.shape());
    };
    ensure!(a.sizes()[dim] == 3, "dimension {} of {} is not of size 3", dim + 1, a.layout.shape());
    let part = |x: &View, i: usize| x.map_layout(|layout| layout.narrow(dim, i % 3, 1));
    result.resized(a.sizes())?.write_apart(&[a, b], |out| {
        (0..3).try_for_each(|i| {
            let first =
                compute(&arithmetic::MUL, &[Operand(&part(a, i + 1)), Operand(&part(b, i + 2))])?;
            apply(
                &arithmetic::SUB_SCALED,
                &part(out, i),
                &[Operand(&first), Operand(&part(a, i + 2)), Operand(&part(b, i + 1))],
            )
        })
    })
}
