//! The LSTM's kernel, for CPUs.

use super::{Lstm, UNSUITED};
use crate::cl::Range;
use crate::device::Device;
use crate::device::kernel::{In, Out, Tasks, kernel};
use crate::device::tape::Mode;
use crate::dtype::DType;
use crate::error::{Result, bail, ensure};
use crate::view::View;

kernel! {
    /// `hidden` and `cells` have one more time than the others.
    Kernel<'a>: "lstm" in ["lstm/cpu.cl"];
    defines { backward: bool, mr: usize, nv: usize }
    arguments {
        gates: Out<'a>,
        hidden: Out<'a>,
        cells: Out<'a>,
        squashed: Out<'a>,
        weight: In<'a>,
        grad_output: In<'a>,
        grad_gates: Out<'a>,
        grad_hidden: Out<'a>,
        grad_cell: Out<'a>,
        length: usize,
        batch: usize,
        width: usize,
        /// The sequences of one work-item.
        sequences: usize,
        reversed: bool,
        /// The first columns of those gates.
        output: usize,
        candidate: usize,
    }
}

/// Steps that repay packing the weights.
const MIN_LENGTH: usize = 4;
/// Sequences that repay a core's reading all the weights.
const MIN_SHARE: usize = 4;
/// Up to this width a step is too short to be worth sharing out by columns.
const MAX_SHORT_WIDTH: usize = 256;

/// The columns in a panel of packed weights, if the kernel suits `outputs`: time x batch x width.
pub fn panel_width(outputs: &View) -> Option<usize> {
    let (tuning, &[length, batch, width]) =
        (outputs.device()?.tuning(DType::Float), outputs.sizes())
    else {
        return None;
    };
    let busy = batch >= MIN_SHARE * tuning.units || width <= MAX_SHORT_WIDTH;
    let suits = outputs.dtype() == DType::Float && length >= MIN_LENGTH && busy;
    tuning.cpu_gemm.filter(|_| suits).map(|row| row.nv * tuning.width)
}

pub fn run(&Lstm { buffers, output_last, reversed }: &Lstm, device: &Device) -> Result<()> {
    let (backward, tuning) = (buffers.len() == 9, device.tuning(DType::Float));
    let (Some(panel), &[length, batch, width]) = (panel_width(&buffers[3]), buffers[3].sizes())
    else {
        bail!("{UNSUITED}")
    };
    let state = batch * width;
    let (all, history) = (length * state, (length + 1) * state);
    let [depth, columns] = if backward { [4 * width, width] } else { [width, 4 * width] };
    let packed = depth * columns.next_multiple_of(panel);
    let counts = [4 * all, history, history, all, packed, all, 4 * all, state, state];
    for (buffer, count) in buffers.iter().zip(counts) {
        let fits = buffer.count() == count && buffer.layout.is_contiguous();
        ensure!(fits, "an LSTM pass expected {count} contiguous values");
    }

    // Bands of one height, as few as the registers allow.
    let sequences = batch.div_ceil(tuning.units).max(MIN_SHARE);
    let height = sequences.div_ceil(sequences.div_ceil(tuning.cpu_gemm.map_or(1, |row| row.mr)));
    // A forward pass names the weights in the places that it does not use.
    let buffer = |place: usize| buffers.get(place).unwrap_or(&buffers[4]);
    let out = |place: usize| {
        buffer(place).access(if backward == (place > 4) { Mode::Update } else { Mode::Read })
    };
    let [output, candidate] =
        if output_last { [3 * width, 2 * width] } else { [2 * width, 3 * width] };
    let spec = Kernel {
        backward,
        mr: height,
        nv: panel / tuning.width,
        gates: out(0),
        hidden: out(1),
        cells: out(2),
        squashed: out(3),
        weight: buffer(4).read(),
        grad_output: buffer(5).read(),
        grad_gates: out(6),
        grad_hidden: out(7),
        grad_cell: out(8),
        length,
        batch,
        width,
        sequences,
        reversed,
        output,
        candidate,
    };
    let range = Range { groups: batch.div_ceil(sequences), group_size: 1 };
    device.launch(DType::Float, Tasks::Tiles { range, work: 4 * all * width }, spec)
}
