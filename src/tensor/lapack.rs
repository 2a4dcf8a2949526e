//! Torch7's LAPACK functions. All compute on the host in doubles, whatever the tensors' type, and
//! write their results only once nothing can fail on the numbers.

use super::Tensor;
use crate::dtype::DType;
use crate::error::{Result, bail, ensure};
use crate::host::{Cursor, with_scratch};
use crate::layout::Layout;
use crate::linalg::qr::Reflectors;
use crate::linalg::solve::{self, Lu};
use crate::linalg::{self, Matrix, eigen, spectral};
use crate::view::{Place, View};

/// A vector is one column.
fn read_unchecked(view: &View) -> Result<Matrix> {
    let name = || view.place().class().tensor_name();
    ensure!(
        !view.dtype().is_integer(),
        "only defined for floating-point tensors, got a {}",
        name()
    );
    let columns = match view.rank() {
        1 => view.clone(),
        2 => view.map_layout(|layout| layout.transpose(0, 1)),
        rank => bail!("expected a vector or a matrix, got {rank} dimensions"),
    };
    let on_host = match view.device() {
        Some(_) => columns.copy_to(&Place::Host(view.dtype()))?,
        None => columns,
    };
    let rows = view.sizes()[0];
    let (mut matrix, mut cursor) =
        (linalg::zeros(rows, view.count() / rows)?, Cursor::new(on_host.host()));
    (0..matrix.ncols()).for_each(|j| cursor.read(matrix.col_as_slice_mut(j)));
    Ok(matrix)
}

fn finite(matrix: Matrix) -> Result<Matrix> {
    ensure!(linalg::is_finite(&matrix), "the input holds NaN or infinity");
    Ok(matrix)
}

fn read(view: &View) -> Result<Matrix> {
    finite(read_unchecked(view)?)
}

fn expect_square(a: &View) -> Result<()> {
    ensure!(a.sizes()[0] == a.sizes()[1], "the matrix must be square, got {}", a.layout.shape());
    Ok(())
}

/// The upper triangle, or the transpose of the lower. The other may hold anything.
fn read_triangle(a: &View, lower: bool) -> Result<Matrix> {
    expect_square(a)?;
    finite(linalg::upper_triangle(transposed_if(lower, read_unchecked(a)?).as_ref())?)
}

fn read_symmetric(a: &View, lower: bool) -> Result<Matrix> {
    linalg::symmetric(read_triangle(a, lower)?.as_ref())
}

/// The right-hand sides for `a`.
fn read_sides(b: &View, a: &View) -> Result<Matrix> {
    let (matrix, [a_shape, b_shape]) = (read(b)?, [a, b].map(|view| view.layout.shape()));
    ensure!(matrix.nrows() == a.sizes()[0], "size mismatch: A is {a_shape}, but B is {b_shape}");
    Ok(matrix)
}

fn transposed_if(wanted: bool, matrix: Matrix) -> Matrix {
    if wanted { matrix.transpose().to_owned() } else { matrix }
}

/// How a result is laid out.
#[derive(Clone, Copy)]
enum Form {
    Vector,
    RowMajor,
    ColumnMajor,
    /// Column-major, and only these first rows show. The others stay in the storage.
    Top(usize),
}

fn store<'a>(
    result: &Tensor,
    (rows, columns): (usize, usize),
    column: impl Fn(usize) -> &'a [f64],
    form: Form,
) -> Result<()> {
    let by_columns = |rows_shown, offset| {
        Layout::strided(&[rows_shown, columns], |dim| Some([1, rows][dim]), offset)
    };
    let values = View::temporary(&Place::Host(DType::Double), &[rows * columns])?;
    for (j, cells) in values.elements::<f64>().chunks(rows.max(1)).enumerate() {
        cells.iter().zip(column(j)).for_each(|(cell, &value)| cell.set(value));
    }
    let shown = match form {
        Form::Vector => return result.assign(&values),
        Form::RowMajor => return result.assign(&values.with_layout(by_columns(rows, 0)?)),
        Form::ColumnMajor => rows,
        Form::Top(shown) => shown,
    };
    let old = result.layout().clone();
    // Other strides would reach cells that are not this view's.
    if old.sizes() == [shown, columns] && !old.is_contiguous() {
        return result.assign(&values.with_layout(by_columns(shown, 0)?));
    }
    result.set(result.storage(), Layout::run(old.offset(), values.count()))?;
    result.view()?.copy_from(&values)?;
    result.set(result.storage(), by_columns(shown, old.offset())?)
}

