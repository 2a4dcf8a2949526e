//! Primitives for convolution, pooling and normalisation layers. The caller sizes the results of
//! those that slide windows, and their last arguments are what `Window::list` reads.

use super::{Call, Group, NN, Row, arithmetic};
use crate::error::Result;
use crate::layout::Window;
use crate::ops::Primitive;
use crate::ops::batch_norm::BatchNorm;
use crate::ops::convolution::{self, Convolution, Convolve, Pass};
use crate::ops::resample::{Resampling, Rule};
use crate::view::View;

fn windows(call: &Call) -> Result<Vec<Window>> {
    Window::list(&call.numbers(call.len() - 1)?)
}

/// Parameters: x, y, the filters, one more, and the groups.
fn convolve(call: &Call, pass: Pass) -> Result<()> {
    let operands = [&call.view(0)?, &call.view(1)?, &call.view(2)?];
    Convolve(&Convolution::new(operands, call.size(4)?, &windows(call)?)?, pass).run()
}

/// Parameters: the result, the source and the rule.
fn resampling(call: &Call, transposed: bool) -> Result<Resampling> {
    let operands = [call.view(0)?, call.view(1)?];
    Resampling::new(operands, Rule::named(&call.text(2))?, &windows(call)?, transposed)
}

fn largest(call: &Call) -> Result<()> {
    let mut resampling = resampling(call, false)?;
    if call.len() == 6 {
        resampling = resampling.shifted(&call.view(4)?)?;
    }
    resampling.largest(&call.tensor(3).resized(resampling.sizes())?)
}

/// The layer's parameters come first. The others are positions: of the result, and of the output's
/// gradient, the weight's and the bias.
fn batch_norm(call: &Call, out: usize, others: [Option<usize>; 3]) -> Result<()> {
    let views = (0..5).map(|position| call.view(position)).collect::<Result<Vec<View>>>()?;
    let optional = |position: Option<usize>| position.map_or(Ok(None), |at| call.optional_view(at));
    let (weight, [gradient, weight_sums, bias]) = (call.optional_view(5)?, others.map(optional));
    let out = call.has(out).then(|| call.tensor(out).resized(views[0].sizes())).transpose()?;
    BatchNorm {
        input: &views[0],
        running: [&views[1], &views[2]],
        saved: [&views[3], &views[4]],
        weight: weight.as_ref(),
        training: call.flag(6),
        epsilon: call.number(7),
        rate: call.number(9),
        out: out.as_ref(),
        gradient: gradient?.as_ref(),
        weight_sums: weight_sums?.as_ref(),
        bias: bias?.as_ref(),
    }
    .run()
}

const ROWS: &[Row] = rows! {
    "convolve", "T T T T? n sizes", |c| convolve(c, Pass::Forward(c.optional_view(3)?.as_ref()));
    "convolveTransposed", "T T T T? n sizes", |c| convolve(c, Pass::Transposed(c.optional_view(3)?.as_ref()));
    "accumulateFilters", "T T T n n sizes", |c| convolve(c, Pass::Accumulate(c.number(3)));
    "accumulateBias", "T T n n",
        |c| convolution::accumulate_bias(&c.view(0)?, &c.view(1)?, c.size(2)?, c.number(3));

    "resample", "T T text sizes", |c| resampling(c, false)?.blend();
    "resampleGrad", "T T text sizes", |c| resampling(c, true)?.blend();
    "largest", "T T text any sizes", |c| largest(c);
    "largestShifted", "T T text any T sizes", |c| largest(c);
    "largestGrad", "T T text any sizes", |c| resampling(c, true)?.route(&c.view(3)?);

    "batchNorm", "T T T T T T? bool n T n T?", |c| batch_norm(c, 8, [None, None, Some(10)]);
    "batchNormGrad", "T T T T T T? bool n T n T? T? T?", |c| batch_norm(c, 10, [8, 11, 12].map(Some));
};

pub(super) const GROUPS: &[Group] = &[arithmetic(NN, ROWS)];
