//! Matrix products on the host: the `gemm` crate for floats, and plain loops for integers.

use std::sync::OnceLock;

use gemm::Parallelism;

use super::Matmul;
use crate::dtype::{DType, Element, Lane};
use crate::error::Result;
use crate::expr::{Input, arithmetic};
use crate::host::{Array, Cursor, Process, read_all};
use crate::layout::Layout;
use crate::ops::map::apply;

/// Multiply-adds below which starting threads costs more than it saves.
const PARALLEL_WORK: usize = 1 << 22;

/// A forked child has none of the pool's threads.
fn has_threads() -> bool {
    static STARTER: OnceLock<Process> = OnceLock::new();
    STARTER.get_or_init(Process::current).is_current()
}

pub fn run(product @ &Matmul { out, addend, factors, scale }: &Matmul) -> Result<()> {
    if scale.beta == 0.0 {
        out.fill(0.0)?;
    } else if scale.beta != 1.0 || !product.adds_in_place() {
        apply(&arithmetic::MUL, out, &[Input::Tensor(addend), Input::Number(scale.beta)])?;
    }
    for batch in 0..out.layout.sizes()[0] {
        let arrays = [out, factors[0], factors[1]].map(|view| view.host());
        let layouts = arrays.map(|array| array.layout.clone().select(0, batch));
        let matrices = [0, 1, 2].map(|i| arrays[i].with(&layouts[i]));
        match out.dtype() {
            DType::Float => add_float_product::<f32>(matrices, scale.alpha),
            DType::Double => add_float_product::<f64>(matrices, scale.alpha),
            dtype => add_integer_product(matrices, dtype.rounded(scale.alpha))?,
        }
    }
    Ok(())
}

fn add_float_product<T: Element>([out, a, b]: [Array; 3], alpha: f64) {
    let start = |matrix: Array| {
        let cells = &matrix.memory.cells::<T>()[matrix.layout.offset()..matrix.layout.extent()];
        cells.as_ptr().cast::<T>().cast_mut()
    };
    let stride = |matrix: Array, dim: usize| matrix.layout.strides()[dim] as isize;
    let size = |layout: &Layout, dim: usize| layout.sizes()[dim];
    let (m, n, k) = (size(out.layout, 0), size(out.layout, 1), size(a.layout, 1));
    let parallelism = match (m * n).saturating_mul(k) < PARALLEL_WORK || !has_threads() {
        true => Parallelism::None,
        false => Parallelism::Rayon(0),
    };
    // SAFETY: `start` checks that each matrix lies inside its cells, which allow writes. The
    // output repeats no cell and overlaps neither factor, and no Lua code runs meanwhile.
    #[rustfmt::skip]
    unsafe {
        gemm::gemm(
            m, n, k,
            start(out), stride(out, 1), stride(out, 0), true,
            start(a), stride(a, 1), stride(a, 0),
            start(b), stride(b, 1), stride(b, 0),
            T::from_f64(1.0), T::from_f64(alpha),
            false, false, false,
            parallelism,
        );
    };
}

fn add_integer_product([out, a, b]: [Array; 3], alpha: i64) -> Result<()> {
    let (columns, depth) = (out.layout.sizes()[1], a.layout.sizes()[1]);
    let (mut sums, a, b) = (read_all::<i64>(out)?, read_all::<i64>(a)?, read_all::<i64>(b)?);
    for (row, weights) in sums.chunks_mut(columns).zip(a.chunks(depth)) {
        for (&weight, values) in weights.iter().zip(b.chunks(columns)) {
            let weight = weight.times(alpha);
            row.iter_mut().zip(values).for_each(|(sum, &x)| *sum = sum.plus(weight.times(x)));
        }
    }
    Cursor::new(out).write(&mut sums);
    Ok(())
}
