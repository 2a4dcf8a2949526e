//! Primitives for convolution, pooling and normalisation layers. The caller sizes the results of
//! those that slide windows, and their last arguments are what `Window::list` reads.

use super::{CLTORCH, Call, Group, NN, Row, arithmetic, structure};
use crate::error::Result;
use crate::nn::batch_norm::BatchNorm;
use crate::nn::convolution::{self, Convolution};
use crate::nn::resample::Resampling;
use crate::nn::taps::Rule;
use crate::nn::window::Window;

fn windows(call: &Call) -> Result<Vec<Window>> {
    Window::list(&call.numbers(call.len() - 1)?)
}

/// Parameters: x, y, the filters, one more, and the groups.
fn convolution(call: &Call) -> Result<Convolution> {
    let operands = [&call.view(0)?, &call.view(1)?, &call.view(2)?];
    Convolution::new(operands, call.size(4)?, &windows(call)?)
}

/// Parameters: the result, the source and the rule.
fn resampling(call: &Call, transposed: bool) -> Result<Resampling> {
    let operands = [call.view(0)?, call.view(1)?];
    Resampling::new(operands, Rule::named(&call.text(2))?, &windows(call)?, transposed)
}

fn batch_norm(call: &Call) -> Result<BatchNorm> {
    Ok(BatchNorm {
        input: call.view(0)?,
        running: [call.view(1)?, call.view(2)?],
        saved: [call.view(3)?, call.view(4)?],
        weight: call.optional_view(5)?,
        training: call.flag(6),
        epsilon: call.number(7),
    })
}

/// Parameters after the layer's: the output's gradient, the scale, and the three results.
fn batch_norm_gradient(call: &Call) -> Result<()> {
    let (result, sums) =
        (call.has(10).then(|| call.tensor(10)), [11, 12].map(|i| call.optional_view(i)));
    let [weight, bias] = sums;
    let sums = [weight?, bias?];
    batch_norm(call)?.backward(
        result,
        &call.view(8)?,
        sums.each_ref().map(Option::as_ref),
        call.number(9),
    )
}

const ROWS: &[Row] = rows! {
    "convolve", "T T T T? n sizes", |c| convolution(c)?.forward(c.optional_view(3)?);
    "convolveTransposed", "T T T T? n sizes", |c| convolution(c)?.transposed(c.optional_view(3)?);
    "accumulateFilters", "T T T n n sizes", |c| convolution(c)?.accumulate(c.number(3));
    "accumulateBias", "T T n n",
        |c| convolution::accumulate_bias(&c.view(0)?, &c.view(1)?, c.size(2)?, c.number(3));

    "resample", "T T text sizes", |c| resampling(c, false)?.blend();
    "resampleGrad", "T T text sizes", |c| resampling(c, true)?.blend();
    "largest", "T T text any sizes", |c| resampling(c, false)?.largest(c.tensor(3));
    "largestGrad", "T T text any sizes", |c| resampling(c, true)?.route(&c.view(3)?);

    "batchNorm", "T T T T T T? bool n T n T?",
        |c| batch_norm(c)?.forward(c.tensor(8), c.optional_view(10)?, c.number(9));
    "batchNormGrad", "T T T T T T? bool n T n T? T? T?", |c| batch_norm_gradient(c);
};

const SETTING_ROWS: &[Row] = rows! {
    "setWinograd", "value", |c| {
        convolution::allow_winograd(c.flag(0));
        Ok(())
    };
};

pub const GROUPS: &[Group] = &[arithmetic(NN, ROWS), structure(CLTORCH, SETTING_ROWS)];
