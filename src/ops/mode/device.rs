//! The mode on a device: the end of the longest run in each sorted line.

use crate::device::Device;
use crate::device::kernel::{In, Out, Tasks, kernel};
use crate::dtype::DType;
use crate::error::Result;
use crate::expr::{Input, arithmetic, reductions};
use crate::ops::index::{Direction, Indices, MoveIndexed};
use crate::ops::map::apply;
use crate::ops::sort::{Ranked, room};
use crate::ops::{Primitive, reduce};
use crate::view::View;

kernel! {
    ScoreRuns<'a>: "score_runs" in ["mode/score_runs.cl"];
    arguments { sorted: In<'a>, scores: Out<'a>, length: usize }
}

pub fn run(x: &View, device: &Device) -> Result<[View; 2]> {
    let (dim, length) = (x.rank() - 1, x.sizes()[x.rank() - 1]);
    let sorted = Ranked { x, ranks: 0..length, descending: false }.run()?;
    let scores = x.beside(DType::Float, x.sizes())?;
    let spec = ScoreRuns { sorted: sorted[0].read(), scores: scores.write(), length };
    device.launch(sorted[0].dtype(), Tasks::Items { count: x.count(), cost: 4 }, spec)?;

    let picked = room(&sorted[0], 1)?;
    let [_, ends] = reduce::extremes(&reductions::MAX, picked[0].sizes(), &scores)?;
    apply(&arithmetic::ADD, &ends, &[Input::Tensor(&ends), Input::Number(1.0)])?;
    let indices = &Indices { view: ends, checked: true };
    for (listed, indexed) in picked.iter().zip(&sorted) {
        MoveIndexed { direction: Direction::Gather, indexed, listed, indices, dim, op: "mode" }
            .run()?;
    }
    Ok(picked)
}
