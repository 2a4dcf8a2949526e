//! Histograms, and drawing categories by weight.

use super::random::with_generator;
use super::{BOTH, Group, Row, arithmetic};
use crate::tensor::sampling;

const ROWS: &[Row] = rows! {
    "multinomial", "outIndex? gen? T n bool?", |c| with_generator(c, 1, |generator| {
        sampling::multinomial(c.tensor(0), &c.view(2)?, c.size(3)?, c.flag(4), generator)
    });
};

pub const GROUPS: &[Group] = &[arithmetic(BOTH, ROWS)];