fn expect_no_overflow(all_finite: bool) -> Result<()> {
    ensure!(
        all_finite,
        "the result overflows: the matrix is too large in scale, or nearly singular"
    );
    Ok(())
}

fn deliver(results: &[(&Tensor, &Matrix, Form)]) -> Result<()> {
    expect_no_overflow(results.iter().all(|(_, matrix, _)| linalg::is_finite(matrix)))?;
    results.iter().try_for_each(|&(result, matrix, form)| {
        store(result, matrix.shape(), |j| matrix.col_as_slice(j), form)
    })
}

fn deliver_one(result: &Tensor, matrix: &Matrix) -> Result<()> {
    deliver(&[(result, matrix, Form::ColumnMajor)])
}

pub fn gesv([x, lu]: [&Tensor; 2], b: &View, a: &View) -> Result<()> {
    expect_square(a)?;
    let (sides, factors) = (read_sides(b, a)?, Lu::of(read(a)?)?);
    let solution = factors.solve(&sides)?;
    deliver(&[(x, &solution, Form::ColumnMajor), (lu, &factors.packed, Form::ColumnMajor)])
}

pub fn inverse(result: &Tensor, a: &View) -> Result<()> {
    expect_square(a)?;
    let (n, factors) = (a.sizes()[0], Lu::of(read(a)?)?);
    with_scratch(n * n, |columns| {
        let places = factors.invert(columns);
        expect_no_overflow(linalg::all_finite(columns))?;
        store(result, (n, n), |j| &columns[places[j] * n..][..n], Form::ColumnMajor)
    })?
}

pub fn gels([x, qr]: [&Tensor; 2], b: &View, a: &View) -> Result<()> {
    let [solution, factors] = solve::least_squares(read(a)?, &read_sides(b, a)?)?;
    deliver(&[(x, &solution, Form::Top(a.sizes()[1])), (qr, &factors, Form::ColumnMajor)])
}

pub struct Triangle {
    pub lower: bool,
    pub transposed: bool,
    /// Whether the diagonal is taken to be ones.
    pub unit: bool,
}

pub fn trtrs([x, copy]: [&Tensor; 2], b: &View, a: &View, triangle: Triangle) -> Result<()> {
    expect_square(a)?;
    let (whole, mut solution) = (read_unchecked(a)?, read_sides(b, a)?);
    let mut upper = linalg::upper_triangle(transposed_if(triangle.lower, whole.clone()).as_ref())?;
    if triangle.unit {
        upper.diagonal_mut().fill(1.0);
    }
    let transposed = triangle.lower != triangle.transposed;
    solve::triangular(finite(upper)?.as_ref(), transposed, solution.as_mut())?;
    deliver_one(x, &solution)?;
    store(copy, whole.shape(), |j| whole.col_as_slice(j), Form::ColumnMajor)
}

pub fn potrf(result: &Tensor, a: &View, lower: bool) -> Result<()> {
    deliver_one(result, &transposed_if(lower, solve::cholesky(read_symmetric(a, lower)?)?))
}

pub fn potrs(result: &Tensor, b: &View, factor: &View, lower: bool) -> Result<()> {
    let mut solution = read_sides(b, factor)?;
    solve::with_cholesky(&read_triangle(factor, lower)?, &mut solution)?;
    deliver_one(result, &solution)
}

pub fn potri(result: &Tensor, factor: &View, lower: bool) -> Result<()> {
    let upper = read_triangle(factor, lower)?;
    let mut solution = linalg::identity(upper.nrows(), upper.nrows())?;
    solve::with_cholesky(&upper, &mut solution)?;
    deliver_one(result, &linalg::symmetric(solution.as_ref())?)
}

