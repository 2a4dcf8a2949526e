//! Winograd's F(4x4, 3x3): tiles and filters become 36 points each, so that a convolution is 36
//! products with a quarter of the multiplications. A task makes the points that it uses, a block at
//! a time, so none is stored for long.
//!
//! With a dilation of `d`, a step covers `4 d` places each way, and holds `d * d` interleaved tiles.

use std::ops::Range;
use std::sync::atomic::Ordering;

use super::points::{POINTS, Points, Staging, TILE};
use super::transforms::{Evaluate, SIDE, Spread};
use super::{Region, Regions, Sliding};
use crate::device::settings::PREFERENCES;
use crate::error::Result;
use crate::host::{pool, read_all, with_scratch};
use crate::ops::matmul::host::{Float, MAX_LANES, Product, ranges, share};
use crate::view::View;

/// With fewer planes the transforms of the tiles cost more than they save, and with fewer tiles
/// those of the filters do.
const MIN_PLANES: usize = 16;
const MIN_TILES: usize = 16;
const MAX_DILATION: usize = 8;
/// The tiles in a region, for which the filters are transformed anew.
const REGION_TILES: usize = 64;
/// The source's planes in a block, and the bytes of the target's in one pixel of a block.
const BLOCK_PLANES: usize = 64;
const BLOCK_BYTES: usize = 128;

pub struct Winograd<'a> {
    sliding: &'a Sliding<'a>,
    regions: Regions,
    /// The planes of the source and of the target in a block.
    block: [usize; 2],
}

/// A block of the source's planes.
struct Block<'a, T> {
    points: Points,
    values: &'a mut [T],
    filters: Staging<'a>,
}

/// What a task has of one region: the points of all the source's planes, and buffers for those of a
/// block of the target and of the filters.
struct Workspace<'a, T> {
    blocks: Vec<Block<'a, T>>,
    target: Staging<'a>,
    target_points: &'a mut [T],
    target_copy: &'a mut [T],
    filter_points: &'a mut [T],
    filter_copy: &'a mut [T],
}

impl<'a> Winograd<'a> {
    pub fn suited(sliding: &'a Sliding) -> Option<Self> {
        let [depth, axes @ ..] = sliding.axes;
        let dilations = axes.map(|axis| axis.dilation.unsigned_abs());
        let fits = sliding.groups == 1
            && sliding.planes.min(sliding.outputs) >= MIN_PLANES
            && ([depth.length, depth.steps, depth.taps], depth.first) == ([1; 3], 0)
            && axes.iter().all(|axis| axis.taps == 3 && axis.stride == 1)
            && dilations.iter().all(|&dilation| dilation <= MAX_DILATION)
            && PREFERENCES.winograd.load(Ordering::Relaxed);
        if !fits {
            return None;
        }
        let [down, across] = [0, 1].map(|i| axes[i].steps.div_ceil(TILE * dilations[i]));
        let in_step = dilations[0] * dilations[1];
        let tiles = sliding.samples() * down * across * in_step;
        let width = BLOCK_BYTES / sliding.source.dtype().bytes();
        (tiles >= MIN_TILES && tiles * TILE * TILE <= 2 * sliding.steps()).then(|| Self {
            sliding,
            regions: Regions::new(
                [sliding.samples(), 1, down, across],
                REGION_TILES.div_ceil(in_step),
            ),
            block: [sliding.planes.min(BLOCK_PLANES), sliding.outputs.min(width)],
        })
    }

    /// Runs a task for each of the `parts`, or for shares of its blocks of outputs if threads would
    /// be idle. Those are independent, so the results are the same.
    fn run(
        &self,
        parts: usize,
        task: impl Fn(usize, &[Range<usize>]) -> Result<()> + Sync,
    ) -> Result<()> {
        let blocks: Vec<_> = ranges(self.sliding.outputs, self.block[1]).collect();
        let work = self.sliding.work() / 2;
        let threads = pool::threads_for(work);
        let is_even = |tasks: usize| tasks.is_multiple_of(threads) || tasks >= 4 * threads;
        let shares =
            (1..blocks.len()).find(|shares| is_even(parts * shares)).unwrap_or(blocks.len());
        pool::try_run(parts * shares, work, |i| {
            task(i / shares, &blocks[share(blocks.len(), 1, i % shares, shares)])
        })
    }

