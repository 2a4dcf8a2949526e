//! Reductions on a device: one pass, or two when there are too few outputs to keep it busy.

use std::rc::Rc;

use super::kernels::MAX_AXES;
use super::tuning::Family;
use super::{Array, Source, Stream, Words};
use crate::backend::Scale;
use crate::cl::{Arg, Buffer, Kernel};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::expr::Reduction;
use crate::layout::{Axes, Axis, Dims, Layout, merge_axes};

static SOURCE: Source = Source { entry: "reduce", text: include_str!("../../kernels/reduce.cl") };

/// Vectors of outputs in one task of a CPU.
const CPU_STRIP: usize = 512;
/// The fewest elements that earn a task of their own, and a second pass.
const CPU_MIN_TASK: usize = 1 << 16;
/// The same, for each work-item of a GPU.
const GPU_MIN_TASK: usize = 16;
/// The longest run that one float sums, so that counts stay exact.
const MAX_PIECE: usize = 1 << 22;

/// Axes over the output and the two operands.
struct Plan {
    kept: Axes<3>,
    folded: Axes<3>,
    along_rows: bool,
    outputs: usize,
    reduced: usize,
}

impl Plan {
    fn new(stream: &Stream, out: &Layout, inputs: [&Layout; 2]) -> Self {
        let axes = |kept: bool| {
            let mut dims: Dims =
                (0..out.rank()).rev().filter(|&dim| (out.sizes()[dim] > 1) == kept).collect();
            // Any order gives the same sums, so follow memory.
            dims.sort_by_key(|&dim| inputs[0].strides()[dim].wrapping_sub(1));
            merge_axes(dims.into_iter().map(|dim| {
                let Axis { size, strides: [a, b] } = Axis::of(inputs, dim);
                Axis { size, strides: [if kept { out.strides()[dim] } else { 0 }, a, b] }
            }))
        };
        let (kept, folded) = (axes(true), axes(false));
        let (outputs, (across, down)) = (out.count(), (kept[0], folded[0]));
        let short = if stream.tuning.family == Family::Cpu { 4 } else { 32 };
        let denser = down.strides[1].wrapping_sub(1) <= across.strides[1].wrapping_sub(1);
        let along_rows = match (down.size < short, across.size < 4) {
            (true, _) => outputs == 1,
            (false, narrow) => denser || narrow,
        };
        Self { kept, folded, along_rows, outputs, reduced: inputs[0].count() / outputs }
    }

    fn strip(stream: &Stream) -> usize {
        if stream.tuning.family == Family::Cpu { CPU_STRIP } else { 1 }
    }

    /// Tasks for each split, and the outputs in each.
    fn tasks(&self, stream: &Stream) -> (usize, usize) {
        let (row, strip) = (self.kept[0].size, Self::strip(stream) * stream.tuning.width);
        if self.along_rows {
            (self.outputs, 1)
        } else {
            (self.outputs / row * row.div_ceil(strip), row.min(strip))
        }
    }

    fn splits(&self, stream: &Stream) -> usize {
        let (tuning, (tasks, outputs)) = (&stream.tuning, self.tasks(stream));
        let team = if self.along_rows { tuning.max_team } else { 1 };
        let least = if tuning.family == Family::Cpu { CPU_MIN_TASK } else { GPU_MIN_TASK * team };
        let wanted = (tuning.busy_items() / (tasks * team)).min(self.reduced * outputs / least);
        let piece = self.reduced.div_ceil(wanted.max(1)).min(MAX_PIECE);
        self.reduced.div_ceil(piece)
    }

    fn kernel(&self, stream: &Stream, reduction: Reduction) -> Result<Rc<Kernel>> {
        let (combine, term) = (reduction.combine(), reduction.source());
        stream.kernel(&SOURCE, 2 * reduction.number() + usize::from(self.along_rows), || {
            let (neutral, combined) = combine.source();
            vec![
                format!("TERM {term}"),
                format!("COMBINE {combined}"),
                format!("NEUTRAL {neutral}"),
                format!("BINARY {}", u8::from(reduction.is_binary())),
                format!("ALONG_ROWS {}", u8::from(self.along_rows)),
                format!("STRIP {}", Self::strip(stream)),
            ]
        })
    }

