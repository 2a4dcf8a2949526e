//! All steps of an LSTM layer in one launch, on a CPU device. Elsewhere it goes step by step.

use super::operands::{buffer, defines};
use crate::cl::{Arg, Range};
use crate::error::{Result, bail, ensure};
use crate::stream::{Source, Words};
use crate::tensor::View;

static SOURCE: Source = Source { entry: "lstm", text: include_str!("../../kernels/lstm_cpu.cl") };

/// Steps that repay packing the weights.
const MIN_LENGTH: usize = 4;
/// Sequences that repay a core's reading all the weights.
const MIN_SHARE: usize = 4;
/// Up to this width a step is too short to be worth sharing out by columns.
const MAX_SHORT_WIDTH: usize = 256;

/// The columns in a panel of packed weights, if the kernel suits `outputs`: time x batch x width.
pub fn panel_width(outputs: &View) -> Option<usize> {
    let (tuning, &[length, batch, width]) = (&outputs.stream()?.tuning, outputs.sizes()) else {
        return None;
    };
    let busy = batch >= MIN_SHARE * tuning.units || width <= MAX_SHORT_WIDTH;
    tuning.cpu_gemm.filter(|_| length >= MIN_LENGTH && busy).map(|row| row.nv * tuning.width)
}

/// `operands` are the buffers of `kernels/lstm_cpu.cl`: five for a forward pass, or all nine.
pub fn run(operands: &[View], output_last: bool, reversed: bool) -> Result<()> {
    ensure!(matches!(operands.len(), 5 | 9), "an LSTM pass has 5 or 9 operands");
    let (backward, squashed) = (operands.len() == 9, &operands[3]);
    let (Some(stream), Some(panel), &[length, batch, width]) =
        (squashed.stream(), panel_width(squashed), squashed.sizes())
    else {
        bail!("this LSTM must go step by step")
    };
    let (state, tuning) = (batch * width, &stream.tuning);
    let (all, history) = (length * state, (length + 1) * state);
    let [depth, columns] = if backward { [4 * width, width] } else { [width, 4 * width] };
    let packed = depth * columns.next_multiple_of(panel);
    let counts = [4 * all, history, history, all, packed, all, 4 * all, state, state];
    for (operand, count) in operands.iter().zip(counts) {
        let fits = operand.count() == count && operand.layout.is_contiguous();
        ensure!(fits, "an LSTM pass expected {count} contiguous values");
    }

    // Bands of one height, as few as the registers allow.
    let share = batch.div_ceil(tuning.units).max(MIN_SHARE);
    let height = share.div_ceil(share.div_ceil(tuning.cpu_gemm.map_or(1, |row| row.mr)));
    let values = [usize::from(backward), height, panel / tuning.width];
    let variant = 2 * height + values[0];
    let kernel = stream.kernel(&SOURCE, variant, || defines(["BACKWARD", "MR", "NV"], values))?;

    // A forward pass names the weights in the places that it does not use.
    let places = || (0..counts.len()).map(|place| operands.get(place).unwrap_or(&operands[4]));
    let gates = if output_last { [3 * width, 2 * width] } else { [2 * width, 3 * width] };
    let mut words = Words::default();
    words.sizes([length, batch, width, share, usize::from(reversed)]).sizes(gates);
    words.sizes(places().map(|view| view.layout.offset()));
    let written = if backward { 6..9 } else { 0..4 };
    let mut args = vec![words.arg()];
    args.extend(places().map(buffer).enumerate().map(|(place, buffer)| {
        if written.contains(&place) { Arg::Out(buffer) } else { Arg::In(buffer) }
    }));
    stream.launch(&kernel, Range { groups: batch.div_ceil(share), group_size: 1 }, &args)
}
