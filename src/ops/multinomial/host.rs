//! Drawing categories on the host. Categories count from 0.

use super::{Multinomial, expect_weights};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::host::{Cursor, Generator, vector};
use crate::view::View;

pub fn run(Multinomial { weights, count, replace, generator }: Multinomial) -> Result<View> {
    let (rows, categories) = (weights.sizes()[0], weights.sizes()[1]);
    let positions = weights.beside(DType::Long, &[rows, count])?;
    let (mut row, mut draws) = (vector(0.0, categories)?, vector(0, count)?);
    let [mut source, mut target] = [weights, &positions].map(|view| Cursor::new(view.host()));
    for _ in 0..rows {
        source.read(&mut row);
        draw(&mut draws, &row, replace, generator)?;
        target.write(&mut draws);
    }
    Ok(positions)
}

/// Fills `draws`, with one number of the stream for each: the category in whose part of the running
/// sum that number falls.
fn draw(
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