/// A negative tolerance stands for the rounding error of the tensor's type.
pub fn pstrf([result, pivots]: [&Tensor; 2], a: &View, lower: bool, tolerance: f64) -> Result<()> {
    let matrix = read_symmetric(a, lower)?;
    let epsilon = if a.dtype() == DType::Double { f64::EPSILON } else { f32::EPSILON.into() };
    let rounding =
        matrix.nrows() as f64 * epsilon / 2.0 * matrix.diagonal().column_vector().norm_max();
    let (upper, order) =
        solve::pivoted_cholesky(matrix, if tolerance < 0.0 { rounding } else { tolerance })?;
    deliver_one(result, &transposed_if(lower, upper))?;
    pivots.assign(&View::of_numbers(DType::Int, order.iter().map(|&i| (i + 1) as f64))?)
}

fn deliver_eigen([e, v]: [&Tensor; 2], found: (Matrix, Option<Matrix>), form: Form) -> Result<()> {
    match found {
        (values, None) => deliver(&[(e, &values, form)]),
        (values, Some(vectors)) => deliver(&[(e, &values, form), (v, &vectors, Form::ColumnMajor)]),
    }
}

pub fn symeig(results: [&Tensor; 2], a: &View, with_vectors: bool, lower: bool) -> Result<()> {
    let found = spectral::symmetric_eigen(&read_symmetric(a, lower)?, with_vectors)?;
    deliver_eigen(results, found, Form::Vector)
}

pub fn eig(results: [&Tensor; 2], a: &View, with_vectors: bool) -> Result<()> {
    expect_square(a)?;
    deliver_eigen(results, eigen::eigen(&read(a)?, with_vectors)?, Form::RowMajor)
}

pub fn svd([u, s, v]: [&Tensor; 3], a: &View, whole: bool) -> Result<()> {
    let [left, values, right] = spectral::svd(&read(a)?, whole)?;
    deliver(&[
        (u, &left, Form::ColumnMajor),
        (s, &values, Form::Vector),
        (v, &right, Form::RowMajor),
    ])
}

pub fn qr([q, r]: [&Tensor; 2], a: &View) -> Result<()> {
    let factors = Reflectors::of(read(a)?)?;
    deliver(&[(q, &factors.q()?, Form::ColumnMajor), (r, &factors.r()?, Form::RowMajor)])
}

pub fn geqrf([packed, tau]: [&Tensor; 2], a: &View) -> Result<()> {
    let factors = Reflectors::of(read(a)?)?;
    let taus = linalg::matrix(factors.taus.len(), 1, |i, _| factors.taus[i])?;
    deliver(&[(packed, &factors.packed, Form::ColumnMajor), (tau, &taus, Form::Vector)])
}

fn read_reflectors(packed: &View, tau: &View) -> Result<Reflectors> {
    let (count, shape) = (tau.count(), packed.layout.shape());
    let fits = packed.sizes().iter().all(|&size| count <= size);
    ensure!(fits, "size mismatch: a matrix of size {shape} cannot hold {count} reflectors");
    Ok(Reflectors { packed: read(packed)?, taus: read(tau)?.col_as_slice(0).into() })
}

/// Columns past the reflectors stay as they are.
pub fn orgqr(result: &Tensor, packed: &View, tau: &View) -> Result<()> {
    let mut factors = read_reflectors(packed, tau)?;
    let q = factors.q()?;
    factors.packed.as_mut().subcols_mut(0, tau.count()).copy_from(&q);
    deliver_one(result, &factors.packed)
}

/// Multiplies `c` by Q or its transpose, which stands on the left unless `on_right`.
pub fn ormqr(
    result: &Tensor,
    [packed, tau, c]: [&View; 3],
    on_right: bool,
    transposed: bool,
) -> Result<()> {
    let (factors, order) = (read_reflectors(packed, tau)?, packed.sizes()[0]);
    let mut product = transposed_if(on_right, read(c)?);
    ensure!(
        product.nrows() == order,
        "size mismatch: Q is [{order} x {order}], but the matrix is {}",
        c.layout.shape()
    );
    factors.apply(product.as_mut(), transposed != on_right)?;
    deliver_one(result, &transposed_if(on_right, product))
}
