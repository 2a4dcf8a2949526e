//! Alias tables on a device.

use super::DrawAliased;
use crate::device::kernel::{In, Out, Tasks, kernel};
use crate::device::{Device, Fault};
use crate::error::Result;
use crate::expr::{Combine, reductions};
use crate::ops::multinomial::BAD_WEIGHTS;
use crate::ops::random::noise;
use crate::ops::reduce::{extremes, reduced};
use crate::ops::scan::{self, Scan};
use crate::view::View;

kernel! {
    MeasureGaps<'a>: "measure_gaps" in ["alias/common.cl", "alias/measure_gaps.cl"];
    arguments { weights: In<'a>, total: In<'a>, gaps: Out<'a>, fault: Fault }
}

kernel! {
    PairColumns<'a>: "pair_columns" in ["alias/common.cl", "alias/pair_columns.cl"];
    arguments {
        weights: In<'a>,
        total: In<'a>,
        sums: In<'a>,
        heaviest: In<'a>,
        chances: Out<'a>,
        aliases: Out<'a>,
    }
}

kernel! {
    Draw<'a>: "draw_aliased" in ["alias/draw_aliased.cl"];
    arguments {
        chances: In<'a>,
        aliases: In<'a>,
        noise: In<'a>,
        positions: Out<'a>,
        fault: Fault,
        count: usize,
    }
}

const COST: usize = 16;

pub fn table(weights: &View, device: &Device) -> Result<[View; 2]> {
    let (dtype, count) = (weights.dtype(), weights.count());
    let total = reduced(&reductions::SUM, &[1], [weights; 2])?;
    let [_, heaviest] = extremes(&reductions::MAX, &[1], weights)?;
    let (gaps, sums) =
        (weights.beside(dtype, &[2, count])?, weights.beside(dtype, &[2, 2, count])?);
    let table = [weights.beside(dtype, &[count])?, weights.beside(heaviest.dtype(), &[count])?];
    let (tasks, weights, total) =
        (Tasks::Items { count, cost: COST }, weights.read(), total.read());

    let fault = device.fault("multinomialAliasSetup", BAD_WEIGHTS, true)?;
    device.launch(dtype, tasks, MeasureGaps { weights, total, gaps: gaps.write(), fault })?;
    for (half, remainders) in [false, true].into_iter().enumerate() {
        let out = &sums.map_layout(|layout| layout.select(0, half));
        scan::device::run(
            &Scan { combine: Combine::Sum, out, x: &gaps, dim: 1 },
            device,
            remainders,
        )?;
    }
    let [chances, aliases] = table.each_ref().map(View::write);
    let spec = PairColumns {
        weights,
        total,
        sums: sums.read(),
        heaviest: heaviest.read(),
        chances,
        aliases,
    };
    device.launch(dtype, tasks, spec).map(|()| table)
}

pub fn draw(
    DrawAliased { positions, chances, aliases, generator }: DrawAliased,
    device: &Device,
) -> Result<()> {
    let noise = noise(chances, &[positions.count(), 3], generator)?;
    let (chances, table) = (chances.packed()?, aliases.view.contiguous()?);
    let spec = Draw {
        chances: chances.read(),
        aliases: table.read(),
        noise: noise.read(),
        positions: positions.write(),
        fault: device.index_fault("multinomialAlias", aliases.checked)?,
        count: chances.count(),
    };
    device.launch(chances.dtype(), Tasks::Items { count: positions.count(), cost: COST }, spec)
}
