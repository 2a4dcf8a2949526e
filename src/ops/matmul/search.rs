//! Finds the fastest GEMM tiles for a class of products by timing them, when the user asks for it.
//! Winners are stored beside the compiled kernels.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Matmul;
use super::device::by_reduction;
use super::launch::Product;
use crate::device::settings::PREFERENCES;
use crate::device::tiles::Tiles;
use crate::device::{Device, Family, State};
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::expr::Input::{Number, Tensor};
use crate::expr::{arithmetic, reductions};
use crate::ops::map::apply;
use crate::ops::random::noise_of_key;
use crate::ops::reduce::Total;
use crate::ops::{Primitive, Scale};
use crate::view::View;

/// The sides at which a class may end. It is the first whose square fills the device, since larger
/// results then behave alike.
const LAST_SIDES: [usize; 3] = [1024, 2048, 4096];
/// The multiply-adds in a searched product, and in each reduction that checks it.
const MAX_WORK: usize = 1 << 32;
const CHECKED_WORK: usize = 1 << 30;
/// The results for each of a GPU's work-items in the largest tiles.
const LARGEST_BLOCK: usize = 64;
const TIME_PER_CANDIDATE: Duration = Duration::from_millis(60);
/// A candidate must beat the default by more than the noise of timing.
const MARGIN: f64 = 0.97;

/// Products that share a winner: m, n and k to a power of two, and which factors are transposed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Class {
    sides: [usize; 3],
    transposed: [bool; 2],
}

#[derive(Default)]
struct Winners(Mutex<FxHashMap<Class, Tiles>>);

impl State for Winners {}

impl Class {
    /// None for a product that is not searched for.
    fn of(device: &Device, product: &Product) -> Option<Self> {
        if !PREFERENCES.allows_timing() || product.dtype() != DType::Float {
            return None;
        }
        let (sizes, tuning) = (product.sizes(), device.tuning(DType::Float));
        let fills = |results: usize| results >= LARGEST_BLOCK * tuning.busy_items();
        let last = LAST_SIDES.into_iter().find(|side| fills(side * side)).unwrap_or(LAST_SIDES[2]);
        let rounded = |side: usize, most: usize| side.next_power_of_two().clamp(32, most);
        let [m, n] = [sizes.m, sizes.n].map(|side| rounded(side, last));
        let k = rounded(sizes.k, LAST_SIDES[0].min(MAX_WORK / (m * n)));
        // Where a GPU has idle cores small tiles win, which says nothing of more results.
        let is_alike = tuning.family == Family::Cpu
            || fills(m * n)
            || sizes.batches * sizes.m * sizes.n <= m * n;
        is_alike.then(|| Self {
            sides: [m, n, k],
            transposed: product.factors[0].map(|x| x.layout.strides()[1] < x.layout.strides()[2]),
        })
    }
}

pub fn winner(device: &Device, product: &Product) -> Option<Tiles> {
    let class = Class::of(device, product)?;
    device.state::<Winners>().0.lock().get(&class).copied()
}

/// Searches for this product's class, unless a winner is known or stored.
pub fn ensure_searched(device: &Device, out: &View, product: &Product) -> Result<()> {
    let tuning = device.tuning(DType::Float);
    let is_open = |_: &Class| tuning.forced_tiles.or_else(|| winner(device, product)).is_none();
    let Some(class) = Class::of(device, product).filter(is_open) else { return Ok(()) };
    let candidates = tuning.candidate_tiles(device.info);
    let key = format!("gemm winner {class:?} among {candidates:?}");
    let stored = device.compiler.recall(&key);
    let named = |tiles: &&Tiles| stored.as_deref() == Some(tiles.describe().as_bytes());
    let winner = match candidates.iter().find(named) {
        Some(&winner) => winner,
        None => {
            let winner = search(device, out, class, &candidates)?;
            device.compiler.remember(&key, winner.describe().into_bytes());
            winner
        }
    };
    device.state::<Winners>().0.lock().insert(class, winner);
    Ok(())
}

