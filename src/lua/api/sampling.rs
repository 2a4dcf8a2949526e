//! Histograms, pairwise distances, and drawing categories by weight.

use super::random::with_generator;
use super::{BOTH, Call, Group, Row, arithmetic};
use crate::error::Result;
use crate::tensor::sampling;
use crate::tensor::statistics::{self, Bins};

fn histogram(call: &Call, by_rows: bool) -> Result<()> {
    let bins = Bins { count: call.size(2)?, limits: [call.number(3), call.number(4)] };
    statistics::histogram(call.tensor(0), &call.view(1)?, bins, by_rows)
}

const ROWS: &[Row] = rows! {
    "histc", "out? T n=100 n=0 n=0", |c| histogram(c, false);
    "bhistc", "out? T n=100 n=0 n=0", |c| histogram(c, true);
    "match", "out T T n=1",
        |c| statistics::squared_distances(c.tensor(0), &c.view(1)?, &c.view(2)?, c.number(3));
    "multinomial", "outIndex? gen? T n bool?", |c| with_generator(c, 1, |generator| {
        sampling::multinomial(c.tensor(0), &c.view(2)?, c.size(3)?, c.flag(4), generator)
    });
    "multinomialAliasSetup_", "T outIndex? out?",
        |c| sampling::alias_table([c.tensor(1), c.tensor(2)], &c.view(0)?);
    "multinomialAlias_", "outIndex gen? index T", |c| with_generator(c, 1, |generator| {
        sampling::draw_aliased(c.tensor(0), [&c.view(2)?, &c.view(3)?], generator)
    });
};

pub(super) const GROUPS: &[Group] = &[arithmetic(BOTH, ROWS)];