    /// Split `i` goes `i * outputs` cells after the output's own.
    fn launch(
        &self,
        stream: &Stream,
        reduction: Reduction,
        out: Array,
        inputs: [Array; 2],
        splits: usize,
        scale: Scale,
    ) -> Result<()> {
        let kernel = self.kernel(stream, reduction)?;
        let ((tasks, outputs), piece) = (self.tasks(stream), self.reduced.div_ceil(splits));
        let (range, share) = match self.along_rows {
            true => stream.tuning.group_tasks(&kernel, tasks * splits, piece),
            false => stream.tuning.item_tasks(&kernel, tasks * splits, piece * outputs),
        };
        let power = if let Reduction::PowerSum(power) = reduction { power } else { 0.0 };
        let unranks = usize::from(out.buffer.dtype() == DType::Int);
        let mut words = Words::default();
        words.sizes([out, inputs[0], inputs[1]].map(|array| array.layout.offset()));
        words.sizes([self.outputs, self.reduced, splits, piece, self.outputs, share, unranks]);
        words.floats([scale.alpha, scale.beta, power]).shape(&self.kept)?.shape(&self.folded)?;
        let [a, b] = inputs.map(|input| Arg::In(input.buffer));
        stream.launch(&kernel, range, &[words.arg(), Arg::Out(out.buffer), a, b])
    }
}

/// Partial results, contiguous: splits x `sizes`.
fn partials(
    stream: &Stream,
    reduction: Reduction,
    sizes: &[usize],
    inputs: [Array; 2],
) -> Result<(Rc<Buffer>, usize)> {
    let layout = Layout::contiguous(sizes, 0)?;
    let plan = Plan::new(stream, &layout, inputs.map(|input| input.layout));
    let splits = plan.splits(stream);
    let buffer = stream.allocate(DType::Float, splits * plan.outputs)?;
    plan.launch(stream, reduction, Array::new(&buffer, &layout), inputs, splits, Scale::ONE)?;
    Ok((buffer, splits))
}

/// Calls `body` with operands that a kernel's loops can describe.
fn with_few_axes<T>(
    stream: &Stream,
    inputs: [Array; 2],
    body: impl FnOnce([Array; 2]) -> Result<T>,
) -> Result<T> {
    let (layouts, count) = (inputs.map(|input| input.layout), inputs[0].layout.count());
    ensure!(
        i32::try_from(count).is_ok(),
        "{count} elements are too many for one operation on a device"
    );
    if merge_axes((0..layouts[0].rank()).rev().map(|dim| Axis::of(layouts, dim))).len() < MAX_AXES {
        return body(inputs);
    }
    let layout = Layout::contiguous(layouts[0].sizes(), 0)?;
    let copies = [stream.contiguous_copy(inputs[0])?, stream.contiguous_copy(inputs[1])?];
    body(copies.each_ref().map(|copy| Array::new(copy, &layout)))
}

pub fn reduce(
    stream: &Stream,
    reduction: Reduction,
    out: Array,
    inputs: [Array; 2],
    scale: Scale,
) -> Result<()> {
    with_few_axes(stream, inputs, |inputs| {
        let plan = Plan::new(stream, out.layout, inputs.map(|input| input.layout));
        if plan.splits(stream) == 1 {
            return plan.launch(stream, reduction, out, inputs, 1, scale);
        }
        let (buffer, splits) = partials(stream, reduction, out.layout.sizes(), inputs)?;
        let widened = out.layout.clone().unsqueeze(0);
        let layout = Layout::contiguous(&widened.sizes_with(0, splits), 0)?;
        let (second, pieces) = (reduction.combine().reduction(), [Array::new(&buffer, &layout); 2]);
        Plan::new(stream, &widened, [&layout; 2]).launch(
            stream,
            second,
            out.with(&widened),
            pieces,
            1,
            scale,
        )
    })
}

/// The few partial results are combined on the host, in double precision.
pub fn total(stream: &Stream, reduction: Reduction, inputs: [Array; 2]) -> Result<f64> {
    let ones = Dims::from_elem(1, inputs[0].layout.rank());
    let (buffer, splits) =
        with_few_axes(stream, inputs, |inputs| partials(stream, reduction, &ones, inputs))?;
    let pieces = stream.read(Array::new(&buffer, &Layout::run(0, splits)))?;
    let combine = reduction.combine();
    Ok(pieces
        .into_iter()
        .fold(combine.identity(), |total, piece| combine.apply(total, piece.into())))
}
