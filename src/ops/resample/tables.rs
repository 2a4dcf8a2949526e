//! Tables of taps on a device. A GPU keeps them, because a layer asks for the same at every pass.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::device::{Family, State};
use crate::dtype::DType;
use crate::error::Result;
use crate::view::View;

/// In all kept tables together.
const MAX_WORDS: usize = 1 << 18;
const MAX_TABLES: usize = 256;

#[derive(Default)]
struct Kept(Mutex<FxHashMap<Vec<i32>, View>>);

impl State for Kept {
    fn release_memory(&self) {
        self.0.lock().clear();
    }
}

/// A weight's bits, in one word or two.
pub fn words(weight: f64, dtype: DType) -> impl Iterator<Item = i32> {
    let bits =
        if dtype == DType::Float { (weight as f32).to_bits().into() } else { weight.to_bits() };
    [bits as i32, (bits >> 32) as i32].into_iter().take(dtype.bytes() / 4)
}

/// The entries, on the device of `beside`.
pub fn upload(entries: Vec<i32>, beside: &View) -> Result<View> {
    let device = beside.device().expect("a view on a device");
    let fresh = || {
        View::of_numbers(DType::Int, entries.iter().map(|&entry| entry.into()))?
            .copy_to(&beside.place().with(DType::Int))
    };
    if device.tuning(DType::Float).family == Family::Cpu || entries.len() > MAX_WORDS {
        return fresh();
    }
    let kept = device.state::<Kept>();
    let known = kept.0.lock().get(&entries).cloned();
    if let Some(table) = known.filter(|table| !table.array().buffer.is_lost()) {
        return Ok(table);
    }
    // The lock is not held here, because an allocation may release this memory.
    let table = fresh()?;
    let mut tables = kept.0.lock();
    let words = tables.keys().map(Vec::len).sum::<usize>() + entries.len();
    if words > MAX_WORDS || tables.len() >= MAX_TABLES {
        tables.clear();
    }
    tables.insert(entries, table.clone());
    Ok(table)
}
