//! Alias tables on the host.

use super::DrawAliased;
use crate::dtype::DType;
use crate::error::Result;
use crate::host::{fill_with, vector};
use crate::ops::multinomial::expect_weights;
use crate::view::View;

/// Turns weights into the chances of an alias table, and returns the aliases. See
/// `kernels/alias/common.cl`, whose pairing this makes in one sweep.
fn pair_columns(weights: &mut [f64]) -> Result<Vec<i64>> {
    let (total, count) = (expect_weights(weights)?, weights.len());
    weights.iter_mut().for_each(|weight| *weight = *weight / total * count as f64);
    let heaviest = (0..count).max_by(|&a, &b| weights[a].total_cmp(&weights[b]));
    let mut aliases = vector(heaviest.expect("the total is positive") as i64, count)?;
    let (heavy, light): (Vec<usize>, Vec<usize>) = (0..count).partition(|&i| weights[i] > 1.0);

    let mut payers = heavy.into_iter().peekable();
    for mut owing in light {
        while let Some(&payer) = payers.peek() {
            aliases[owing] = payer as i64;
            weights[payer] -= 1.0 - weights[owing];
            if weights[payer] > 1.0 {
                break;
            }
            owing = payer;
            payers.next();
        }
    }
    payers.for_each(|payer| weights[payer] = 1.0);
    Ok(aliases)
}

pub fn table(weights: &View) -> Result<[View; 2]> {
    let mut heights = weights.numbers()?;
    let aliases = pair_columns(&mut heights)?.into_iter().map(|alias| alias as f64);
    Ok([
        View::of_numbers(weights.dtype(), heights.into_iter())?,
        View::of_numbers(DType::Long, aliases)?,
    ])
}

pub fn draw(DrawAliased { positions, chances, aliases, generator }: DrawAliased) -> Result<()> {
    let (chances, aliases) = (chances.numbers()?, aliases.view.numbers()?);
    fill_with(positions.host(), || {
        let column = (generator.unit() * chances.len() as f64) as usize;
        if generator.unit() < chances[column] { column as f64 } else { aliases[column] - 1.0 }
    });
    Ok(())
}
