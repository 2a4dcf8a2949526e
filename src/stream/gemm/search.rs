//! Finds the fastest GEMM tiles for a class of products by timing them, when the user asks for it.
//! Winners are stored beside the compiled kernels.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::backlog::Sum;
use super::launch::{Launch, Sizes};
use super::tiles::{CpuGemm, GpuGemm, Tiles};
use super::{by_reduction, oriented};
use crate::backend::{Backend, Scale};
use crate::cl::{Buffer, DeviceInfo};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::expr::Input::{Number, Tensor};
use crate::expr::{Reduction, arithmetic};
use crate::layout::Layout;
use crate::stream::{Array, Stream, Tuning};

/// Larger products behave like one of this size, and would take long to check.
const MAX_SIDE: usize = 1024;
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
pub struct Winners {
    found: RefCell<FxHashMap<Class, Tiles>>,
    /// The user's choice for all products.
    forced: Option<Tiles>,
}

impl Class {
    fn of(sum: &Sum<Buffer>) -> Self {
        let Sizes { m, n, k, .. } = Sizes::of(sum);
        let transposed = [1, 2].map(|i| sum.layouts[i].strides()[1] < sum.layouts[i].strides()[2]);
        Self {
            sides: [m, n, k].map(|side| side.next_power_of_two().clamp(32, MAX_SIDE)),
            transposed,
        }
    }
}

impl Winners {
    pub fn new(tuning: &Tuning, info: &DeviceInfo, forced: Option<&str>) -> Result<Self> {
        let Some(name) = forced else { return Ok(Self::default()) };
        let candidates = candidates(tuning, info);
        let forced = candidates.iter().copied().find(|tiles| tiles.describe() == name.trim());
        let list: String =
            candidates.iter().map(|tiles| format!("\n  {}", tiles.describe())).collect();
        ensure!(forced.is_some(), "CLTORCH_GEMM_TILES is '{name}', expected one of:{list}");
        Ok(Self { forced, ..Self::default() })
    }

    pub fn find(&self, stream: &Stream, sum: &Sum<Buffer>) -> Option<Tiles> {
        let found = || self.found.borrow().get(&Class::of(sum)).copied();
        self.forced.or_else(|| stream.searches().then(found)?)
    }
}

fn candidates(tuning: &Tuning, info: &DeviceInfo) -> Vec<Tiles> {
    if tuning.cpu_gemm.is_some() {
        return CpuGemm::candidates(tuning.width, info.local_memory).map(Tiles::Cpu).collect();
    }
    let common: Vec<_> = GpuGemm::candidates().collect();
    let others = tuning.gpu_gemms.iter().filter(|row| !common.contains(row));
    common.iter().chain(others).copied().map(Tiles::Gpu).collect()
}

/// Searches for this product's class, unless a winner is known or stored.
pub fn ensure_searched(stream: &Stream, sum: &Sum<Buffer>) -> Result<()> {
    if !stream.searches() || stream.products.winners.find(stream, sum).is_some() {
        return Ok(());
    }
    let (class, candidates) = (Class::of(sum), candidates(&stream.tuning, stream.info));
    let key = format!("gemm winner {class:?} among {candidates:?}");
    let stored = stream.compiler.recall(&key);
    let named = |tiles: &&Tiles| stored.as_deref() == Some(tiles.describe().as_bytes());
    let winner = match candidates.iter().find(named) {
        Some(&winner) => winner,
        None => {
            let winner = search(stream, class, &candidates)?;
            stream.compiler.remember(&key, winner.describe().into_bytes());
            winner
        }
    };
    stream.products.winners.found.borrow_mut().insert(class, winner);
    Ok(())
}

/// A matrix of whole numbers from -2 to 2, whose products are exact in any order of summing.
fn whole_numbers(
    stream: &Stream,
    [rows, columns]: [usize; 2],
    transposed: bool,
    key: u32,
) -> Result<(Rc<Buffer>, Layout)> {
    let (buffer, flat) =
        (stream.allocate(DType::Float, rows * columns)?, Layout::run(0, rows * columns));
    let all = Array::new(&buffer, &flat);
    stream.uniform(all, [key, 0])?;
    stream.map(&arithmetic::ADD_SCALED, all, &[Number(-2.0), Number(5.0), Tensor(all)])?;
    stream.map(&arithmetic::FLOOR, all, &[Tensor(all)])?;
    let layout = match transposed {
        true => Layout::contiguous(&[1, columns, rows], 0)?.transpose(1, 2),
        false => Layout::contiguous(&[1, rows, columns], 0)?,
    };
    Ok((buffer, layout))
}

fn search(stream: &Stream, class: Class, candidates: &[Tiles]) -> Result<Tiles> {
    // Sizes just short of the class's, so that the edges are checked too.
    let [m, n, k] = class.sides.map(|side| side - 4);
    let matrices = [
        whole_numbers(stream, [m, k], class.transposed[0], 0)?,
        whole_numbers(stream, [k, n], class.transposed[1], 1)?,
        whole_numbers(stream, [m, n], false, 2)?,
        whole_numbers(stream, [m, n], false, 3)?,
    ];
    let [a, b, out, expected] =
        matrices.each_ref().map(|(buffer, layout)| Array::new(buffer, layout));
    by_reduction(stream, expected, [a, b], Scale::ONE)?;
    let (sum, _) = oriented(out, [a, b], 1.0);

    // None for a wrong answer.
    let time = |launch: &Launch| -> Result<Option<f64>> {
        let run = || launch.run(None, |kernel, range, args| stream.launch(kernel, range, args));
        stream.map(&arithmetic::COPY, out, &[Number(f64::NAN)])?;
        run()?;
        if stream.total(Reduction::Differences, [out, expected])? > 0.0 {
            return Ok(None);
        }
        let (started, mut best) = (Instant::now(), Duration::MAX);
        while best == Duration::MAX || started.elapsed() < TIME_PER_CANDIDATE {
            let round = Instant::now();
            (0..3).try_for_each(|_| run())?;
            stream.queue.finish()?;
            best = best.min(round.elapsed());
        }
        Ok(Some(best.as_secs_f64()))
    };

    let default = Launch::new(stream, &sum, 1)?;
    let mut best =
        (default.tiles, time(&default)?.map_or(f64::INFINITY, |seconds| seconds * MARGIN));
    for &tiles in candidates
        .iter()
        .filter(|tiles| **tiles != default.tiles && tiles.items() * 4 >= default.tiles.items())
    {
        // One that fails to build or launch is merely not a winner.
        let seconds = Launch::with(stream, &sum, tiles)
            .ok()
            .flatten()
            .and_then(|launch| time(&launch).ok()?);
        if let Some(seconds) = seconds.filter(|&seconds| seconds < best.1) {
            best = (tiles, seconds);
        }
    }
    Ok(best.0)
}

impl Stream {
    fn searches(&self) -> bool {
        self.preferences.benchmark.get() && !self.preferences.deterministic.get()
    }

    /// Each class searched so far, as `[m, n, k]`, the factors' orders such as `NT`, and its winner.
    pub fn gemm_winners(&self) -> Vec<([usize; 3], String, String)> {
        let describe = |(class, tiles): (&Class, &Tiles)| {
            let orders = class.transposed.map(|transposed| if transposed { "T" } else { "N" });
            (class.sides, orders.concat(), tiles.describe())
        };
        let mut all: Vec<_> = self.products.winners.found.borrow().iter().map(describe).collect();
        all.sort();
        all
    }
}