    fn with_workspace<T: Float>(
        &self,
        sliding: &Sliding,
        region: &Region,
        body: impl FnOnce(Workspace<T>),
    ) -> Result<()> {
        let [planes, outputs] = self.block;
        let source = Staging::of_tiles(sliding, region, true, planes);
        let target = Staging::of_tiles(sliding, region, false, outputs);
        let block_len = source.points(planes).len();
        let lens = [
            target.points(outputs).len(),
            target.len,
            Points { items: planes, planes: outputs }.len(),
            planes * 9 * outputs.next_multiple_of(MAX_LANES),
        ];
        // The copy of the source is done with before the other buffers are needed.
        let rest_len = source.len.max(lens.iter().sum());
        with_scratch(rest_len + block_len * sliding.planes.div_ceil(planes), |buffer| {
            let (mut rest, all) = buffer.split_at_mut(rest_len);
            rest[..source.len].fill(T::ZERO);
            let blocks = ranges(sliding.planes, planes).zip(all.chunks_mut(block_len)).map(
                |(planes, values)| {
                    source.expand::<T, Spread, SIDE>(values, rest, planes.clone());
                    let points = source.points(planes.len());
                    Block { points, values, filters: Staging::of_filters(sliding, planes, outputs) }
                },
            );
            let blocks = blocks.collect();
            let [target_points, target_copy, filter_points, filter_copy] =
                lens.map(|len| rest.split_off_mut(..len).expect("the buffer holds them all"));
            body(Workspace {
                blocks,
                target,
                target_points,
                target_copy,
                filter_points,
                filter_copy,
            });
        })
    }

    pub fn forward<T: Float>(&self, bias: Option<&View>) -> Result<()> {
        // The last vector is read whole.
        let padded = |bias: Vec<T>| [bias, vec![T::ZERO; MAX_LANES]].concat();
        let bias = bias.map(|bias| read_all(bias.host())).transpose()?.map(padded);
        self.run(self.regions.len(), |region, blocks| {
            self.with_workspace(self.sliding, &self.regions.get(region), |mut space| {
                for outputs in blocks {
                    let out = space.target.points(outputs.len());
                    for (i, Block { points: a, values, filters }) in
                        space.blocks.iter_mut().enumerate()
                    {
                        filters.expand::<T, Evaluate, 3>(
                            space.filter_points,
                            space.filter_copy,
                            outputs.clone(),
                        );
                        let b = filters.points(outputs.len());
                        let factors = [a.first(values), b.first(space.filter_points)];
                        let product = Product::new(out.first(space.target_points), factors, i > 0);
                        product.run_many(POINTS, [out, *a, b].map(Points::step));
                    }
                    let bias = bias.as_ref().map(|bias| &bias[outputs.start..]);
                    space.target.combine::<T, TILE>(
                        space.target_points,
                        space.target_copy,
                        outputs.clone(),
                        bias,
                        T::ZERO,
                    );
                }
            })
        })
    }

    pub fn accumulate<T: Float>(&self, scale: T) -> Result<()> {
        let pieces = self.sliding.pieces(&self.regions)?;
        self.run(pieces.len(), |piece, blocks| {
            pieces.run(piece, |sliding, region, adds| {
                self.with_workspace(sliding, region, |mut space| {
                    let beta = if adds { T::ONE } else { T::ZERO };
                    space.target_copy.fill(T::ZERO);
                    for outputs in blocks {
                        space.target.expand::<T, Evaluate, TILE>(
                            space.target_points,
                            space.target_copy,
                            outputs.clone(),
                        );
                        let b = space.target.points(outputs.len());
                        for Block { points: a, values, filters } in &mut space.blocks {
                            let out = filters.points(outputs.len());
                            let factors =
                                [a.first(values).transposed(), b.first(space.target_points)];
                            let product =
                                Product::new(out.first(space.filter_points), factors, false);
                            Product { alpha: scale, ..product }
                                .run_many(POINTS, [out, *a, b].map(Points::step));
                            filters.combine::<T, 3>(
                                space.filter_points,
                                space.filter_copy,
                                outputs.clone(),
                                None,
                                beta,
                            );
                        }
                    }
                })
            })
        })?;
        pieces.finish()
    }
}