/// A matrix of whole numbers from -2 to 2, whose products are exact in any order of summing.
fn whole_numbers(
    like: &View,
    [rows, columns]: [usize; 2],
    transposed: bool,
    key: u32,
) -> Result<View> {
    let sizes = if transposed { [1, columns, rows] } else { [1, rows, columns] };
    let all = noise_of_key(like, &sizes, [key, 0])?;
    apply(&arithmetic::ADD_SCALED, &all, &[Number(-2.0), Number(5.0), Tensor(&all)])?;
    apply(&arithmetic::FLOOR, &all, &[Tensor(&all)])?;
    Ok(all.map_layout(|layout| layout.transpose(1, 1 + usize::from(transposed))))
}

fn search(device: &Device, like: &View, class: Class, candidates: &[Tiles]) -> Result<Tiles> {
    // Sizes just short of the class's, so that the edges are checked too.
    let [m, n, k] = class.sides.map(|side| side - 4);
    let a = whole_numbers(like, [m, k], class.transposed[0], 0)?;
    let b = whole_numbers(like, [k, n], class.transposed[1], 1)?;
    let (out, expected) =
        (like.beside(DType::Float, &[1, m, n])?, like.beside(DType::Float, &[1, m, n])?);
    let band = CHECKED_WORK / (n * k);
    for first in (0..m).step_by(band) {
        let rows =
            |view: &View| view.map_layout(|layout| layout.narrow(1, first, band.min(m - first)));
        let (out, a) = (&rows(&expected), &rows(&a));
        by_reduction(&Matmul { out, addend: out, factors: [a, &b], scale: Scale::ONE })?;
    }
    let product = Product::new(&out, &out, [&a, &b], &[1.0], 0.0);

    // None for a wrong answer.
    let time = |tiles: Tiles| -> Result<Option<f64>> {
        let run = || product.prepared(device, tiles, |launch| launch.record(device));
        // Sent by itself, so that no pass drops it for a kernel that may write nothing.
        out.fill(f64::NAN).and_then(|()| device.flush())?;
        run()?;
        if Total::of_pair(&reductions::DIFFERENCES, [&out, &expected]).run()? > 0.0 {
            return Ok(None);
        }
        let (started, mut best) = (Instant::now(), Duration::MAX);
        while best == Duration::MAX || started.elapsed() < TIME_PER_CANDIDATE {
            let round = Instant::now();
            (0..3).try_for_each(|_| run())?;
            device.finish()?;
            best = best.min(round.elapsed());
        }
        Ok(Some(best.as_secs_f64()))
    };

    let default = product.tiles(device, None)?;
    let mut best = (default, time(default)?.map_or(f64::INFINITY, |seconds| seconds * MARGIN));
    let is_rival = |tiles: &&Tiles| **tiles != default && tiles.items() * 4 >= default.items();
    for &tiles in candidates.iter().filter(is_rival) {
        let seconds = match product
            .can_run(device, tiles, None)
            .and_then(|runs| if runs { time(tiles) } else { Ok(None) })
        {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            // One that fails to build or launch is merely not a winner.
            outcome => outcome.unwrap_or(None),
        };
        if let Some(seconds) = seconds.filter(|&seconds| seconds < best.1) {
            best = (tiles, seconds);
        }
    }
    Ok(best.0)
}

/// Each class searched so far, as `[m, n, k]`, the factors' orders such as `NT`, and its winner.
pub fn winners(device: &Device) -> Vec<([usize; 3], String, String)> {
    let describe = |(class, tiles): (&Class, &Tiles)| {
        let orders = class.transposed.map(|transposed| if transposed { "T" } else { "N" });
        (class.sides, orders.concat(), tiles.describe())
    };
    let mut all: Vec<_> = device.state::<Winners>().0.lock().iter().map(describe).collect();
    all.sort();
    all
}
