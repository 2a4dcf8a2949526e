//! Convolutions of plain tensors.

use super::lapack::second_letter;
use super::{BOTH, Call, Group, arithmetic};
use crate::error::Result;
use crate::tensor::convolve::{Mode, convolve};

fn slide(call: &Call, rank: usize, flipped: bool) -> Result<()> {
    let mode = Mode { rank, full: second_letter(call, 3, ['V', 'F'])?, flipped };
    convolve(call.tensor(0), &call.view(1)?, &call.view(2)?, mode)
}

pub(super) const GROUPS: &[Group] = &[arithmetic(
    BOTH,
    rows! {
        "conv2", "out? T:2 T:2 text?", |c| slide(c, 2, true);
        "conv2", "out? T:3 T:3 text?", |c| slide(c, 2, true);
        "conv2", "out? T:3 T:4 text?", |c| slide(c, 2, true);
        "xcorr2", "out? T:2 T:2 text?", |c| slide(c, 2, false);
        "xcorr2", "out? T:3 T:3 text?", |c| slide(c, 2, false);
        "xcorr2", "out? T:3 T:4 text?", |c| slide(c, 2, false);
        "conv3", "out? T:3 T:3 text?", |c| slide(c, 3, true);
        "conv3", "out? T:4 T:4 text?", |c| slide(c, 3, true);
        "conv3", "out? T:4 T:5 text?", |c| slide(c, 3, true);
        "xcorr3", "out? T:3 T:3 text?", |c| slide(c, 3, false);
        "xcorr3", "out? T:4 T:4 text?", |c| slide(c, 3, false);
        "xcorr3", "out? T:4 T:5 text?", |c| slide(c, 3, false);
    },
)];
