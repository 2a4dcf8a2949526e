//! Softmax and its logarithm along one dimension. A device does dense rows in one kernel; all
//! other cases are a few reductions and element-wise steps.

use super::expect_floats;
use crate::cl::Arg;
use crate::error::Result;
use crate::expr::Input::Tensor as Operand;
use crate::expr::{Reduction, arithmetic, math};
use crate::stream::{Source, Stream, Words};
use crate::tensor::elementwise::{apply, compute};
use crate::tensor::reduce::reduced;
use crate::tensor::{Resolve, Tensor, View};

static SOURCE: Source = Source { entry: "softmax", text: include_str!("../../kernels/softmax.cl") };

/// The stream, if a kernel can take `dim` as contiguous rows.
fn row_stream(x: &View, dim: usize) -> Option<&Stream> {
    x.stream().filter(|_| x.sizes()[dim + 1..].iter().all(|&size| size == 1))
}

fn launch(
    stream: &Stream,
    out: &View,
    [a, b]: [&View; 2],
    columns: usize,
    logarithm: bool,
    gradient: bool,
) -> Result<()> {
    let [logarithm, gradient] = [logarithm, gradient].map(usize::from);
    let defines = || vec![format!("LOGARITHM {logarithm}"), format!("GRADIENT {gradient}")];
    let kernel = stream.kernel(&SOURCE, logarithm + 2 * gradient, defines)?;
    let a = a.contiguous()?;
    let b = if gradient == 1 { b.contiguous()? } else { a.clone() };
    out.write_contiguous(&[&a, &b], |out| {
        let rows = out.count() / columns;
        let (range, share) = stream.tuning.group_tasks(&kernel, rows, columns);
        let mut words = Words::default();
        words.sizes([out, &a, &b].map(|view| view.layout.offset())).sizes([rows, columns, share]);
        let [a, b] = stream.pair([&a, &b])?.map(|array| Arg::In(array.buffer));
        stream.launch(&kernel, range, &[words.arg(), Arg::Out(stream.array(out)?.buffer), a, b])
    })
}

pub fn forward(result: &Tensor, x: &View, dim: usize, logarithm: bool) -> Result<()> {
    expect_floats(x)?;
    let out = result.resized(x.sizes())?;
    if let Some(stream) = row_stream(x, dim) {
        return launch(stream, &out, [x; 2], x.sizes()[dim], logarithm, false);
    }
    let sizes = x.layout.sizes_with(dim, 1);
    let peaks = reduced(Reduction::Max, &sizes, [x; 2], 1.0)?.expand(x.sizes())?;
    let shifted = compute(&arithmetic::SUB, &[Operand(x), Operand(&peaks)])?;
    let powers = compute(&math::EXP, &[Operand(&shifted)])?;
    let totals = reduced(Reduction::Sum, &sizes, [&powers; 2], 1.0)?;
    if logarithm {
        let logs = compute(&math::LOG, &[Operand(&totals)])?.expand(x.sizes())?;
        return apply(&arithmetic::SUB, &out, &[Operand(&shifted), Operand(&logs)]);
    }
    apply(&arithmetic::DIV, &out, &[Operand(&powers), Operand(&totals.expand(x.sizes())?)])
}

pub fn backward(
    result: &Tensor,
    gradient: &View,
    output: &View,
    dim: usize,
    logarithm: bool,
) -> Result<()> {
    expect_floats(output)?;
    let gradient = &gradient.reshaped(output.sizes())?;
    let out = result.resized(output.sizes())?;
    if let Some(stream) = row_stream(output, dim) {
        return launch(stream, &out, [gradient, output], output.sizes()[dim], logarithm, true);
    }
    let reduction = if logarithm { Reduction::Sum } else { Reduction::Dot };
    let totals = reduced(reduction, &output.layout.sizes_with(dim, 1), [gradient, output], 1.0)?
        .expand(output.sizes())?;
    if logarithm {
        let probabilities = compute(&math::EXP, &[Operand(output)])?;
        return apply(
            &arithmetic::SUB_SCALED,
            &out,
            &[Operand(gradient), Operand(&probabilities), Operand(&totals)],
        );
    }
    let centred = compute(&arithmetic::SUB, &[Operand(gradient), Operand(&totals)])?;
    apply(&arithmetic::MUL, &out, &[Operand(output), Operand(&centred)])
}
