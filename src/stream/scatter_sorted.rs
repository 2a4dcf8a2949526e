//! Scattering through a long list of indices, in parallel along the list.

use super::sort::Rows;
use super::{Array, Family, Source, Stream, Words};
use crate::backend::{Backend, Indices, Scatter};
use crate::cl::{Arg, Buffer};
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::{Input, arithmetic};
use crate::layout::{Axis, Layout, merge_axes};

static SOURCE: Source =
    Source { entry: "scatter_sorted", text: include_str!("../../kernels/scatter_sorted.cl") };

/// The shortest list that repays sorting.
const MIN_LENGTH: usize = 1024;

/// Whether walking the list would leave most of the device idle. A CPU has too few cores to idle.
pub fn pays(stream: &Stream, listed: &Layout, dim: usize) -> bool {
    let (tuning, length) = (&stream.tuning, listed.sizes()[dim]);
    tuning.family == Family::Gpu
        && length >= MIN_LENGTH
        && listed.count() / length < tuning.busy_items()
}

/// The same bits as applying the indices one after another.
pub fn scatter(
    stream: &Stream,
    mode: Scatter,
    [indexed, listed]: [Array; 2],
    indices: &Indices<Buffer>,
) -> Result<()> {
    let (dim, given) = (indices.dim, indices.array.layout);
    let (last, length) = (given.rank() - 1, given.sizes()[dim]);
    // Lines that share a list need it sorted only once.
    let shared = (0..given.rank()).filter(|&d| d != dim && given.strides()[d] == 0);
    let lists = shared.fold(given.clone(), |layout, d| layout.narrow(d, 0, 1)).transpose(dim, last);
    let packed = Layout::contiguous(lists.sizes(), 0)?;
    let [whole, sorted, order] = [(); 3].map(|()| stream.allocate(DType::Int, packed.count()));
    let (whole, sorted, order) = (whole?, sorted?, order?);

    let is_integer = indices.array.buffer.dtype() == DType::Int;
    let convert = if is_integer { &arithmetic::COPY } else { &arithmetic::NUMBER_TO_COUNT };
    let array = Array::new(&whole, &packed);
    stream.map(convert, array, &[Input::Tensor(indices.array.with(&lists))])?;
    // Integers below 2^31 - 2^23 have the order of the floats with their bits.
    let rows = Rows { array, length, descending: false, labels: None };
    stream.sort(rows, [&sorted, &order].map(|buffer| Array::new(buffer, &packed)))?;

    let rows = packed.clone().transpose(dim, last).expand(given.sizes())?;
    let others = (0..given.rank()).rev().filter(|&d| d != dim);
    let axes = merge_axes(others.map(|d| Axis::of([indexed.layout, listed.layout, &rows], d)));
    let add = usize::from(mode == Scatter::Add);
    let kernel = stream.kernel(&SOURCE, add, || vec![format!("ADD {add}")])?;
    let (fault, op) = stream.index_fault_word(indices.op, indices.array.buffer, indices.checked)?;
    let (range, share) = stream.tuning.item_tasks(&kernel, given.count(), 4);

    let mut words = Words::default();
    words.sizes([indexed.layout.offset(), listed.layout.offset()]);
    words.sizes([indexed.layout.sizes()[dim], indexed.layout.strides()[dim]]);
    words.sizes([length, listed.layout.strides()[dim], given.count() / length, op, share]);
    words.shape(&axes)?;
    let [listed, sorted, order] = [listed.buffer, &sorted, &order].map(|buffer| Arg::In(buffer));
    let args = [words.arg(), Arg::Out(indexed.buffer), listed, sorted, order, Arg::Out(&fault)];
    stream.launch(&kernel, range, &args)
}
