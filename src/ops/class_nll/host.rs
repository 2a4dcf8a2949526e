//! The negative log-likelihood on the host.

use super::{ClassNll, Gradient, Loss};
use crate::error::Result;
use crate::view::View;

/// The cell in `matrix` and the weight of each row that counts.
fn terms(criterion: &ClassNll, matrix: &View) -> Result<Vec<(usize, f64)>> {
    let weights = criterion.weights.as_ref().map(View::numbers).transpose()?;
    let (offset, strides) = (matrix.layout.offset(), matrix.layout.strides());
    let rows = criterion.targets.view.numbers()?.into_iter().enumerate();
    let terms =
        rows.filter(|&(_, target)| target != criterion.ignored as f64).map(|(row, target)| {
            let class = target as usize - 1;
            let weight = weights.as_ref().map_or(1.0, |all| all[class]);
            (offset + row * strides[0] + class * strides[1], weight)
        });
    Ok(terms.collect())
}

pub fn loss(&Loss { criterion, loss, total_weight }: &Loss) -> Result<()> {
    let (mut sum, mut total) = (0.0, 0.0);
    for (cell, weight) in terms(criterion, &criterion.input)? {
        sum -= weight * criterion.input.get(cell)?;
        total += weight;
    }
    loss.fill(if criterion.averaged && total != 0.0 { sum / total } else { sum })?;
    total_weight.fill(total)
}

pub fn gradient(&Gradient { criterion, out, total_weight }: &Gradient) -> Result<()> {
    let (total, terms) = (total_weight.first()?, terms(criterion, out)?);
    let divisor = if criterion.averaged { total } else { 1.0 };
    out.fill(0.0)?;
    let mut counted = terms.into_iter().filter(|_| total > 0.0);
    counted.try_for_each(|(cell, weight)| out.set(cell, -weight / divisor))
}
