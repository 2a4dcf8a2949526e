//! Drawing categories on the host. Categories count from 0.

use super::{Generator, vector};
use crate::error::{Result, ensure};

fn expect_weights(weights: &[f64]) -> Result<f64> {
    let total: f64 = weights.iter().sum();
    ensure!(
        total.is_finite() && weights.iter().all(|&weight| weight >= 0.0),
        "the weights must be finite and not negative"
    );
    ensure!(total > 0.0, "the weights must not all be zero");
    Ok(total)
}

/// Fills `draws`, with one number of the stream for each: the category in whose part of the running
/// sum that number falls.
pub fn multinomial(
    draws: &mut [i64],
    weights: &[f64],
    replace: bool,
    generator: &mut Generator,
) -> Result<()> {
    expect_weights(weights)?;
    // Node `i` is the sum of nodes `2i` and `2i + 1`, and the weights are the leaves.
    let leaves = weights.len().next_power_of_two();
    let mut tree = vector(0.0, 2 * leaves)?;
    tree[leaves..][..weights.len()].copy_from_slice(weights);
    (1..leaves).rev().for_each(|node| tree[node] = tree[2 * node] + tree[2 * node + 1]);

    for draw in draws {
        ensure!(tree[1] > 0.0, "too few categories have a positive weight");
        let (mut node, mut target) = (1, generator.unit() * tree[1]);
        while node < leaves {
            let (left, right) = (tree[2 * node], tree[2 * node + 1]);
            let goes_right = right > 0.0 && (target > left || left == 0.0);
            target -= if goes_right { left } else { 0.0 };
            node = 2 * node + usize::from(goes_right);
        }
        *draw = (node - leaves) as i64;
        if !replace {
            tree[node] = 0.0;
            while node > 1 {
                node /= 2;
                tree[node] = tree[2 * node] + tree[2 * node + 1];
            }
        }
    }
    Ok(())
}

/// Turns weights into the chances of an alias table, and returns the aliases. See
/// `kernels/alias.cl`, whose pairing this makes in one sweep.
pub fn alias_table(weights: &mut [f64]) -> Result<Vec<i64>> {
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
